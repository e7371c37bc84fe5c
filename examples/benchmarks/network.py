"""Score the default CNN, alone and inside ResampledClassifier. Prints one line a set and model."""

import argparse
import time
from pathlib import Path

import numpy as np
from imblearn.ensemble import BalancedRandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from imbgan import AnchoredGANSampler, CNNClassifier, ResampledClassifier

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
}


def shuffle_and_cut(y: np.ndarray, run: int, n_rare: int | None) -> np.ndarray:
    """Without ``n_rare``, an imbalanced set stays as it is."""
    counts, kept = np.bincount(y), np.random.default_rng(run).permutation(len(y))
    if not len(rare := np.flatnonzero(counts < counts.max() / 2)):
        rare, n_rare = (2 * run + np.arange(2)) % len(counts), n_rare or RARE_ROWS
    for label in rare:
        kept = np.delete(kept, np.flatnonzero(y[kept] == label)[n_rare or len(y) :])
    return kept


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with images/ and signals/")
    parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--runs", type=int, default=1)
    parser.add_argument("--rare-rows", type=int, help="cut every rare class to so many")
    args = parser.parse_args()
    for name in args.sets:
        X, y, X_test, y_test = load_images(args.data, name)
        for title in args.models:
            scores, seconds = [], []
            for run in range(args.runs):
                kept, start = shuffle_and_cut(y, run, args.rare_rows), time.process_time()
                model = seeded(MODELS[title], run).fit(X[kept], y[kept])
                seconds.append(time.process_time() - start)
                scores.append(balanced_accuracy_score(y_test, model.predict(X_test)))
            print(f"{name}, {title}: {np.mean(scores):.3f} in {np.mean(seconds):.0f} s", flush=True)


if __name__ == "__main__":
    main()
