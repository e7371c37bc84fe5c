"""quality_report on planted faults."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

from imbgan import MFCGANSampler, quality_report

from support import mixed_frame, quick, table


def numbers():
    return table((800, 240), 5)


def frames():
    X, y = table((800, 240), 4)
    words = np.random.default_rng(0).choice(list("abc"), len(y))
    return pd.DataFrame(X).mask(X > 5).assign(word=words, id=[f"#{i}" for i in range(len(y))]), y


def digits():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    return X[order].reshape(-1, 8, 8), y[order]


def pick(X, rows):
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


@pytest.fixture(params=[numbers, frames, digits])
def judge(request):
    """Report on rows chosen from the training or the held-out half, offered as class 1."""
    X, y = request.param()
    is_training = np.arange(len(y)) % 2 == 0

    def report(label, from_training=False, choose=lambda rows: rows):
        rows = choose(np.flatnonzero((y == label) & (is_training == from_training)))
        real = pick(X, is_training), y[is_training]
        return quality_report(*real, pick(X, rows), np.ones(len(rows), int))[1]

    return report


def test_fresh_real_rows_are_ideal(judge):
    scores = judge(1)
    assert scores["flags"] == ()
    assert min(scores["fidelity"], scores["coverage"]) > 0.85
    assert scores["detection"] == pytest.approx(0.5, abs=0.15)
    assert scores["memorisation"] < 0.1
    for name in ("diversity", "label_match", "distance_ratio"):
        assert scores[name] == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("n_modes", [1, 4])
def test_collapse_is_flagged(judge, n_modes):
    scores = judge(1, choose=lambda rows: np.tile(rows[:n_modes], 100))
    assert "collapsed" in scores["flags"]
    assert scores["coverage"] < 0.5


def test_copying_is_flagged(judge):
    scores = judge(1, True, lambda rows: np.random.default_rng(0).choice(rows, 300))
    assert scores["flags"] == ("copying",)
    assert scores["distance_ratio"] == pytest.approx(0, abs=1e-3)


def test_wrong_labels_are_flagged(judge):
    scores = judge(0)
    assert "mislabelled" in scores["flags"]
    assert scores["detection"] > 0.95


def test_copies_with_a_little_noise_are_still_copies():
    X, y = numbers()
    jittered = X[y == 1] + np.random.default_rng(0).normal(0, 0.03, (240, 5))
    assert quality_report(X, y, jittered, y[y == 1])[1]["flags"] == ("copying",)


def test_a_discrete_table_repeats_rows_without_copying():
    X, y = numbers()
    X = (X[:, :2] > 3).astype(int)
    assert quality_report(X[::2], y[::2], X[1::2], y[1::2])[1]["flags"] == ()


def test_a_samplers_own_output_can_be_reported():
    X, y = mixed_frame()
    sampler = quick(MFCGANSampler, categorical_features=["unsigned"])  # nine codes of 19 digits
    report = quality_report(X, y, *sampler.fit(X, y).sample({0: 2, 1: 100}))
    assert (report[0]["flags"], report[1]["flags"]) == (("too few rows",), ())
    assert "too few rows" in str(report)


def test_mismatched_rows_are_named():
    X, y = numbers()
    with pytest.raises(ValueError, match="must be like the real ones"):
        quality_report(X, y, X[:, :2], y)
    with pytest.raises(ValueError, match="not one of the classes"):
        quality_report(X, y, X, y + 5)


def test_a_third_of_the_rows_from_another_class_is_flagged():
    X, y = numbers()
    mixed = np.r_[X[1::2][y[1::2] == 1][:100], X[1::2][y[1::2] == 0][:50]]
    scores = quality_report(X[::2], y[::2], mixed, np.ones(150, int))[1]
    assert "mislabelled" in scores["flags"]
    assert scores["foreign"] == pytest.approx(1 / 3, abs=0.05)


def test_rows_that_boosted_trees_can_pick_out_are_flagged():
    X, y = numbers()
    whole = X.round()
    smeared = whole[1::2] + np.random.default_rng(0).normal(0, 0.2, whole[1::2].shape) * [
        1,
        0,
        0,
        0,
        0,
    ]
    whole[:, 1:] = X[:, 1:]
    smeared[:, 1:] = X[1::2, 1:]
    assert quality_report(whole[::2], y[::2], smeared, y[1::2])[0]["flags"] == ("detectable",)
