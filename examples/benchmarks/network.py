"""Score the default CNN, alone and inside ResampledClassifier. Prints one line a set and model."""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from imbgan import AnchoredGANSampler, CNNClassifier, ResampledClassifier, TransplantSampler

from datasets import RARE_ROWS, load_images
from entries import seeded, small_cnn

SETS = ["mnist", "fashion", "cifar10", "scenes", "plankton", "wafers", "tiles"]
FLATTEN = FunctionTransformer(lambda X: X.reshape(len(X), -1))
MODELS = {
    "forest": make_pipeline(FLATTEN, BalancedRandomForestClassifier()),
    "small": small_cnn(logit_adjustment=1),
    "adjusted": CNNClassifier(logit_adjustment=1),
    "tuned": ResampledClassifier(None, CNNClassifier()),
    "anchored": ResampledClassifier(AnchoredGANSampler(), CNNClassifier()),
    "untrained": ResampledClassifier(AnchoredGANSampler(n_steps=0), CNNClassifier()),
    "transplant": ResampledClassifier(TransplantSampler(), CNNClassifier()),
    "unlabelled": ResampledClassifier(AnchoredGANSampler(unlabeled=-1), CNNClassifier()),
}


def shuffle_and_cut(y: np.ndarray, run: int, n_rare: int | None) -> np.ndarray:
    """Without ``n_rare``, an imbalanced set stays as it is."""
    counts, kept = np.bincount(y), np.random.default_rng(run).permutation(len(y))
    if not len(rare := np.flatnonzero(counts < counts.max() / 2)):
        rare, n_rare = (2 * run + np.arange(2)) % len(counts), n_rare or RARE_ROWS
    for label in rare:
        kept = np.delete(kept, np.flatnonzero(y[kept] == label)[n_rare or len(y) :])
    return kept


def hide_labels(y: np.ndarray, share: float) -> np.ndarray:
    """Each class keeps that share of its labels, and at least four."""
    y = y.astype(int)
    for rows in [np.flatnonzero(y == label) for label in np.unique(y)]:
        y[rows[max(4, round(share * len(rows))) :]] = -1
    return y


def score(model: Any, X: np.ndarray, y: np.ndarray, commonest: int) -> tuple[float, float]:
    """Return the balanced accuracy, and the other classes' recall at 2% false alarms."""
    chances, is_other = model.predict_proba(X), y != commonest
    risks = np.delete(chances, commonest, axis=1).sum(axis=1)
    caught = np.mean(risks[is_other] > np.quantile(risks[~is_other], 0.98))
    return balanced_accuracy_score(y, model.predict(X)), caught


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with images/ and signals/")
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--rare-rows", type=int, help="cut every rare class to so many")
    parser.add_argument("--labelled", type=float, default=1, help="the share that keep their label")
    args = parser.parse_args()
    for name in args.sets:
        X, y, X_test, y_test = load_images(args.data, name)
        for title in args.models:
            scores, seconds = [], []
            for run in range(args.runs):
                kept = shuffle_and_cut(y, run, args.rare_rows)
                given, start = hide_labels(y[kept], args.labelled), time.process_time()
                is_used = (given >= 0) | (title == "unlabelled")
                model = seeded(MODELS[title], run).fit(X[kept[is_used]], given[is_used])
                seconds.append(time.process_time() - start)
                scores.append(score(model, X_test, y_test, int(np.bincount(y).argmax())))
            figures = "{:.3f} ({:.2f})".format(*np.mean(scores, axis=0))
            print(f"{name}, {title}: {figures} in {np.mean(seconds):.0f} s", flush=True)


if __name__ == "__main__":
    main()
