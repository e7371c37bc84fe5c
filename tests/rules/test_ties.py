"""Sums, products and other rules are worked out, also where a few dirty rows break them."""

import numpy as np
import pandas as pd
import pytest

from imbgan import AnchoredGANSampler, MFCGANSampler, quality_report

from support import labels, quick

Y, RNG = labels(900, 100), np.random.default_rng(0)
PRICE, COUNT = RNG.uniform(1, 99, 1000).round(2), RNG.integers(1, 20, 1000)
A, B = RNG.lognormal(5, 1, (2, 1000)).round(2)
HEIGHT, WEIGHT = RNG.normal(170, 10, 1000).round(), RNG.normal(75, 12, 1000).round(1)
START = pd.Timestamp("2020") + pd.to_timedelta(RNG.integers(9 * 10**7, size=1000), "s")
STAY = pd.to_timedelta(RNG.integers(60, 90_000, 1000), "s")
DAY = START.normalize()[RNG.integers(150, size=1000)]
NET, TOWN = (PRICE * COUNT).round(2), RNG.integers(30, size=1000)


def near(found, wanted, decimals):
    return abs(found - wanted) < 0.51 * 10.0**-decimals


def dollars(column):
    return column.str.replace("[$,]", "", regex=True).astype(float)


# The columns, and the rule. Dirt goes into "t".
CASES = {
    "product": ({"t": NET, "p": PRICE, "n": COUNT}, lambda f: near(f.t, f.p * f.n, 2)),
    "mostly zero": (
        {"p": PRICE, "n": COUNT * (TOWN < 9), "t": NET * (TOWN < 9)},
        lambda f: near(f.t, f.p * f.n, 2),
    ),
    "ratio": ({"a": A, "b": B, "t": A / B}, lambda f: near(f.t, f.a / f.b, 9)),
    "square": (
        {"h": HEIGHT, "w": WEIGHT, "t": (1e4 * WEIGHT / HEIGHT**2).round(1)},
        lambda f: near(f.t, 1e4 * f.w / f.h**2, 1),
    ),
    "invoice": (
        {"p": PRICE, "n": COUNT, "net": NET, "tax": (NET / 5).round(2), "t": (1.2 * NET).round(2)},
        lambda f: (
            near(f.net, f.p * f.n, 2) & near(f.tax, f.net / 5, 2) & near(f.t, f.net + f.tax, 2)
        ),
    ),
    "money as text": (
        pd.DataFrame({"a": A, "b": B, "t": A + B}).map("${:,.2f}".format),
        lambda f: near(dollars(f.t), dollars(f.a) + dollars(f.b), 2),
    ),
    "dates": ({"s": START, "e": START + STAY, "t": STAY}, lambda f: f.s + f.t == f.e),
    "order": ({"s": START, "t": START + STAY}, lambda f: f.s <= f.t),
    "weekday": ({"d": DAY, "t": DAY.day_name()}, lambda f: f.d.dt.day_name() == f.t),
    "town": (
        {"g": TOWN.astype(str).astype(object) + "x", "t": TOWN % 4},
        lambda f: f.g.str[:-1].astype(int) % 4 == f.t,
    ),
    "one-hot": (
        pd.get_dummies(np.array(list("stuv"))[TOWN % 4], dtype=int),
        lambda f: f[list("stuv")].sum(axis=1) == 1,
    ),
}


def frame(case):
    return pd.DataFrame(CASES[case][0]).assign(x=np.random.default_rng(1).normal(size=1000))


@pytest.mark.parametrize("n_dirty", [0, 15])
@pytest.mark.parametrize("case", CASES)
def test_every_new_row_keeps_the_rule_and_none_is_real(case, n_dirty):
    X, holds = frame(case), CASES[case][1]
    X.loc[: n_dirty - 1, "t"] = X.t.to_numpy()[500 : 500 + n_dirty]
    sampler = quick(MFCGANSampler, n_steps=0, real_fraction=0)
    added, new = sampler.fit_resample(X, Y)[0][1000:], sampler.sample({1: 300})[0]
    assert (holds(added).all(), holds(new).all()) == (True, True)
    assert new.dtypes.equals(X.dtypes)
    assert len(new.merge(X)) == 0


def test_a_ratio_keeps_its_own_narrow_distribution():
    share = np.random.default_rng(0).normal(0.5, 0.02, 1000)
    X = pd.DataFrame({"whole": A, "part": (A * share).round(2)}).eval("share = part / whole")
    new = quick(MFCGANSampler, n_steps=0).fit(X, Y).sample({1: 500})[0]
    assert np.allclose(new.share, new.part / new.whole)
    assert new.share.std() == pytest.approx(0.02, rel=0.3)


def test_a_class_that_breaks_a_sum_is_not_made_to_keep_it():
    y = labels(980, 20)
    X = pd.DataFrame({"a": A, "b": B, "t": (A + B + 300 * y).round(2)})
    new, y_new = quick(MFCGANSampler, n_steps=0).fit(X, y).sample(200)
    holds = near(new.t, new.a + new.b, 2)
    assert (holds[y_new == 0].all(), holds[y_new == 1].any()) == (True, False)


def test_a_sum_of_a_hundred_columns():
    parts = np.random.default_rng(0).integers(0, 50, (1000, 100))
    new = quick(MFCGANSampler, n_steps=0).fit(np.c_[parts, parts.sum(1)], Y).sample(50)[0]
    assert (new[:, :-1].sum(1) == new[:, -1]).all()


@pytest.mark.parametrize(
    ("dates", "parts"),
    [
        (DAY, ["year", "quarter", "month", "day_of_week"]),
        (START, ["year", "month", "day", "day_of_week", "hour"]),
        (START.tz_localize("UTC").tz_convert("America/Denver"), ["month", "day", "hour"]),
    ],
    ids=["repeated", "distinct", "zoned"],
)
def test_the_parts_of_a_date_follow_the_date(dates, parts):
    X = pd.DataFrame({"date": dates, "x": A} | {part: getattr(dates, part) for part in parts})
    new = quick(MFCGANSampler, n_steps=0).fit(X, Y).sample(300)[0]
    assert [part for part in parts if (getattr(new.date.dt, part) != new[part]).any()] == []


def test_a_rule_that_needs_real_values_is_listed_as_such():
    card = np.random.default_rng(0).integers(10**15, 10**16, 100)[TOWN * 3 + COUNT % 3]
    X = pd.DataFrame({"card": card, "age": card % 47, "x": A})
    assert "'card' fixes 'age' (not in sample)" in quick(MFCGANSampler, n_steps=0).fit(X, Y).rules_


def test_variants_keep_found_rules_and_the_users_own():
    X = frame("product")
    sampler = quick(AnchoredGANSampler, rules=lambda rows: rows.x > -1).fit(X, Y)
    new = sampler.vary(rows := X[X.x > -1][:40], n_variants=5)
    assert (CASES["product"][1](new) & (new.x > -1)).all()
    assert len(new.merge(rows)) == 0


def test_the_report_does_not_blame_new_rows_for_the_real_ones_dirt():
    X = frame("product")
    X.loc[::45, "t"] += 1
    report = quality_report(X[::2], Y[::2], X[1::2], Y[1::2])
    assert not any("breaks" in flag for row in report.values() for flag in row["flags"])
