"""Does a sampler still help on frozen pretrained features? Classes are cut as in images.py."""

from typing import Any

import numpy as np
from imblearn.pipeline import make_pipeline
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from imbgan import AnchoredGANSampler, CNNClassifier, PretrainedFeatures, ResampledClassifier

from datasets import load_images
from entries import FLAT_SMOTE, GANS, after, prefixed, tuned
from images import N_RUNS, score
from results import parse_arguments, record

NETWORK, SETS = "facebook/dinov2-small", ["cifar10", "scenes", "tiles"]
MAX_TRAINING, MAX_TEST = 400, 150  # images of each class, since the network is slow on a CPU
FEATURES = PretrainedFeatures(NETWORK)
LOGISTIC = make_pipeline(StandardScaler(), LogisticRegression(C=0.01, max_iter=500))
HEAD = CNNClassifier(pretrained=NETWORK, logit_adjustment=1)
ON_FEATURES = {
    "logistic": LOGISTIC,
    "logistic, class weights": make_pipeline(
        StandardScaler(), LogisticRegression(C=0.01, max_iter=500, class_weight="balanced")
    ),
    "logistic, tuned threshold": tuned(LOGISTIC)["tuned threshold"],
    **after({"logistic, SMOTE": FLAT_SMOTE, "logistic, MFC-GAN": GANS["MFC-GAN"]}, LOGISTIC),
    "logistic, MFC-GAN and tuned threshold": ResampledClassifier(
        GANS["MFC-GAN"], LOGISTIC, added_weight=1
    ),
}


def quadrupled(y: np.ndarray) -> dict[int, int]:
    """Every added image takes a pass through the network, so rare classes only grow fourfold."""
    counts = np.bincount(y)
    return dict(enumerate(np.minimum(4 * counts, counts.max()).tolist()))


MODELS = {
    "head, adjusted loss": HEAD,
    **after(
        {"head, adjusted loss, anchored": AnchoredGANSampler(sampling_strategy=quadrupled)}, HEAD
    ),
}
MODELS |= {name: prefixed(FEATURES, model) for name, model in ON_FEATURES.items()}
KNOWN: dict[bytes, np.ndarray] = {}
compute = PretrainedFeatures.transform


def remembered(self: Any, X: np.ndarray) -> np.ndarray:
    """Pass each image through the network once, however many models use it."""
    if new := [row for row, image in enumerate(X) if image.tobytes() not in KNOWN]:
        KNOWN.update(zip((X[row].tobytes() for row in new), compute(self, X[new]), strict=True))
    return np.stack([KNOWN[image.tobytes()] for image in X])


def thinned(X: np.ndarray, y: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    classes = [rng.permutation(np.flatnonzero(y == label))[:most] for label in np.unique(y)]
    return X[kept := np.concatenate(classes)], y[kept]


def main() -> None:
    args = parse_arguments(__doc__, MODELS, SETS)
    PretrainedFeatures.transform = remembered
    for dataset in args.sets:
        X, y, X_test, y_test = load_images(args.data, dataset)
        data = *thinned(X, y, MAX_TRAINING), *thinned(X_test, y_test, MAX_TEST)
        for name in args.samplers:
            for run in range(N_RUNS):
                where = {"set": dataset, "sampler": name, "run": run}
                record("pretrained", where, score(MODELS[name], data, run))


if __name__ == "__main__":
    main()
