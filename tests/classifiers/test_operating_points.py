"""An aim such as 2% false alarms holds on new rows."""

import pickle

import numpy as np
import pytest
from imblearn.over_sampling import SMOTE
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TimeSeriesSplit
from sklearn.tree import DecisionTreeClassifier

from imbgan import OperatingPoint, ResampledClassifier, plot_operating_point


def rows(counts, seed, n_columns=2):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(len(counts)).repeat(counts))
    X = rng.normal(size=(len(y), n_columns))
    X[:, :2] += np.array([[0, 0], [2.5, 0], [0, 2.5]])[y]
    return X, y


def rates(model, X, y, negative=0):
    flagged, is_positive = model.predict(X) != negative, y != negative
    return {
        "false_alarms": flagged[~is_positive].mean(),
        "recall": flagged[is_positive].mean(),
        "precision": is_positive[flagged].mean(),
        "flagged": flagged.mean(),
    }


def fitted(aim, X, y, estimator=None, sampler=None, **params):
    options = {name: params.pop(name) for name in ("groups", "sample_weight") if name in params}
    model = ResampledClassifier(
        sampler, estimator or LogisticRegression(), scoring=aim, random_state=0
    )
    return model.set_params(**params).fit(X, y, **options)


@pytest.mark.parametrize(
    ("name", "aim", "slack"),
    [
        ("false_alarms", 0.02, 0.005),
        ("recall", 0.9, 0.02),
        ("precision", 0.8, 0.04),
        ("flagged", 0.05, 0.005),
    ],
)
def test_each_aim_is_met_on_new_rows(name, aim, slack):
    new, found = rows((36_000, 4000), 99), []
    for seed in range(5):
        model = fitted(OperatingPoint(**{name: aim}), *rows((3600, 400), seed))
        found.append(rates(model, *new)[name])
        low, high = getattr(model.operating_point_, name)[1:]
        assert low < aim < high < low + 0.25
        assert model.operating_point_.fault is None
    assert np.mean(found) == pytest.approx(aim, abs=slack)


class Noisy(LogisticRegression):
    """Each fit errs in its own way, so their mean errs far less."""

    def fit(self, X, y):
        super().fit(X, y)
        self.coef_[:, 2:] = np.random.default_rng(self.random_state).normal(0, 0.5, 58)
        return self


@pytest.mark.parametrize("params", [{}, {"sampler": SMOTE()}, {"ensemble": False}])
def test_false_alarms_hold_for_an_average_of_unlike_members(params):
    aim, new = OperatingPoint(false_alarms=0.02), rows((20_000, 100), 99, 60)
    models = (fitted(aim, *rows((6000, 200), seed, 60), Noisy(), **params) for seed in range(3))
    found = np.mean([rates(model, *new)["false_alarms"] for model in models])
    assert found == pytest.approx(0.02, abs=0.005)


def test_several_classes_stand_against_the_commonest_or_a_named_one():
    X, y = rows((4000, 3000, 300), 0)
    new, names = rows((8000, 6000, 600), 1), np.array(["a", "b", "c"])
    for negative, place in [(None, 0), ("b", 1)]:
        model = fitted(OperatingPoint(false_alarms=0.05, negative=negative), X, names[y])
        found = rates(model, new[0], names[new[1]], names[place])
        assert found["false_alarms"] == pytest.approx(0.05, abs=0.015)
        assert set(model.predict(new[0])) == {"a", "b", "c"}


def test_the_aim_changes_without_a_fit_and_survives_a_pickle():
    X, y = rows((2000, 200), 0)
    moved = pickle.loads(pickle.dumps(fitted(OperatingPoint(false_alarms=0.02), X, y)))
    moved.set_operating_point(aim := OperatingPoint(recall=0.95))
    np.testing.assert_array_equal(moved.predict(X), fitted(aim, X, y).predict(X))
    assert moved.scoring == aim
    assert "recall       95.5% (91.6% to 97.9%)" in str(moved.operating_point_)
    with pytest.raises(ValueError, match="new fit"):
        moved.set_operating_point(OperatingPoint(recall=0.9, negative=1))
    assert not hasattr(moved.set_params(scoring="f1").fit(X, y), "operating_point_")
    with pytest.raises(ValueError, match="Fit with an OperatingPoint"):
        moved.set_operating_point(aim)


@pytest.mark.parametrize(
    ("aim", "message", "name", "value"),
    [
        ({"false_alarms": 0.001}, "100 negative.*needs 999 negative", "false_alarms", 0),
        ({"recall": 0.99}, "20 positive.*needs 99 positive", "recall", 1),
        ({"precision": 0.99}, "cannot be shown", "precision", 1),
    ],
)
def test_an_aim_that_too_few_rows_cannot_show_is_named(aim, message, name, value):
    with pytest.warns(UserWarning, match=message):
        model = fitted(OperatingPoint(**aim), *rows((400, 20), 0))
    assert getattr(model.operating_point_, name).value == value
    assert model.operating_point_.fault in str(model.operating_point_)


def test_an_aim_out_of_reach_is_named_and_ties_are_never_split():
    X, y = rows((2000, 200), 0)
    X[:, 1] *= y == 0  # the rare rows hide among the commonest values
    with pytest.warns(UserWarning, match="cannot be reached. The best is"):
        fitted(OperatingPoint(precision=0.9), X[:, 1:], y)
    model = fitted(OperatingPoint(false_alarms=0.3), X[:, :1] > 0, y, DecisionTreeClassifier())
    assert not model.predict(X[:, :1] > 0).any()  # the only other choice flags half


def test_weights_count_in_the_rates():
    X, y = rows((6000, 600), 0)
    weights = np.where(X[:, 0] > 1, 5, 1)
    model = fitted(OperatingPoint(false_alarms=0.1), X, y, sample_weight=weights)
    found = np.average(model.predict(X[y == 0]), weights=weights[y == 0])
    assert found == pytest.approx(0.1, abs=0.03)


class Remembering(LogisticRegression):
    def fit(self, X, y):
        self.rows_ = X[:, -1]
        return super().fit(X[:, :-1], y)

    def predict_proba(self, X):
        return super().predict_proba(X[:, :-1])


def unseen_rows(**params):
    X, y = rows((720, 80), 0)
    model = fitted(
        OperatingPoint(false_alarms=0.1), np.c_[X, np.arange(800)], y, Remembering(), **params
    )
    return np.setdiff1d(np.arange(800), np.concatenate([own.rows_ for own in model.estimators_])), y


def test_only_common_rows_whole_groups_or_the_latest_rows_are_set_aside():
    unseen, y = unseen_rows()
    assert (len(unseen), y[unseen].sum()) == (180, 0)
    for size in (2, 40):
        counts = np.bincount(unseen_rows(groups=np.arange(800) // size)[0] // size)
        assert set(counts) == {0, size}
    assert unseen_rows(cv=TimeSeriesSplit(3))[0].tolist() == list(range(600, 800))


@pytest.mark.parametrize(
    "aim", [{}, {"recall": 0.9, "flagged": 0.1}, {"recall": 95}, {"flagged": "1%"}]
)
def test_a_bad_aim_is_refused(aim):
    with pytest.raises(ValueError, match=r"exactly one|share from 0 to 1"):
        OperatingPoint(**aim)


def test_as_a_scorer_it_meets_the_aim_on_the_test_rows():
    X, y = np.arange(10.0)[:, None], np.array([0, 0, 0, 0, 1, 0, 1, 0, 1, 1])
    model = LogisticRegression().fit(X, y)
    aims = {"false_alarms": 0.2}, {"recall": 1.0}, {"precision": 0.9}, {"flagged": 0.1}
    assert [OperatingPoint(**aim)(model, X, y) for aim in aims] == pytest.approx(
        [0.75, 4 / 6, 0.5, 0.25]
    )


def test_the_plot_marks_the_model_on_its_curve():
    plt = pytest.importorskip("matplotlib.pyplot")
    model = fitted(OperatingPoint(precision=0.7), *rows((2000, 200), 0))
    ax, reached = plot_operating_point(model), model.operating_point_
    point = [reached.precision.value, reached.recall.value]
    assert ax.containers[0][0].get_xydata().tolist() == [point]
    assert point in ax.lines[0].get_xydata().tolist()
    plt.close("all")
