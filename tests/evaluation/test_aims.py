"""compare_samplers under operating points, costs and weights."""

import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from imbgan import OperatingPoint, compare_samplers, per_class_report

from support import table

X, y = table((240, 60))
X = X - 2.2 * y[:, None]
TRAIN, TEST = np.arange(0, 300, 2), np.arange(1, 300, 2)


def compared(samplers, **options):
    options = {"cv": [(TRAIN, TEST)], "baselines": False} | options
    return compare_samplers(samplers, LogisticRegression(), X, y, **options)


def test_weights_reach_the_fit_and_every_score():
    weights = np.random.default_rng(0).integers(0, 5, 300)
    found = compared({"plain": None}, sample_weight=weights, scoring="roc_auc")["plain"]
    model = LogisticRegression().fit(X[TRAIN], y[TRAIN], weights[TRAIN])
    said, risks = model.predict(X[TEST]), model.predict_proba(X[TEST])[:, 1]
    for name, score, given in [
        ("balanced_accuracy", metrics.balanced_accuracy_score, said),
        ("f1", metrics.f1_score, said),
        ("average_precision", metrics.average_precision_score, risks),
        ("brier", metrics.brier_score_loss, risks),
        ("roc_auc", metrics.roc_auc_score, risks),
    ]:
        assert found[name] == pytest.approx(
            score(y[TEST], given, sample_weight=weights[TEST]), 1e-4
        )
    assert found["false_alarms"] == pytest.approx(
        np.average(said, weights=weights[TEST] * (y[TEST] == 0))
    )


def test_added_rows_carry_their_weights_and_an_estimator_must_take_them():
    weights = np.where(y, 1e-6, 1)
    assert compared({"copies": RandomOverSampler()}, sample_weight=weights)["copies"]["g_mean"] == 0
    with pytest.raises(ValueError, match="takes no sample_weight"):
        compare_samplers({}, KNeighborsClassifier(), X, y, sample_weight=weights)


def test_the_verdict_goes_by_the_least_cost():
    found = compared({}, scoring={(1, 0): 20, (0, 1): 1}, baselines=True)
    said = LogisticRegression().fit(X[TRAIN], y[TRAIN]).predict(X[TEST])
    assert found["none"]["cost"] == pytest.approx(np.mean((said != y[TEST]) * (1 + 19 * y[TEST])))
    assert (
        found.best_remedy == min(found, key=lambda name: found[name]["cost"]) == "tuned threshold"
    )


def test_the_verdict_goes_by_the_recall_at_an_operating_point():
    found = compared({}, scoring=OperatingPoint(false_alarms=0.1), baselines=True)
    risks = LogisticRegression().fit(X[TRAIN], y[TRAIN]).decision_function(X[TEST])
    alarms, recalls, _ = metrics.roc_curve(y[TEST], risks, drop_intermediate=False)
    assert found.metric == "recall_at_false_alarms_0.1"
    assert found["none"][found.metric] == pytest.approx(recalls[alarms <= 0.1].max())


def test_a_report_prints_the_share_of_the_common_class_that_is_flagged():
    report = per_class_report(["ok"] * 8 + ["a", "b"], ["ok"] * 6 + ["a", "b", "a", "a"])
    assert str(report).endswith(
        "25.0% of the commonest class, 'ok', is flagged as another (2 of 8)."
    )
