"""Hide 20% of a table's cells and 20% of its training labels; score imputers and classifiers."""

import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.exceptions import ConvergenceWarning
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, SimpleImputer
from sklearn.metrics import f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from imbgan import HexaGANClassifier, HexaGANImputer

from results import parse_arguments, record

HIDDEN_SHARE = 0.2
SMALL_TABLE = 5000
LABELS = {
    "breast_wdbc": "diagnosis",
    "taiwan_credit_default": "default_payment_next_month",
}
IMPUTERS = {
    "mean": lambda seed: SimpleImputer(),
    "IterativeImputer": lambda seed: IterativeImputer(random_state=seed),
    "HexaGAN": lambda seed: HexaGANImputer(random_state=seed),
    "HexaGAN, untrained": lambda seed: HexaGANImputer(n_steps=0, random_state=seed),
}


def classify(name: str, X: np.ndarray, y: np.ndarray, seed: int) -> Any:
    """The rivals cannot use unlabelled rows. On a large table, their MLP stops early."""
    if name == "HexaGAN":
        return HexaGANClassifier(unlabeled=-1, random_state=seed).fit(X, y)
    network = MLPClassifier(early_stopping=len(y) >= SMALL_TABLE, random_state=seed)
    steps = IMPUTERS[name](seed), StandardScaler(), SMOTE(random_state=seed), network
    return make_pipeline(*steps).fit(X[y >= 0], y[y >= 0])


def score(
    name: str, X: np.ndarray, y: np.ndarray, fold: tuple[np.ndarray, ...], seed: int
) -> dict[str, float]:
    (train, test), rng = fold, np.random.default_rng(seed)
    is_hidden = rng.random(X.shape) < HIDDEN_SHARE
    labels = np.where(rng.random(len(train)) < HIDDEN_SHARE, -1, y[train])
    gappy = np.where(is_hidden, np.nan, X)
    scale = MinMaxScaler().fit(gappy[train]).transform
    gappy, start = scale(gappy), time.perf_counter()
    filled = IMPUTERS[name](seed).fit(gappy[train]).transform(gappy[test])
    errors = (filled - scale(X[test]))[is_hidden[test]]
    scores = {"rmse": np.sqrt(np.mean(errors**2)), "seconds": time.perf_counter() - start}
    if name in ("mean", "IterativeImputer", "HexaGAN"):
        predicted = classify(name, gappy[train], labels, seed).predict(gappy[test])
        scores["f1"] = f1_score(y[test], predicted)
    return scores


def main() -> None:
    args = parse_arguments(__doc__, IMPUTERS, LABELS)
    warnings.simplefilter("ignore", ConvergenceWarning)
    for dataset in args.sets:
        frame = pd.read_csv(args.data / "tables" / f"{dataset}.csv")
        y = frame.pop(LABELS[dataset]).to_numpy()
        X = frame.drop(columns=["id", "ID"], errors="ignore").to_numpy(float)
        folds = list(StratifiedKFold(5, shuffle=True, random_state=100).split(X, y))
        for name in args.samplers:
            for run, fold in enumerate(folds):
                scores = score(name, X, y, fold, run)
                record("missing", {"set": dataset, "sampler": name, "run": run}, scores)


if __name__ == "__main__":
    main()
