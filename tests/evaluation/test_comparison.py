import numpy as np
import pandas as pd
import pytest
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import make_scorer
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, cross_validate
from sklearn.preprocessing import OneHotEncoder

from imbgan import (
    CNNClassifier,
    LabeledStratifiedKFold,
    MFCGANSampler,
    TextAugmentSampler,
    compare_samplers,
    per_class_report,
)

from support import bars, mixed_frame, pl, quick, table

GAN = {"GAN": quick(MFCGANSampler)}


@pytest.mark.parametrize("model", [LogisticRegression(), RidgeClassifier()])
def test_scores_match_a_pipeline_under_cross_validate(model):
    X, y = make_classification(300, weights=[0.85], random_state=0)
    cv = StratifiedKFold(3)
    # Here the rare class sorts first, and must still be the positive one.
    comparison = compare_samplers(GAN, model, X, np.array(["ok", "bad"])[y], cv=cv)
    scoring = {name: name for name in ("balanced_accuracy", "f1", "average_precision")}
    scoring["g_mean"] = make_scorer(geometric_mean_score)
    for name, sampler in {"none": "passthrough", "SMOTE": SMOTE(random_state=0)}.items():
        expected = cross_validate(make_pipeline(sampler, model), X, y, cv=cv, scoring=scoring)
        for metric in scoring:
            assert comparison.folds[name][metric] == pytest.approx(expected[f"test_{metric}"])
            assert comparison[name][f"{metric}_std"] == pytest.approx(
                expected[f"test_{metric}"].std()
            )


def test_prints_and_converts():
    comparison = compare_samplers(GAN, LogisticRegression(), *table(), cv=2)
    header, *lines = str(comparison).splitlines()
    assert header.split() == ["sampler", *comparison.folds["GAN"], "lead"]
    assert all(map(str.startswith, lines, comparison))
    assert lines[0].count("±") == 7
    assert comparison.to_frame().loc["GAN", "f1"] == comparison["GAN"]["f1"]


def test_baselines_work_on_images_with_several_classes():
    X, y = bars((40, 8, 6))
    model = CNNClassifier(max_epochs=10, width=8, batch_size=16, random_state=0)
    comparison = compare_samplers(GAN, model, X, np.eye(3)[y], cv=2)
    assert min(comparison[name]["g_mean"] for name in ("copies", "SMOTE", "GAN")) > 0.6


def test_baselines_work_on_mixed_frames_in_parallel():
    X, y = mixed_frame()
    encode = make_column_transformer((OneHotEncoder(), ["text"]), ("passthrough", ["float"]))
    model = make_pipeline(encode, LogisticRegression())
    serial, parallel = (compare_samplers(GAN, model, X, y, n_jobs=n) for n in (1, 2))
    assert all(serial[name]["f1"] == parallel[name]["f1"] > 0.4 for name in ("SMOTE", "GAN"))


@pytest.mark.parametrize("cv", [3, LabeledStratifiedKFold(3, unlabeled=-1)])
def test_unlabelled_rows_are_never_a_class(cv):
    X, y = table((90, 30))
    y[::3] = -1
    gan = {"GAN": quick(MFCGANSampler, unlabeled=-1)}
    comparison = compare_samplers(gan, LogisticRegression(), X, y, cv=cv)
    assert all(scores["g_mean"] > 0.9 for scores in comparison.values())


def test_groups_reach_the_splitter():
    X, y = table((60, 30))
    groups = np.arange(90) // 5
    folds = list(StratifiedGroupKFold(3).split(X, y, groups))
    X = X + np.random.default_rng(0).normal(0, 4, X.shape)
    grouped = compare_samplers(
        {}, RidgeClassifier(), X, y, cv=StratifiedGroupKFold(3), groups=groups
    )
    assert (
        grouped["none"]["f1"]
        == compare_samplers({}, RidgeClassifier(), X, y, cv=folds)["none"]["f1"]
    )


@pytest.mark.filterwarnings("ignore:The least populated")
def test_bad_requests_are_named():
    with pytest.raises(TypeError, match="dict from names"):
        compare_samplers([SMOTE()], LogisticRegression(), *table())
    with pytest.raises(ValueError, match="class 1 has only 3 row"):
        compare_samplers(GAN, LogisticRegression(), *table((40, 3)))
    with pytest.warns(UserWarning, match="SMOTE is left out"):
        compare_samplers({}, LogisticRegression(), *table((40, 2)), cv=2)


def test_per_class_report():
    truth = pd.Series(list("aaaaaabbbc"), dtype="category")
    report = per_class_report(truth, list("aaaabbbbaa"))
    assert report["b"] == pytest.approx(
        {
            "sensitivity": 2 / 3,
            "specificity": 5 / 7,
            "balanced_accuracy": (2 / 3 + 5 / 7) / 2,
            "precision": 2 / 4,
            "f1": 4 / 7,
            "g_mean": (2 / 3 * 5 / 7) ** 0.5,
            "support": 3,
        }
    )
    assert (report["c"]["precision"], report["c"]["specificity"]) == (0, 1)


@pytest.mark.parametrize("marker", [-1, np.nan])
def test_the_splitter_keeps_unlabelled_rows_in_training(marker):
    X, y = table((60, 30))
    hidden = np.arange(90) % 3 == 0
    cv = LabeledStratifiedKFold(3, unlabeled=marker, shuffle=True, random_state=0)
    y = np.where(hidden, marker, y)
    folds = list(cv.split(X, y))
    assert sorted(np.concatenate([test for _, test in folds])) == np.flatnonzero(~hidden).tolist()
    for train, test in folds:
        assert sorted([*train, *test]) == list(range(90))
        assert y[test].mean() == pytest.approx(y[~hidden].mean(), abs=0.05)
    model = make_pipeline(quick(MFCGANSampler, unlabeled=marker), LogisticRegression())
    scores = cross_validate(model, X, y, cv=cv, scoring=make_scorer(geometric_mean_score))
    assert scores["test_score"].min() > 0.9


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pl.Series])
def test_texts_are_compared_with_plain_copies(form):
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [60, 15])
    texts = [" ".join(f"w{n}" for n in rng.integers(3 * k, 12 + 3 * k, 5)) for k in y]
    model, cv = make_pipeline(TfidfVectorizer(), LogisticRegression()), StratifiedKFold(3)
    edits = TextAugmentSampler(random_state=0)
    comparison = compare_samplers({"edits": edits}, model, form(texts), y, cv=cv)
    assert "SMOTE" not in comparison
    assert comparison["copies"]["g_mean"] > comparison["none"]["g_mean"]
    pipeline = make_pipeline(edits, TfidfVectorizer(), LogisticRegression())
    expected = cross_validate(pipeline, texts, y, cv=cv, scoring="average_precision")["test_score"]
    assert comparison["edits"]["average_precision"] == pytest.approx(expected.mean())
