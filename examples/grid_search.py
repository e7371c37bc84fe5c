"""Search over SMOTE and three GANs in front of one CNN, on two processes.

Expect FSC-GAN to warn: its loss lets generated rows drift away from their class.
"""

from imblearn.datasets import make_imbalance
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline
from sklearn.datasets import load_digits
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV

from imbgan import ACGANSampler, CNNClassifier, FlatSampler, FSCGANSampler, MFCGANSampler


def main() -> None:
    X, y = load_digits(return_X_y=True)
    X, y = make_imbalance(X, y, sampling_strategy={3: 18, 8: 18}, random_state=0)
    samplers = [
        FlatSampler(SMOTE(random_state=0)),  # SMOTE itself takes only flat floats
        ACGANSampler(random_state=0),
        FSCGANSampler(random_state=0),
        MFCGANSampler(random_state=0),
    ]
    search = GridSearchCV(
        Pipeline([("sampler", "passthrough"), ("cnn", CNNClassifier(random_state=0))]),
        {"sampler": samplers},
        scoring=make_scorer(geometric_mean_score, pos_label=None),
        cv=3,
        n_jobs=2,
        refit=False,
    )
    results = search.fit(X.reshape(-1, 8, 8), y).cv_results_
    for i, sampler in enumerate(samplers):
        mean, spread = results["mean_test_score"][i], results["std_test_score"][i]
        seconds = results["mean_fit_time"][i]
        print(f"{sampler!r:44} G-mean {mean:.3f} ± {spread:.3f}  {seconds:3.0f} s a fit")


if __name__ == "__main__":
    main()
