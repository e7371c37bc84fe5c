"""Fit the recommended model on scikit-learn's 8x8 digits, beside the free remedies.

Three digits keep only eight training images each. Every model is scored on test images that no
sampler has seen.
"""

from pathlib import Path

from imblearn.datasets import make_imbalance
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.datasets import load_digits
from sklearn.metrics import balanced_accuracy_score, recall_score
from sklearn.model_selection import train_test_split

from imbgan import AnchoredGANSampler, CNNClassifier, FlatSampler, ResampledClassifier, plot_images

RARE_DIGITS = [3, 5, 8]
PICTURE = Path("quickstart.png")


def main() -> None:
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.4, stratify=y, random_state=0)
    X, y = make_imbalance(X, y, sampling_strategy=dict.fromkeys(RARE_DIGITS, 8), random_state=0)
    X, X_test = X.reshape(-1, 8, 8), X_test.reshape(-1, 8, 8)

    sampler, cnn = AnchoredGANSampler(random_state=0), CNNClassifier(random_state=0)
    models = {
        "nothing": cnn,
        "SMOTE": make_pipeline(FlatSampler(SMOTE(random_state=0)), cnn),
        "adjusted loss": CNNClassifier(logit_adjustment=1, random_state=0),
        "tuned threshold": ResampledClassifier(None, cnn, random_state=0),
        "GAN and tuned threshold": ResampledClassifier(sampler, cnn, random_state=0),
    }
    print(f"{'':24}{'rare recall':>12}{'balanced accuracy':>19}")
    for name, model in models.items():
        said = model.fit(X, y).predict(X_test)
        recall = recall_score(y_test, said, labels=RARE_DIGITS, average="macro")
        print(f"{name:24}{recall:12.3f}{balanced_accuracy_score(y_test, said):19.3f}", flush=True)

    X_new, y_new = sampler.fit(X, y).sample(dict.fromkeys([0, *RARE_DIGITS], 6))
    plot_images(X, y, X_new, y_new, n_images=6).figure.savefig(PICTURE)
    print(f"Real and generated digits are in {PICTURE.resolve()}")


if __name__ == "__main__":
    main()
