"""Score logistic regression and boosted trees after each sampler, over five folds."""

import time
from typing import Any

import numpy as np
import pandas as pd
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from imbgan import (
    MFCGANSampler,
)

from datasets import load_table
from family import GANS
from results import parse_arguments, record
from rivals import CTGANSampler

# Defaults were tuned on the first group and checked on the second.
TUNING_SETS = [
    "abalone19", "abalone9_18", "car_good", "flaref", "hepatitis", "mammography", "pc1",
    "pima_diabetes", "poker_8_9_vs_6", "telco_churn", "vowel0", "winequality_red_4",
]  # fmt: skip
OTHER_SETS = [
    "ada", "adult", "cm1", "ecoli3", "german_credit", "glass4", "ionosphere", "page_blocks0",
    "spectf", "vehicle3", "yeast4", "yeast5",
]  # fmt: skip
ON_ENCODED = {
    "none": lambda seed: None,
    "weights": lambda seed: None,
    "copies": lambda seed: RandomOverSampler(random_state=seed),
    "SMOTE": lambda seed: SMOTE(random_state=seed),
}
ON_RAW = {
    **GANS,
    "MFC-GAN, no game": lambda seed: MFCGANSampler(n_steps=0, random_state=seed),
    "CTGAN": CTGANSampler,
}


def fit_encoder(X: pd.DataFrame) -> ColumnTransformer:
    scale = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    one_hot = OneHotEncoder(sparse_output=False, handle_unknown="ignore")
    numbers = list(X.select_dtypes("number"))
    return ColumnTransformer([("numbers", scale, numbers)], remainder=one_hot).fit(X)


def score(
    name: str, X: Any, y: np.ndarray, fold: tuple[np.ndarray, ...], seed: int
) -> dict[str, float]:
    train, test = fold
    encode = fit_encoder(X.iloc[train]).transform
    rows, labels = X.iloc[train] if name in ON_RAW else encode(X.iloc[train]), y[train]
    start = time.perf_counter()
    if sampler := (ON_ENCODED | ON_RAW)[name](seed):
        rows, labels = sampler.fit_resample(rows, labels)
    scores = {"seconds": time.perf_counter() - start}
    rows = encode(rows) if name in ON_RAW else rows
    for kind, model in [
        ("logistic", LogisticRegression(max_iter=1000)),
        ("trees", HistGradientBoostingClassifier(max_iter=60, early_stopping=False)),
    ]:
        model.set_params(class_weight="balanced" if name == "weights" else None).fit(rows, labels)
        margins = model.decision_function(encode(X.iloc[test]))
        scores[f"{kind}_g_mean"] = geometric_mean_score(y[test], margins > 0)
        scores[f"{kind}_f1"] = f1_score(y[test], margins > 0)
        scores[f"{kind}_ap"] = average_precision_score(y[test], margins)
    return scores


def main() -> None:
    args = parse_arguments(__doc__, ON_ENCODED | ON_RAW, TUNING_SETS + OTHER_SETS)
    for dataset in args.sets:
        X, y = load_table(args.data, dataset)
        folds = list(StratifiedKFold(5, shuffle=True, random_state=100).split(X, y))
        for name in args.samplers:
            # CTGAN takes minutes a fit, so it gets the first fold alone.
            for run, fold in enumerate(folds[:1] if name == "CTGAN" else folds):
                record(
                    "tables",
                    {"set": dataset, "sampler": name, "run": run},
                    score(name, X, y, fold, run),
                )


if __name__ == "__main__":
    main()
