import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score, f1_score
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import has_fit_parameter
from skorch.callbacks import Callback
from skorch.dataset import ValidSplit
from torch.utils.data import TensorDataset

from imbgan import (
    AnchoredGANSampler,
    MFCGANSampler,
    MultilabelSampler,
    ResampledClassifier,
    TextAugmentSampler,
)

from support import bars, quick, small_cnn


def overlapping(counts, seed=0):
    """Unit Gaussians two apart, for which the best decisions are known."""
    y = np.arange(len(counts)).repeat(counts)
    return np.random.default_rng(seed).normal(size=(len(y), 2)) + np.outer(y, [2, 0]), y


def model(sampler=None, estimator=None, **params):
    estimator = LogisticRegression() if estimator is None else estimator
    return ResampledClassifier(sampler, estimator, **{"random_state": 0, **params})


def threshold(fitted):
    line = np.c_[np.linspace(-3, 6, 901), np.zeros(901)]
    return line[fitted.predict(line).argmax(), 0]


class Spy(LogisticRegression):
    fits = None

    def fit(self, X, y, sample_weight=None):
        Spy.fits.append((np.asarray(X), y, sample_weight))
        return super().fit(X, y, sample_weight)


@pytest.fixture
def fits():
    Spy.fits = []
    return Spy.fits


def unequal_to_repeats(estimator):
    reason = "a weighted row stays in one fold, where its repeats would not"
    names = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    return dict.fromkeys(names, reason) if estimator.sampler is not None else {}


@parametrize_with_checks(
    [model(), model(RandomOverSampler())], expected_failed_checks=unequal_to_repeats
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("sampler", "estimator"),
    [
        (None, LogisticRegression()),
        (None, LogisticRegression(class_weight="balanced")),
        (SMOTE(sampling_strategy=0.3), LinearSVC()),
        (RandomUnderSampler(), LogisticRegression()),
        (quick(MFCGANSampler, n_steps=0), RandomForestClassifier(20, min_samples_leaf=40)),
    ],
)
def test_probabilities_are_true_and_the_decision_is_balanced(sampler, estimator):
    fitted = model(sampler, estimator).fit(*overlapping((3800, 200)))
    X, y = overlapping((19000, 1000), seed=1)
    risk = fitted.predict_proba(X)[:, 1]
    assert risk.mean() == pytest.approx(0.05, rel=0.12)
    assert np.abs(risk - expit(2 * X[:, 0] - 2 - np.log(19))).mean() < 0.02
    assert balanced_accuracy_score(y, fitted.predict(X)) > 0.825  # the best possible is 0.841


@pytest.mark.parametrize(
    ("scoring", "best"),
    [
        ("balanced_accuracy", 1),
        ("g_mean", 1),
        ("accuracy", 1 + np.log(19) / 2),
        ([[0, 1], [100, 0]], 1 + np.log(19 / 100) / 2),
        ("f1", 1.97),
    ],
)
def test_the_threshold_is_the_best_one_for_the_score(scoring, best):
    fitted = model(SMOTE(), scoring=scoring).fit(*overlapping((5700, 300)))
    assert threshold(fitted) == pytest.approx(best, abs=0.2)


def test_many_named_classes():
    X, y = overlapping((2000, 200, 40))
    names = np.array(["c", "a", "b"])
    fitted = model(SMOTE()).fit(pd.DataFrame(X, columns=["u", "v"]), pd.Series(names[y]))
    X, y = overlapping((2000, 200, 40), seed=1)
    X = pd.DataFrame(X, columns=fitted.feature_names_in_)
    assert fitted.classes_.tolist() == ["a", "b", "c"]
    assert fitted.predict_proba(X).mean(0) == pytest.approx(np.r_[200, 40, 2000] / 2240, rel=0.2)
    assert balanced_accuracy_score(names[y], fitted.predict(X)) > 0.74


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "f1"])
def test_five_rare_rows_stay_sound(scoring):
    X, y = overlapping((20000, 200), seed=99)
    fitted = [model(SMOTE(), scoring=scoring).fit(*overlapping((500, 5), s)) for s in range(8)]
    risks = [each.predict_proba(X)[:, 1].mean() for each in fitted]
    assert 0.005 < min(risks) < max(risks) < 0.02
    score = balanced_accuracy_score if scoring != "f1" else f1_score
    least = 0.78 if scoring != "f1" else 0.2
    assert np.median([score(y, each.predict(X)) for each in fitted]) > least


def test_one_rare_row_is_never_held_out(fits):
    model(None, Spy()).fit(*overlapping((30, 1)))
    assert [y.sum() for _, y, _ in fits] == [1] * 4


def test_weights_follow_rows_to_their_copies(fits):
    X, y = overlapping((60, 9))
    model(RandomOverSampler(), Spy(), added_weight=0.5).fit(X, y, sample_weight=X[:, 1] ** 2)
    assert len(fits) == 4
    rows, _, weights = fits[0]
    assert weights == pytest.approx(rows[:, 1] ** 2 * np.repeat([1, 0.5], [69, 51]))


def test_weights_set_the_frequencies():
    X, y = overlapping((1000, 1000))
    fitted = model(SMOTE()).fit(X, y, sample_weight=np.where(y, 1, 9))
    assert fitted.predict_proba([[1, 0]])[0, 1] == pytest.approx(0.1, abs=0.02)


def test_groups_and_weights_are_routed_and_groups_stay_whole(fits):
    X, y = overlapping((90, 30))
    X[:, 1] = groups = np.arange(120) % 12
    with sklearn.config_context(enable_metadata_routing=True):
        params = {"groups": groups, "sample_weight": np.full(120, 2.0)}
        whole = model(RandomOverSampler(), Spy()).set_score_request(sample_weight=False)
        cross_validate(whole, X, y, cv=GroupKFold(2), params=params, error_score="raise")
    assert [len(set(rows[:, 1])) for rows, _, _ in fits] == [6, 4, 4, 4] * 4
    assert all((weights == 2).all() for _, _, weights in fits)


def test_trees_stop_early_on_real_rows_alone():
    X, y = overlapping((400, 40))
    seen, fit = [], HistGradientBoostingClassifier._check_early_stopping_loss

    class Trees(HistGradientBoostingClassifier):
        def _check_early_stopping_loss(self, **given):
            seen.append(given["y_val"].mean())
            return fit(self, **given)

    trees = make_pipeline(StandardScaler(), Trees(max_iter=3, early_stopping=True))
    if not has_fit_parameter(Trees(), "X_val"):
        pytest.skip("needs a scikit-learn that takes validation rows")
    model(SMOTE(), trees).fit(X, y)
    assert seen
    assert max(seen) < 0.12


def test_early_stopping_that_would_see_added_rows_is_turned_off():
    trees = GradientBoostingClassifier(n_estimators=5, n_iter_no_change=1)
    with pytest.warns(UserWarning, match="would validate on added rows"):
        assert model(SMOTE(), trees).fit(*overlapping((99, 20))).estimator_.n_estimators_ == 5


class RareShare(Callback):
    def on_epoch_end(self, net, dataset_valid=None, **kwargs):
        net.history.record("rare", float(dataset_valid.y.float().mean()))


def test_a_cnn_validates_on_real_rows_alone():
    cnn = small_cnn(max_epochs=1, train_split=ValidSplit(4), callbacks=[RareShare()])
    fitted = model(quick(AnchoredGANSampler), cnn, added_weight=1).fit(*bars((72, 8)))
    assert fitted.estimator_.history[-1, "rare"] == pytest.approx(0.1)
    assert isinstance(fitted.estimator_.train_split, ValidSplit)


def test_a_fitted_model_holds_no_rows_and_no_network():
    X, y = overlapping((200, 20))
    pickled = pickle.dumps(model(quick(AnchoredGANSampler)).fit(X, y))
    assert not any(value.tobytes() in pickled for value in (*X.flat, *X.astype("f4").flat))
    assert b"torch" not in pickled


def test_one_seed_fixes_every_part():
    X, y = overlapping((100, 20))
    whole = model(quick(MFCGANSampler, random_state=None), RandomForestClassifier(5))
    first, second = (clone(whole).fit(X, y).predict_proba(X) for _ in range(2))
    assert np.array_equal(first, second)


def test_without_the_ensemble_one_estimator_is_kept():
    X, y = overlapping((300, 30))
    one, four = (model(None, KNeighborsClassifier(), ensemble=e).fit(X, y) for e in (False, True))
    assert len(pickle.dumps(one)) < len(pickle.dumps(four)) / 2


def test_unlabelled_rows_reach_only_the_sampler(fits):
    X, y = overlapping((200, 40))
    y[::3] = -1
    assert model(quick(MFCGANSampler, unlabeled=-1), Spy()).fit(X, y).classes_.tolist() == [0, 1]
    assert all(set(labels) == {0, 1} for _, labels, _ in fits)


def test_texts():
    texts = [f"fine day {i}" for i in range(40)] + [f"bad crash {i}" for i in range(6)]
    words = make_pipeline(TfidfVectorizer(), LogisticRegression())
    fitted = model(TextAugmentSampler(), words).fit(texts, [0] * 40 + [1] * 6)
    assert fitted.predict(["a bad crash", "a fine day"]).tolist() == [1, 0]


@pytest.mark.parametrize("sampler", [None, RandomUnderSampler(), quick(AnchoredGANSampler)])
def test_a_dataset(sampler):
    train, test = (
        TensorDataset(*map(torch.tensor, bars(counts, seed=seed)))
        for seed, counts in enumerate([(60, 12), (20, 20)])
    )
    fitted = model(sampler, small_cnn(max_epochs=4, batch_size=8), cv=2, added_weight=1).fit(train)
    assert (fitted.predict(test) == test.tensors[1].numpy()).mean() > 0.9


@pytest.mark.parametrize(
    "estimator",
    [MultiOutputClassifier(LogisticRegression()), RandomForestClassifier(20, min_samples_leaf=20)],
)
def test_each_attribute_gets_its_own_decision(estimator):
    rng = np.random.default_rng(0)
    y = rng.random((6000, 2)) < [0.5, 0.05]
    X = rng.normal(size=y.shape) + 2 * y
    fitted = model(MultilabelSampler(RandomOverSampler()), estimator).fit(X[:3000], y[:3000])
    assert fitted.predict_proba(X[3000:]).mean(0) == pytest.approx([0.5, 0.05], rel=0.15)
    said = fitted.predict(X[3000:])
    assert min(map(balanced_accuracy_score, y[3000:].T, said.T)) > 0.79


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"scoring": "roc_auc"}, "needs probabilities"),
        ({"scoring": [[0, 1]]}, "2 by 2"),
        ({"scoring": "best"}, "not a valid scoring"),
        ({"cv": 1}, "cv"),
        ({"sampler": LogisticRegression()}, "sampler"),
        ({"estimator": KNeighborsClassifier(), "added_weight": 0.5}, "no sample_weight"),
    ],
)
def test_bad_settings_are_named_and_lose_nothing(params, message):
    X, y = overlapping((50, 10))
    fitted = model().fit(X, y)
    before = fitted.predict_proba(X)
    with pytest.raises((ValueError, TypeError), match=message):
        fitted.set_params(**params).fit(X, y)
    assert np.array_equal(fitted.predict_proba(X), before)
