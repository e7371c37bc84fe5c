"""Compare imbgan with SMOTE on scikit-learn's 8x8 digits, and draw the generated images.

Three digits keep only eight training images each. Each sampler fills them up, and the same CNN
is then scored on test images that no sampler has seen.
"""

from pathlib import Path

import matplotlib.pyplot as plt
from imblearn.datasets import make_imbalance
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.datasets import load_digits
from sklearn.metrics import recall_score
from sklearn.model_selection import train_test_split

from imbgan import AnchoredGANSampler, CNNClassifier, FlatSampler, MFCGANSampler, plot_images

RARE_DIGITS = [3, 5, 8]
PICTURE = Path("quickstart.png")


def main() -> None:
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)
    X, y = make_imbalance(X, y, sampling_strategy=dict.fromkeys(RARE_DIGITS, 8), random_state=0)
    X, X_test = X.reshape(-1, 8, 8), X_test.reshape(-1, 8, 8)

    samplers = {
        "no resampling": "passthrough",
        "random copies": FlatSampler(RandomOverSampler(random_state=0)),
        "SMOTE": FlatSampler(SMOTE(random_state=0)),
        "MFC-GAN": MFCGANSampler(random_state=0),
        "anchored GAN": AnchoredGANSampler(random_state=0),
    }
    print(f"{'':15}{'rare recall':>12}{'G-mean':>8}")
    for name, sampler in samplers.items():
        model = make_pipeline(sampler, CNNClassifier(random_state=0))
        predicted = model.fit(X, y).predict(X_test)
        recall = recall_score(y_test, predicted, labels=RARE_DIGITS, average="macro")
        print(f"{name:15}{recall:12.3f}{geometric_mean_score(y_test, predicted):8.3f}", flush=True)

    figure, axes = plt.subplots(1, 2, figsize=(15, 5.5), layout="constrained")
    for ax, name in zip(axes, ["MFC-GAN", "anchored GAN"], strict=True):
        plot_images(X, y, *samplers[name].sample(6), n_images=6, ax=ax).set_title(name)
    figure.savefig(PICTURE)
    print(f"Real and generated digits are in {PICTURE.resolve()}")


if __name__ == "__main__":
    main()
