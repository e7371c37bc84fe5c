"""Cut two classes to 50 images, over-sample, and score CNNClassifier on the test images."""

import time
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.metrics import recall_score

from imbgan import (
    ACGANSampler,
    CNNClassifier,
    ConvBackbone,
    FlatSampler,
    FSCGANSampler,
    MFCGANSampler,
)

from ablations import AidedCopies, StartAlone
from datasets import cut_classes, load_images
from family import GANS
from results import parse_arguments, record
from rivals import HandPicked

RUNS = {"mnist": 5, "fashion": 5, "cifar10": 3, "scenes": 3, "pneumoniamnist": 3}
PLAIN: dict[str, Any] = {
    "backbone": ConvBackbone(
        gaussian_start=False, augmentation=0, output_moves=0, learn_mirroring=False
    ),
    "class_balance": 0,
    "real_fraction": 0,
}
SAMPLERS = {
    "none": lambda seed: None,
    "copies": lambda seed: FlatSampler(RandomOverSampler(random_state=seed)),
    "SMOTE": lambda seed: FlatSampler(SMOTE(random_state=seed)),
    "augment": lambda seed: HandPicked(random_state=seed),
    **GANS,
    "uncut": lambda seed: None,
    "aided copies": lambda seed: AidedCopies(random_state=seed),
    "MFC-GAN, no game": lambda seed: StartAlone(random_state=seed),
    "plain AC-GAN": lambda seed: ACGANSampler(**PLAIN, random_state=seed),
    "plain FSC-GAN": lambda seed: FSCGANSampler(**PLAIN, random_state=seed),
    "plain MFC-GAN": lambda seed: MFCGANSampler(**PLAIN, random_state=seed),
}


def score(name: str, data: tuple[np.ndarray, ...], run: int) -> dict[str, float]:
    X, y, X_test, y_test = data
    kept, rare = cut_classes(y, run)
    if name != "uncut":
        X, y = X[kept], y[kept]
    start = time.perf_counter()
    if sampler := SAMPLERS[name](run):
        X, y = sampler.fit_resample(X, y)
    seconds = time.perf_counter() - start
    predicted = CNNClassifier(random_state=run).fit(X, y).predict(X_test)
    recalls = recall_score(y_test, predicted, average=None)
    return {
        "rare_recall": recalls[rare].mean(),
        "balanced_accuracy": recalls.mean(),
        "first_recall": recalls[rare[0]],
        "second_recall": recalls[rare[-1]],
        "seconds": seconds,
    }


def main() -> None:
    args = parse_arguments(__doc__, SAMPLERS, RUNS)
    for dataset in args.sets:
        data = load_images(args.data, dataset)
        for name in args.samplers:
            for run in range(RUNS.get(dataset, 3)):
                record(
                    "images", {"set": dataset, "sampler": name, "run": run}, score(name, data, run)
                )


if __name__ == "__main__":
    main()
