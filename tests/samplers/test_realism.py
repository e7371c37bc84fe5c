"""A table's generated rows look real, and no column becomes the mark of a class."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import recall_score

from imbgan import AnchoredGANSampler, HexaGANImputer, MFCGANSampler, MLPBackbone, quality_report
from imbgan.encoding import ClassRows, Encoded, TableLayout
from imbgan.nn import RandomSource, initialize
from imbgan.synthesis._table_source import RefinedTrees

from support import labels, quick, table


def test_samples_have_shapes_that_no_gaussian_has(make):
    rng, y = np.random.default_rng(0), labels(600, 600)
    x, group = rng.uniform(-2, 2, len(y)), rng.integers(3, size=len(y))
    X = pd.DataFrame(
        {"x": x, "bowl": x**2 + rng.normal(0, 0.1, len(y)), "group": group.astype(str)}
    )
    X["lumps"] = np.array([0, 9, 3])[group] + rng.normal(size=len(y)) + y
    scores = quality_report(X[1::2], y[1::2], *make().fit(X[::2], y[::2]).sample(300))[1]
    assert (scores["flags"], scores["detection"] < 0.65) == ((), True)


def test_trees_are_refined_only_where_a_critic_sees_a_difference_that_the_network_mends():
    """The real rows have since moved by 1, which the trees do not know and the network does."""
    rows, layout, random = (
        torch.randn(1000, 1, generator=torch.manual_seed(0)),
        TableLayout(1, ()),
        RandomSource(0),
    )
    data = ClassRows(Encoded.from_floats(rows), np.arange(1000) % 2, 2, torch.device("cpu"))
    source = RefinedTrees.of(MLPBackbone(), layout, 2).requires_grad_(False)
    initialize(source, random)
    source.prepare(data, random)
    source.wide.network.layers[-1].bias.fill_(1.2)
    rows[1::2] += 1
    source.refine(lambda rows, label: rows[:, 0], data, random)
    means = source.sample(torch.arange(2).repeat(500), random).view(500, 2).mean(0)
    assert means.tolist() == pytest.approx([0, 1], abs=0.2)


def with_postcodes(tells):
    rng, y = np.random.default_rng(0), np.tile(labels(1400, 100), 2)
    X = pd.DataFrame(rng.normal(size=(len(y), 3)) + 0.7 * y[:, None]).add_prefix("x")
    code = np.where(tells & y, rng.integers(12, size=len(y)), rng.integers(200, size=len(y)))
    return X.assign(postcode=pd.Categorical([f"p{p}" for p in code])), y


@pytest.mark.parametrize("kind", [MFCGANSampler, AnchoredGANSampler])
def test_a_postcode_does_not_become_the_mark_of_the_rare_class(kind):
    X, y = with_postcodes(tells=False)

    def recall(rows):
        resampled = quick(kind, n_steps=0).fit_resample(rows[:1500], y[:1500])
        model = HistGradientBoostingClassifier(max_iter=40, early_stopping=False).fit(*resampled)
        return recall_score(y[1500:], model.predict(rows[1500:]))

    assert recall(X) > 0.8 * recall(X.drop(columns="postcode"))


def test_a_postcode_that_tells_the_class_stays(make):
    X, y = with_postcodes(tells=True)
    assert make().fit_resample(X, y)[0].postcode[len(y) :].isin(X.postcode[y == 1]).mean() > 0.95


def test_many_valued_cells_and_gaps_agree_with_the_rest_of_the_row(make):
    rng, y = np.random.default_rng(0), labels(2000, 400)
    shop, age = rng.integers(300, size=len(y)), rng.uniform(size=len(y))
    X = pd.DataFrame({"shop": [f"s{s}" for s in shop], "price": shop + rng.normal(0, 20, len(y))})
    X = X.assign(age=age, pension=np.where(rng.random(len(y)) < age, 1 + age, np.nan))
    sampler = make(real_fraction=0, categorical_features=["shop"])
    for new in (sampler.fit_resample(X, y)[0][len(y) :], sampler.sample({1: 1000})[0]):
        assert new.price.corr(new.shop.str[1:].astype(int)) > 0.85
        assert new.age.corr(new.pension.notna()) > 0.35


def test_rare_values_far_from_the_rest_keep_their_detail(make):
    X, y = table((1000, 60))
    X[y == 1, 0] = 1e7 + np.random.default_rng(0).normal(0, 100, 60)
    assert len(np.unique(make().fit(X, y).sample({1: 500})[0][:, 0])) > 40


DAYS = pd.Timestamp("2018-01-01") + pd.to_timedelta(
    np.random.default_rng(0).integers(0, 2000, 200), "D"
)


@pytest.mark.parametrize(
    "pattern",
    ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d.%m.%Y", "%b %d, %Y"],
)
def test_dates_held_as_text_give_the_same_rows_as_dates(make, pattern):
    y = labels(150, 50)
    X = pd.DataFrame({"opened": DAYS, "age": (DAYS.max() - DAYS).days + 9 * y}).mask(
        DAYS.day.to_numpy()[:, None] == [5, 0]
    )
    as_text = X.assign(opened=X.opened.dt.strftime(pattern))
    found, clean = (make().fit_resample(rows, y)[0] for rows in (as_text, X))
    assert found.opened.equals(clean.opened.dt.strftime(pattern))
    filled = quick(HexaGANImputer).fit_transform(as_text).opened
    assert (pd.to_datetime(filled, format=pattern) - DAYS).abs().max().days < 60


def test_an_ambiguous_day_order_is_named(make):
    days = DAYS[DAYS.day <= 12]
    X, y = pd.DataFrame({"opened": days.strftime("%d/%m/%Y")}), np.arange(len(days)) % 4 == 0
    with pytest.raises(ValueError, match=r"'opened'.*day order is ambiguous"):
        make().fit(X, y)
    assert len(make(categorical_features=["opened"]).fit_resample(X, y)[0]) > len(X)


@pytest.mark.parametrize("write", ["${:,.2f}".format, lambda x: f"{x:.2f} €".replace(".", ",")])
def test_amounts_with_units_give_the_same_rows_as_numbers(make, write):
    X, y = table((150, 50))
    frame = pd.DataFrame({"paid": (1000 * np.exp(X[:, 0])).round(2), "x": X[:, 1]})
    found, clean = (
        make().fit(rows, y).sample(50)[0]
        for rows in (frame.assign(paid=frame.paid.map(write)), frame)
    )
    assert found.paid.tolist() == clean.paid.map(write).tolist()
