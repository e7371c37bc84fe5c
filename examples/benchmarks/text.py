"""Cut the SMS training messages to 50 spam, over-sample them, and score TF-IDF classifiers."""

from typing import Any

import numpy as np
import pandas as pd
from imblearn.metrics import geometric_mean_score
from imblearn.pipeline import make_pipeline
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import MultinomialNB

from imbgan import ResampledClassifier, TextAugmentSampler

from datasets import RARE_ROWS
from entries import RECIPE, after, seeded, tuned
from results import parse_arguments, record

CLASSIFIERS = {"logistic": LogisticRegression(), "bayes": MultinomialNB()}
EDITS = TextAugmentSampler()


def models(classifier: Any) -> dict[str, Any]:
    plain = make_pipeline(TfidfVectorizer(), classifier)
    copies = TextAugmentSampler(word_rate=0, character_rate=0)
    return {
        "none": plain,
        **after({"copies": copies}, plain),
        **tuned(plain),
        **after({"edits": EDITS}, plain),
        RECIPE: ResampledClassifier(EDITS, plain, added_weight=1),
    }


def score(
    name: str, X: np.ndarray, y: np.ndarray, fold: tuple[np.ndarray, ...], seed: int
) -> dict[str, float]:
    train, test = fold
    spam = np.random.default_rng(seed).choice(train[y[train]], RARE_ROWS, replace=False)
    kept, scores = np.r_[train[~y[train]], spam], {}
    for kind, classifier in CLASSIFIERS.items():
        model = seeded(models(classifier)[name], seed).fit(X[kept], y[kept])
        said, risk = model.predict(X[test]), model.predict_proba(X[test])[:, 1]
        scores[f"{kind}_g_mean"] = geometric_mean_score(y[test], said)
        scores[f"{kind}_f1"] = f1_score(y[test], said)
        scores[f"{kind}_ap"] = average_precision_score(y[test], risk)
    return scores


def main() -> None:
    args = parse_arguments(__doc__, models(CLASSIFIERS["bayes"]))
    path = args.data / "tables" / "sms_spam.tsv"
    # A repeated message would be in both the training and the test rows.
    frame = pd.read_csv(path, sep="\t", quoting=3, names=["label", "text"]).drop_duplicates()
    X, y = frame.text.to_numpy(object), (frame.label == "spam").to_numpy()
    for name in args.samplers:
        for run, fold in enumerate(StratifiedKFold(5, shuffle=True, random_state=100).split(X, y)):
            record(
                "text",
                {"set": "sms_spam", "sampler": name, "run": run},
                score(name, X, y, fold, run),
            )


if __name__ == "__main__":
    main()
