"""Cut image classes to a 100:1 long tail; score each remedy, alone and after the anchored GAN."""

import functools
from typing import Any

import numpy as np
from imblearn.over_sampling import RandomOverSampler
from sklearn.metrics import f1_score, recall_score

from imbgan import (
    AnchoredGANSampler,
    BalancedBatches,
    CNNClassifier,
    DynamicSampling,
    EOSClassifier,
    FlatSampler,
    TwoPhaseClassifier,
)

from datasets import load_images
from results import parse_arguments, record

RATIO = 100
N_RUNS = 2
LARGEST = {"mnist": 5000, "fashion": 2000, "cifar10": 2000}
REMEDIES = {
    "none": lambda cnn: cnn(),
    "MixUp": lambda cnn: cnn(mixing="mixup"),
    "CutMix": lambda cnn: cnn(mixing="cutmix"),
    "FMix": lambda cnn: cnn(mixing="fmix"),
    "Remix": lambda cnn: cnn(mixing="remix"),
    "balanced batches": lambda cnn: cnn(callbacks=[BalancedBatches()]),
    "dynamic sampling": lambda cnn: cnn(callbacks=[DynamicSampling()]),
    "two-phase": lambda cnn: TwoPhaseClassifier(cnn(), random_state=0),
    "EOS": lambda cnn: EOSClassifier(cnn(), random_state=0),
    "EOS, reach=1": lambda cnn: EOSClassifier(cnn(), reach=1, random_state=0),
}
# Once the classes are equal, each of these is the same as another row.
REDUNDANT = ("none", "Remix", "balanced batches", "EOS, reach=1")
NAMES = [
    *REMEDIES,
    "copies",
    "copies + MixUp",
    "anchored",
    *(f"anchored + {name}" for name in REMEDIES if name not in REDUNDANT),
]


class Resampled:
    """Gives back rows that were resampled before, so that one GAN serves every remedy."""

    def __init__(self, rows: tuple[np.ndarray, np.ndarray]) -> None:
        self.rows = rows

    def __sklearn_clone__(self) -> "Resampled":
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {}

    def fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.rows


def cut_to_tail(y: np.ndarray, largest: int, run: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to keep, and the classes from the largest down, in a random order."""
    rng = np.random.default_rng(100 + run)
    order = rng.permutation(y.max() + 1)
    sizes = np.geomspace(largest, largest / RATIO, len(order)).round().astype(int)
    kept = [rng.permutation(np.flatnonzero(y == c))[:n] for c, n in zip(order, sizes, strict=True)]
    return rng.permutation(np.concatenate(kept)), order


def run_once(dataset: str, data: tuple[np.ndarray, ...], names: list[str], run: int) -> None:
    kept, order = cut_to_tail(data[1], LARGEST.get(dataset, np.bincount(data[1]).min()), run)
    X, y, X_test, y_test = data[0][kept], data[1][kept], *data[2:]
    samplers = {
        "copies": FlatSampler(RandomOverSampler(random_state=run)),
        "anchored": AnchoredGANSampler(random_state=run),
    }
    resample = functools.cache(lambda name: samplers[name].fit_resample(X, y) if name else (X, y))
    for name in names:
        sampler, _, remedy = (name, "", "none") if name in samplers else name.rpartition(" + ")
        model, rows = (
            REMEDIES[remedy](functools.partial(CNNClassifier, random_state=run)),
            resample(sampler),
        )
        if sampler and remedy == "two-phase":
            model, rows = model.set_params(sampler=Resampled(rows)), (X, y)
        predicted = model.fit(*rows).predict(X_test)
        recalls = recall_score(y_test, predicted, average=None)
        scores = {
            "balanced_accuracy": recalls.mean(),
            "tail_recall": recalls[order[-3:]].mean(),
            "f1": f1_score(y_test, predicted, average="macro"),
        }
        record("long_tail", {"set": dataset, "sampler": name, "run": run}, scores)


def main() -> None:
    args = parse_arguments(__doc__, NAMES, LARGEST)
    for dataset in args.sets:
        data = load_images(args.data, dataset)
        for run in range(N_RUNS):
            run_once(dataset, data, args.samplers, run)


if __name__ == "__main__":
    main()
