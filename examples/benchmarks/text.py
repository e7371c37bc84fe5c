"""Cut the SMS training messages to 50 spam, over-sample them, and score TF-IDF classifiers."""

import numpy as np
import pandas as pd
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import RandomOverSampler
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, f1_score
from sklearn.model_selection import StratifiedKFold
from sklearn.naive_bayes import MultinomialNB

from imbgan import TextAugmentSampler

from datasets import RARE_ROWS
from results import parse_arguments, record

SAMPLERS = {
    "none": lambda seed: None,
    "copies": lambda seed: RandomOverSampler(random_state=seed),
    "edits": lambda seed: TextAugmentSampler(random_state=seed),
    "word edits only": lambda seed: TextAugmentSampler(character_rate=0, random_state=seed),
    "character edits only": lambda seed: TextAugmentSampler(word_rate=0, random_state=seed),
}


def score(
    name: str, X: np.ndarray, y: np.ndarray, fold: tuple[np.ndarray, ...], seed: int
) -> dict[str, float]:
    train, test = fold
    spam = np.random.default_rng(seed).choice(train[y[train]], RARE_ROWS, replace=False)
    kept = np.r_[train[~y[train]], spam]
    texts, labels = X[kept, None], y[kept]
    if sampler := SAMPLERS[name](seed):
        texts, labels = sampler.fit_resample(texts, labels)
    vectorizer, scores = TfidfVectorizer(), {}
    rows = vectorizer.fit_transform(texts[:, 0])
    for kind, model in [("logistic", LogisticRegression()), ("bayes", MultinomialNB())]:
        chances = model.fit(rows, labels).predict_proba(vectorizer.transform(X[test]))[:, 1]
        scores[f"{kind}_g_mean"] = geometric_mean_score(y[test], chances > 0.5)
        scores[f"{kind}_f1"] = f1_score(y[test], chances > 0.5)
        scores[f"{kind}_ap"] = average_precision_score(y[test], chances)
    return scores


def main() -> None:
    args = parse_arguments(__doc__, SAMPLERS)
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
