"""Train a decision tree on generated rows alone, and score it on real ones.

Usage: python fully_synthetic.py [pima_diabetes.csv]. The breast cancer table comes with
scikit-learn. Generated rows are not anonymous: see docs/saving.md.
"""

import sys
from collections import Counter
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import accuracy_score, precision_score, recall_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.tree import DecisionTreeClassifier

from imbgan import BAGANSampler, DCGANSampler, HexaGANSampler, MFCGANSampler

from read_table import read_table

SOURCES = {
    "real rows": None,
    "MFC-GAN": MFCGANSampler(random_state=0),
    "DCGAN": DCGANSampler(random_state=0),
    "BAGAN": BAGANSampler(random_state=0),
    "HexaGAN": HexaGANSampler(random_state=0),
}
N_FOLDS, N_REPEATS = 5, 2
METRICS = [accuracy_score, precision_score, recall_score]


def score(
    sampler: Any, X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> list[float]:
    rows, labels = X[train], y[train]
    if sampler is not None:
        rows, labels = sampler.fit(rows, labels).sample(Counter(labels))
    tree = DecisionTreeClassifier(max_depth=3, random_state=0).fit(rows, labels)
    return [metric(y[test], tree.predict(X[test])) for metric in METRICS]


def compare(title: str, X: np.ndarray, y: np.ndarray) -> None:
    folds = RepeatedStratifiedKFold(n_splits=N_FOLDS, n_repeats=N_REPEATS, random_state=0)
    print(f"{title:16}{'accuracy':>16}{'precision':>16}{'recall':>16}")
    for name, sampler in SOURCES.items():
        scores = np.array([score(sampler, X, y, *fold) for fold in folds.split(X, y)])
        cells = (f"{column.mean():.3f} ± {column.std():.3f}" for column in scores.T)
        print(f"  {name:14}" + "".join(f"{cell:>16}" for cell in cells), flush=True)


def main() -> None:
    X, is_benign = load_breast_cancer(return_X_y=True)
    compare("Breast cancer", X, 1 - is_benign)
    for path in sys.argv[1:]:
        frame, outcome = read_table(path, "Outcome")
        compare("Pima diabetes", frame.to_numpy(float), outcome.to_numpy(int))


if __name__ == "__main__":
    main()
