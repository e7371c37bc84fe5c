"""Score logistic regression and boosted trees with each remedy, over five folds."""

import time
from typing import Any

import numpy as np
import pandas as pd
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from imbgan import MFCGANSampler, ResampledClassifier

from datasets import load_table
from entries import GANS, RECIPE, after, seeded, tuned
from results import parse_arguments, record

# Defaults were tuned on the first group and checked on the second.
TUNING_SETS = [
    "abalone19", "abalone9_18", "car_good", "flaref", "hepatitis", "mammography", "pc1",
    "pima_diabetes", "poker_8_9_vs_6", "telco_churn", "vowel0", "winequality_red_4",
]  # fmt: skip
OTHER_SETS = [
    "ada", "adult", "cm1", "ecoli3", "german_credit", "glass4", "ionosphere", "page_blocks0",
    "spectf", "vehicle3", "yeast4", "yeast5",
]  # fmt: skip
ENCODER = make_column_transformer(
    (
        make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
        make_column_selector(dtype_include="number"),
    ),
    remainder=OneHotEncoder(sparse_output=False, handle_unknown="ignore"),
)
CLASSIFIERS = {
    "logistic": LogisticRegression(max_iter=1000),
    "trees": HistGradientBoostingClassifier(max_iter=60, early_stopping=False),
}


def models(classifier: Any) -> dict[str, Any]:
    """imbalanced-learn's samplers get the encoded table, and the GANs the raw frame."""
    plain = make_pipeline(ENCODER, classifier)
    samplers = {
        "copies": RandomOverSampler(),
        "SMOTE": SMOTE(),
        "under-sampling": RandomUnderSampler(),
    }
    return {
        "none": plain,
        **{name: make_pipeline(ENCODER, each, classifier) for name, each in samplers.items()},
        "class weights": make_pipeline(
            ENCODER, clone(classifier).set_params(class_weight="balanced")
        ),
        **tuned(plain),
        **after({"MFC-GAN, untrained": MFCGANSampler(n_steps=0), **GANS}, plain),
        RECIPE: ResampledClassifier(GANS["MFC-GAN"], plain),
    }


MODELS = {kind: models(classifier) for kind, classifier in CLASSIFIERS.items()}
TREES_ONLY = GANS.keys() - {"MFC-GAN"}


def score(model: Any, X: pd.DataFrame, y: np.ndarray, fold: tuple[np.ndarray, ...]) -> dict:
    (train, test), start = fold, time.process_time()
    model.fit(X.iloc[train], y[train])
    seconds = time.process_time() - start
    said, risk = model.predict(X.iloc[test]), model.predict_proba(X.iloc[test])[:, 1]
    return {
        "g_mean": geometric_mean_score(y[test], said),
        "f1": f1_score(y[test], said),
        "ap": average_precision_score(y[test], risk),
        "brier": brier_score_loss(y[test], risk),
        "risk_ratio": risk.mean() / y[test].mean(),
        "seconds": seconds,
    }


def main() -> None:
    args = parse_arguments(__doc__, MODELS["trees"], TUNING_SETS + OTHER_SETS)
    for dataset in args.sets:
        X, y = load_table(args.data, dataset)
        folds = list(StratifiedKFold(5, shuffle=True, random_state=100).split(X, y))
        for name in args.samplers:
            for run, fold in enumerate(folds):
                scores = {
                    f"{kind}_{metric}": value
                    for kind in (["trees"] if name in TREES_ONLY else MODELS)
                    for metric, value in score(seeded(MODELS[kind][name], run), X, y, fold).items()
                }
                record("tables", {"set": dataset, "sampler": name, "run": run}, scores)


if __name__ == "__main__":
    main()
