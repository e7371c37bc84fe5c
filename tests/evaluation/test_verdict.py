import joblib
import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from scipy import sparse, stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from imbgan import (
    Comparison,
    MFCGANSampler,
    ResampledClassifier,
    compare_samplers,
    per_class_report,
)

from support import bars, mixed_frame, quick, small_cnn, table

FREE = ["none", "copies", "SMOTE", "under-sampling", "class weights", "tuned threshold"]


def overlapping(counts=(570, 30), shift=1.0, spread=1.0):
    y = np.repeat([0, 1], counts)
    X = np.random.default_rng(0).normal(size=(len(y), 2))
    return X * np.where(y, spread, 1)[:, None] + shift * y[:, None], y


def test_a_sampler_that_only_moves_the_threshold_does_not_win():
    entries = {"GAN": quick(MFCGANSampler, n_steps=0)}
    comparison = compare_samplers(entries, LogisticRegression(), *overlapping())
    assert list(comparison) == [*FREE, "balanced forest", "GAN"]
    assert comparison["GAN"]["g_mean"] > comparison["none"]["g_mean"] + 0.3
    assert comparison.best_remedy in [*FREE[1:], "balanced forest"]
    assert str(comparison).splitlines()[-1].startswith("No sampler beat the best free remedy")
    assert comparison["tuned threshold"]["brier"] < comparison["GAN"]["brier"] / 3


def test_a_better_whole_model_wins():
    entries = {"curved": ResampledClassifier(SMOTE(), GaussianNB(), random_state=0)}
    y = np.repeat([0, 1], [900, 100])  # a little wider in each of many columns, which trees miss
    data = np.random.default_rng(0).normal(size=(1000, 100)) * np.where(y, 1.4, 1)[:, None], y
    assert compare_samplers(entries, LogisticRegression(), *data).verdict.startswith(
        "'curved' beat"
    )


def test_the_interval_allows_for_overlap_and_for_many_entries():
    leads = np.array([0.03, 0.01, 0.02, 0.04, 0.03])
    folds = {"none": {"f1": np.full(5, 0.5)}, "a": {"f1": 0.5 + leads}}
    one = Comparison(folds, "f1", ["none"], 1 / 4)
    reach = stats.t.ppf(0.975, 4) * np.sqrt((1 / 5 + 1 / 4) * leads.var(ddof=1))
    assert one.differences["a"] == pytest.approx((0.026, 0.026 - reach, 0.026 + reach))
    assert one.verdict.startswith("'a' beat")
    many = Comparison(folds | dict.fromkeys("bcd", folds["none"]), "f1", ["none"], 1 / 4)
    assert many.verdict.endswith("the lead of 'a' may be chance.")


@pytest.mark.parametrize("scoring", ["roc_auc", "matthews_corrcoef"])
def test_any_scorer_gets_a_column(scoring):
    (X, y), cv, estimator = overlapping(), StratifiedKFold(3), GaussianNB()
    comparison = compare_samplers({}, estimator, X, y, cv=cv, scoring=scoring)
    for column, name, sign in [(scoring, scoring, 1), ("brier", "neg_brier_score", -1)]:
        expected = sign * cross_val_score(estimator, X, y, cv=cv, scoring=name)
        assert comparison.folds["none"][column] == pytest.approx(expected)
    assert comparison["class weights"]["g_mean"] > comparison["none"]["g_mean"]


@pytest.mark.parametrize(("scoring", "best"), [("brier", min), ("f1", max)])
def test_the_best_remedy_is_best_for_the_score(scoring, best):
    X, y = overlapping()
    found = compare_samplers({}, GaussianNB(), X, np.array(["ok", "bad"])[y], scoring=scoring)
    assert found.best_remedy == best(found, key=lambda name: found[name][scoring])


def test_a_g_mean_of_zero_is_explained():
    found = compare_samplers({"lazy": DummyClassifier()}, GaussianNB(), *overlapping(), cv=3)
    assert (
        "'lazy' has a G-mean of 0 in 3 of 3 folds, where it got no row right of: class 1."
        in str(found)
    )


def test_remedies_suit_the_estimator_and_the_rows():
    found = compare_samplers({}, KNeighborsClassifier(), *overlapping(), cv=2)
    assert "class weights" not in found
    found = compare_samplers({}, small_cnn(max_epochs=1), *bars((20, 8)), cv=2)
    assert list(found) == [*FREE, "augmentation", "adjusted loss"]
    found = compare_samplers({"a": SMOTE()}, GaussianNB(), *overlapping(), baselines=False)
    assert "no verdict" in found.verdict


def test_groups_stop_a_leak():
    """Each patient has five near copies, and a label that nothing predicts."""
    rng, patients = np.random.default_rng(0), np.arange(300) // 5
    X, y = rng.normal(size=(60, 4))[patients] + rng.normal(0, 0.01, (300, 4)), patients % 3 == 0
    leaky, sound = (
        compare_samplers({}, KNeighborsClassifier(1), X, y, groups=groups, cv=3)
        for groups in (None, patients)
    )
    assert leaky["none"]["balanced_accuracy"] > 0.95
    assert sound["tuned threshold"]["balanced_accuracy"] < 0.65


@pytest.mark.parametrize("backend", ["sequential", "threading", "multiprocessing"])
def test_progress_counts_the_fits_on_any_backend(capsys, backend):
    with joblib.parallel_config(backend=backend):
        comparison = compare_samplers(
            {"none": None}, GaussianNB(), *table(), cv=3, baselines=False, n_jobs=2, verbose=True
        )
    assert len(comparison.folds["none"]["f1"]) == 3
    assert "3/3" in capsys.readouterr().err


def test_folds_that_agree_to_the_row_are_no_proof():
    X, y = np.random.default_rng(58).normal(size=(66, 5)), np.arange(66) >= 60
    own = {"own": SMOTE(k_neighbors=2, random_state=59)}
    assert compare_samplers(own, GaussianNB(), X, y, cv=2).verdict.startswith("No ")


def test_the_free_remedies_keep_a_wide_matrix_sparse():
    X, y = sparse.eye(300, 10**6, format="csr"), np.arange(300) % 10 == 0
    assert {"SMOTE", "copies"} < set(compare_samplers({}, BernoulliNB(), X, y, cv=2))


def test_the_balanced_forest_finds_what_a_line_cannot():
    comparison = compare_samplers({}, LogisticRegression(), *overlapping((270, 30), 0, 8), cv=3)
    assert comparison.best_remedy == "balanced forest"


def test_the_forest_takes_text_and_gaps_that_the_users_classifier_takes():
    X, y = mixed_frame()
    X = X[["text", "category", "stamp", "float32"]].assign(mark=np.where(y, "late", "paid"))
    assert compare_samplers({}, DummyClassifier(), X, y, cv=2)["balanced forest"]["f1"] > 0.95


def test_a_long_tail_is_summed_up_by_the_training_sizes():
    y, y_train = np.arange(6).repeat(10), np.arange(6).repeat([5, 9, 40, 60, 300, 900])
    said = np.where(y < 2, 5, np.where((y == 2) & (np.arange(60) % 2 == 0), 4, y))
    assert per_class_report(y, said).summary is None
    report = per_class_report(y, said, y_train=y_train)
    found = {part: row["sensitivity"] for part, row in report.summary.items()}
    assert found == {"head": 1, "middle": 0.75, "tail": 0}
    assert (report.summary["tail"]["support"], list(report)) == (20, list(range(6)))
    assert str(report).splitlines()[-3].startswith("tail")
    assert list(per_class_report(y_train, y_train).summary) == ["head", "middle", "tail"]
