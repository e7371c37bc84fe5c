"""ResampledClassifier works with any estimator, sampler and splitter, or refuses it by name."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn import FunctionSampler
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import ADASYN, SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as make_chain
from imblearn.under_sampling import RandomUnderSampler
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    BaggingClassifier,
    HistGradientBoostingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LinearRegression, LogisticRegression, LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, TargetEncoder
from sklearn.svm import SVC

from imbgan import MFCGANSampler, ResampledClassifier

from support import quick

NAMES = np.array(["ok", "fraud"])


def blobs(*counts, gap=1.0, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(len(counts)).repeat(counts))
    return rng.normal(size=(len(y), 3)) + gap * y[:, None], y


def model(sampler, estimator, **params):
    """With a number for added_weight, every fit has the sampler."""
    defaults = {"cv": 2, "random_state": 0, "added_weight": 1}
    return ResampledClassifier(sampler, estimator, **defaults | params)


class Watched(LogisticRegression):
    """Notes each fit, and whether it was ever asked about a row that it was trained on."""

    log = None

    def fit(self, X, y, sample_weight=None):
        self.seen_ = set((X.toarray() if sparse.issparse(X) else np.asarray(X))[:, 0].round(9))
        Watched.log["fits"].append((X, y, sample_weight))
        return super().fit(X, y, sample_weight)

    def decision_function(self, X):
        asked = (X.toarray() if sparse.issparse(X) else np.asarray(X))[:, 0].round(9)
        Watched.log["overlaps"].append(len(self.seen_ & set(asked)))
        return super().decision_function(X)


@pytest.fixture
def log():
    Watched.log = {"fits": [], "overlaps": []}
    return Watched.log


def search(estimator, grid=None, **options):
    return GridSearchCV(
        estimator, grid or {"C": [0.1, 1]}, **{"cv": 2, "error_score": "raise", **options}
    )


def reads_its_rows(classifier, X, y):
    assert X.shape[1] == classifier.coef_.shape[1]
    return classifier.score(X, y)


VALIDATING = {
    "search": search(Watched()),
    "own scorer": search(Watched(), scoring=reads_its_rows),
    "search of a pipeline": search(make_pipeline(StandardScaler(), Watched()), {"watched__C": [1]}),
    "search in a pipeline": make_pipeline(StandardScaler(), search(Watched())),
    "search in a vote": VotingClassifier([("a", search(Watched())), ("b", "drop")], voting="soft"),
    "stack": StackingClassifier([("a", Watched())], cv=2),
    "calibration": CalibratedClassifierCV(Watched(), cv=2),
    "threshold": TunedThresholdClassifierCV(Watched(), cv=2),
    "selector": make_pipeline(RFECV(Watched(), cv=2, min_features_to_select=3), Watched()),
    "selector as classifier": RFECV(Watched(), min_features_to_select=3),
}


@pytest.mark.parametrize("name", VALIDATING)
def test_no_inner_validation_meets_a_copy_of_a_training_row(name, log):
    X, y = blobs(300, 30)
    fitted = model(RandomOverSampler(), VALIDATING[name], added_weight="auto").fit(X, NAMES[y])
    assert max(log["overlaps"]) == 0
    assert max(np.mean(labels == min(labels)) for _, labels, _ in log["fits"]) >= 0.5
    X, y = blobs(3000, 300, seed=1)
    risk = pickle.loads(pickle.dumps(fitted)).predict_proba(X)[:, 0]
    assert roc_auc_score(y, risk) > 0.85
    assert risk.mean() == pytest.approx(1 / 11, rel=0.3)
    assert b"_relaying" not in pickle.dumps(fitted)


def test_a_search_does_not_choose_the_model_that_memorises():
    nearest = search(KNeighborsClassifier(), {"n_neighbors": [1, 41]}, scoring="roc_auc", n_jobs=2)
    fitted = model(RandomOverSampler(), nearest).fit(*blobs(400, 40, gap=0.7)).estimator_
    assert fitted.best_estimator_.n_neighbors == 41
    assert fitted.get_params(deep=False).keys() == nearest.get_params(deep=False).keys()
    assert (type(fitted.estimator), fitted.cv) == (KNeighborsClassifier, 2)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_a_classifier_with_its_own_folds_is_scored_on_real_rows():
    X, y = blobs(400, 40)
    shares = []

    def scorer(classifier, X, y):
        shares.append(np.mean(y == 1))
        return classifier.score(X, y)

    model(SMOTE(), LogisticRegressionCV(Cs=2, scoring=scorer)).fit(X, y)
    assert max(shares) < 0.12


@pytest.mark.parametrize("sampler", [None, RandomOverSampler()])
@pytest.mark.parametrize("cv", [2, GroupKFold(2)])
def test_an_inner_search_keeps_groups_whole(sampler, cv, log):
    X, y = blobs(200, 40)
    X[:, 0] = groups = np.arange(240) % 12
    model(sampler, search(Watched(), cv=cv)).fit(X, y, groups=groups)
    assert max(log["overlaps"]) == 0


def booster(library, **options):
    module = pytest.importorskip(library)
    options |= {"n_estimators": 300, "learning_rate": 0.3, "early_stopping_rounds": 5}
    if library == "catboost":
        quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
        return module.CatBoostClassifier(**options, **quiet, border_count=16)
    if library == "lightgbm":
        return module.LGBMClassifier(**options, n_jobs=1, verbose=-1)
    return module.XGBClassifier(**options, n_jobs=1)


def n_trees(trees):
    if hasattr(trees, "get_booster"):
        return trees.get_booster().num_boosted_rounds()
    return getattr(trees, "tree_count_", None) or trees.n_estimators_


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("sampler", [None, RandomOverSampler()])
@pytest.mark.parametrize("is_searched", [False, True])
@pytest.mark.parametrize("library", ["catboost", "lightgbm", "xgboost"])
def test_boosters_stop_early_on_real_rows(library, is_searched, sampler, monkeypatch):
    trees, overlaps = booster(library), []
    fit = type(trees).fit

    @functools.wraps(fit)
    def watched_fit(self, X, y, **params):
        if (pool := params.get("eval_set")) is not None:  # a search's refit is told its length
            held = pool.get_features()[:, 0] if library == "catboost" else pool[0][0].a
            seen = np.isin(np.float32(held), np.float32(X.a))
            overlaps.append(seen.sum() + len(held) - len(set(held)))
        return fit(self, X, y, **params)

    monkeypatch.setattr(type(trees), "fit", watched_fit)
    trees = search(trees, {"max_depth": [4]}, scoring="roc_auc") if is_searched else trees
    X, y = blobs(600, 60)
    X = pd.DataFrame(X, columns=list("abc"))
    fitted = model(sampler, trees).fit(X, NAMES[y], sample_weight=1 + np.arange(660) % 2)
    assert set(overlaps) == {0}
    assert n_trees(getattr(fitted.estimator_, "best_estimator_", fitted.estimator_)) < 300
    assert np.mean(fitted.predict(X[y == 1]) == "fraud") > 0.7


def test_catboosts_own_fraction_and_class_order():
    trees, (X, y) = booster("catboost", eval_fraction=0.2, class_names=(1, 0)), blobs(600, 60)
    fitted = model(RandomOverSampler(), trees).fit(X, y)
    assert n_trees(fitted.estimator_) < 40
    assert roc_auc_score(y, fitted.predict_proba(X)[:, 1]) > 0.85


def test_catboost_takes_text_columns():
    X, y = blobs(300, 40)
    X = pd.DataFrame({"x": X[:, 0], "side": np.where(X[:, 1] > 0.5, "high", "low")})
    trees = booster("catboost", cat_features=["side"])
    fitted = model(quick(MFCGANSampler, n_steps=0), trees).fit(X, y)
    assert roc_auc_score(y, fitted.predict_proba(X)[:, 1]) > 0.8


def test_early_stopping_in_an_ensemble_gets_real_rows_or_is_turned_off():
    trees, data = HistGradientBoostingClassifier(early_stopping=True), blobs(600, 30, gap=0.8)
    vote = VotingClassifier([("a", make_pipeline(FunctionTransformer(), trees))], voting="soft")
    assert model(RandomOverSampler(), vote).fit(*data).estimator_.estimators_[0][-1].n_iter_ < 50
    bag = BaggingClassifier(HistGradientBoostingClassifier(max_iter=3, early_stopping=True), 1)
    with pytest.warns(UserWarning, match="would validate on added rows"):
        bag = model(RandomOverSampler(), bag).fit(*data).estimator_
    assert not bag.estimators_[0].do_early_stopping_


@pytest.mark.parametrize(
    ("sampler", "estimator", "message"),
    [
        (SMOTE(), make_pipeline(TargetEncoder(), Watched()), "TargetEncoder would cross-validate"),
        (SMOTE(), StackingClassifier([("a", SVC())], passthrough=True), "passthrough=False"),
        (SMOTE(), BaggingClassifier(search(SVC())), "GridSearchCV would cross-validate"),
        (make_chain(StandardScaler(), SMOTE()), SVC(), "step StandardScaler"),
        (None, SVC(kernel="precomputed"), "SVC takes a precomputed"),
        (None, LinearRegression(), "LinearRegression is not"),
        (FunctionSampler(func=lambda X, y: (X + 1, y)), SVC(), "FunctionSampler returns none"),
    ],
)
def test_what_cannot_be_fitted_soundly_is_named(sampler, estimator, message):
    with pytest.raises(ValueError, match=message):
        model(sampler, estimator, added_weight=0.5).fit(*blobs(100, 20))


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize(
    "sampler",
    [SMOTETomek(), SMOTEENN(), make_chain(SMOTE(sampling_strategy=0.5), RandomUnderSampler())],
)
def test_weights_survive_any_sampler(sampler, wrap, log):
    X, y = blobs(200, 20)
    weights = dict(zip(X[:, 0], 1 + X[:, 1] ** 2, strict=True))
    model(sampler, Watched(), added_weight=0.01).fit(wrap(X), y, list(weights.values()))
    rows, _, found = log["fits"][0]
    firsts = (rows.toarray() if sparse.issparse(rows) else np.asarray(rows))[:, 0]
    added = 0.01 * np.mean([weights[first] for first in X[y == 1, 0]])
    assert found == pytest.approx([weights.get(first, added) for first in firsts])


def test_weights_reach_the_members_of_a_vote(log):
    vote = VotingClassifier([("a", make_pipeline(StandardScaler(), Watched()))], voting="soft")
    model(SMOTE(), vote, added_weight=0.5).fit(*blobs(100, 20))
    assert log["fits"][0][2].tolist() == [1] * 120 + [0.5] * 80


@pytest.mark.parametrize("sampler", [SMOTE(), ADASYN(), SMOTETomek()])
def test_folds_may_have_fewer_rare_rows_than_neighbours(sampler):
    fitted = model(sampler, LogisticRegression()).fit(
        *blobs(200, 2 if type(sampler) is SMOTE else 7)
    )
    assert fitted.predict([[3, 3, 3], [-1, -1, -1]]).tolist() == [1, 0]


@pytest.mark.parametrize(
    "costs",
    [
        pd.DataFrame([[0, 1], [20, 0]], index=NAMES, columns=NAMES),
        pd.DataFrame([[1, 0], [0, 20]], index=NAMES, columns=NAMES[::-1]),
        {("fraud", "ok"): 20, ("ok", "fraud"): 1},
        {"ok": {"fraud": 1}, "fraud": {"ok": 20, "fraud": 0}},
        {"ok": 1, "fraud": 20},
    ],
)
def test_costs_are_read_by_label(costs):
    X, y = blobs(1000, 50)
    fitted = model(None, LogisticRegression(), scoring=costs).fit(X, NAMES[y])
    assert ((fitted.predict(X) == "fraud") == (fitted.predict_proba(X)[:, 0] > 1 / 21)).all()


@pytest.mark.parametrize(
    ("scoring", "message"),
    [
        ([[0, 1], [20, 0]], "Give the costs by label"),
        (pd.DataFrame([[0, 1], [20, 0]], columns=NAMES), "has the label 0"),
        ({"fraud": 20}, "no cost for a row with the label 'ok'"),
    ],
)
def test_ambiguous_costs_are_refused(scoring, message):
    X, y = blobs(50, 10)
    with pytest.raises(ValueError, match=message):
        model(None, LogisticRegression(), scoring=scoring).fit(X, NAMES[y])


def test_a_score_that_one_label_for_all_makes_perfect_is_refused():
    with pytest.raises(ValueError, match="'recall' is perfect when"):
        model(None, LogisticRegression(), scoring="recall").fit(*blobs(50, 10))


def test_folds_that_cannot_be_used_are_named():
    X, y = blobs(300, 30)
    X, y = X[np.argsort(y)], np.sort(y)
    with pytest.raises(ValueError, match="3 of the 3 folds have no training row for: class 1"):
        model(None, LogisticRegression(), cv=TimeSeriesSplit(3)).fit(X, y)
    with pytest.warns(UserWarning, match="1 of the 3 folds|No fold has held-out") as caught:
        model(None, LogisticRegression(), cv=KFold(3)).fit(X, y)
    assert len(caught) == 2


@pytest.mark.parametrize("n_rare", [2, 30])
def test_a_class_that_can_hardly_be_held_out_does_not_take_every_row(n_rare):
    X, y = blobs(2000, n_rare, gap=2)
    groups = np.where(y, 99, np.arange(len(y)) % 20)
    with pytest.warns(UserWarning, match="class 1. It is in too few groups"):
        fitted = model(None, KNeighborsClassifier()).fit(X, y, groups=groups)
    assert fitted.predict(blobs(1000, seed=1)[0]).mean() < 0.05


def test_a_splitter_sees_the_users_rows_and_labels():
    X, y = blobs(60, 20)

    class Checking(KFold):
        def split(self, rows, labels, groups=None):
            assert np.array_equal(rows, X)
            assert set(labels) == set(NAMES)
            return super().split(rows)

    fitted = model(None, LogisticRegression(), cv=Checking(4)).fit(X, NAMES[y])
    assert len(fitted._ensembles[0].members) == 5


def test_one_against_one_scores():
    fitted = model(None, SVC(decision_function_shape="ovo")).fit(*blobs(300, 30, 30, gap=3))
    assert fitted.predict(np.outer([0, 3, 6], np.ones(3))).tolist() == [0, 1, 2]


def test_a_sampler_that_was_passed_in_fitted_is_not_pickled():
    sampler = quick(MFCGANSampler, n_steps=0).fit(*blobs(50, 10))
    assert b"torch" not in pickle.dumps(model(sampler, LogisticRegression()).fit(*blobs(50, 10)))
    assert len(sampler.sample(1)[0]) == 2
