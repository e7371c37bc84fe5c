"""Rules between columns are found from the data, and every added row keeps them."""

import functools

import numpy as np
import pandas as pd
import pytest

from imbgan import GANSampler, MFCGANSampler, quality_report

from support import labels, pl, quick, table


@functools.cache
def claims():
    y = labels(900, 150)
    rng, n = np.random.default_rng(0), len(y)
    start = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=n), "D")
    days, town, status = rng.poisson(8, n), rng.integers(150, size=n), rng.choice(list("abc"), n)
    parts, labour = rng.lognormal(5, 0.8, (2, n)).round(2)
    income = rng.lognormal(3, 1, n)
    columns = {
        "start": start,
        "end": (start + pd.to_timedelta(days, "D")).date,
        "town": [f"t{t}" for t in town],
        "land": [f"l{t % 5}" for t in town],
        "parts": parts,
        "labour": labour,
        "total": (parts + labour).round(2),
        "tax": (0.2 * labour).round(2),
        "status": status,
        "fee": np.where(status == "a", np.nan, rng.gamma(2, 20, n)),
        "refund": np.where(status == "b", rng.gamma(2, 20, n), 0),
        "route": np.where(status == "c", rng.choice(list("xy"), n), rng.choice(list("xyz"), n)),
        "months": np.where(y, 12, rng.integers(1, 60, n)),
        "income": income,
        "band": np.array(["low", "middle", "high"])[np.digitize(income, [10, 40])],
    }
    plans = pd.get_dummies(rng.integers(6, size=n), prefix="plan")
    return pd.DataFrame(columns).join(plans), y


def breaches(new, real):
    kept = {
        "order": new.start <= pd.to_datetime(new.end),
        "town": new.land == new.town.map(dict(zip(real.town, real.land, strict=True))),
        "sum": (new.parts + new.labour - new.total).abs() < 1e-9,
        "share": (0.2 * new.labour - new.tax).abs() < 0.0051,
        "gap": new.fee.isna() == (new.status == "a"),
        "spike": (new.refund > 0) == (new.status == "b"),
        "pair": (new.status != "c") | (new.route != "z"),
        "constant": new.months == 12,
        "band": (new.band == "low") == (new.income < 10),
        "one-hot": new.filter(like="plan_").sum(axis=1) == 1,
    }
    return [name for name, marks in kept.items() if not marks.all()]


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
def test_every_row_keeps_them_without_being_a_copy(make_each, tmp_path):
    X, y = claims()
    sampler = make_each(real_fraction=0, categorical_features=["town"])
    added = sampler.fit_resample(X, y)[0][len(y) :]
    sampler.save(tmp_path / "sampler.pt")
    for new in (added, GANSampler.load(tmp_path / "sampler.pt").sample({1: 500})[0]):
        assert breaches(new, X) == []
        assert new.dtypes.equals(X.dtypes)
        assert len(new.merge(X)) < 0.05 * len(new)


def test_they_are_listed_readably():
    assert set(quick(MFCGANSampler, n_steps=0).fit(*claims()).rules_) >= {
        "'start' < 'end'",
        "'tax' = 0.2 * 'labour'",
        "'town' fixes 'land'",
        "'total' = 'parts' + 'labour'",
        "'status' fixes whether 'fee' is missing",
        "'status' fixes whether 'refund' is 0.0",
        "'status' is never 'c' when 'route' is 'z'",
        "'months' is 12 in class 1",
        "'income' fixes 'band'",
        "exactly one of 'plan_0', 'plan_1', 'plan_2' and 3 more is on",
    }


def test_they_can_be_turned_off(make):
    X, y = claims()
    sampler = make(rules=None)
    assert {"sum", "town", "one-hot"} <= set(breaches(sampler.fit_resample(X, y)[0][len(y) :], X))
    assert sampler.rules_ == []


@pytest.mark.parametrize("seed", range(6))
def test_chance_makes_none(make, seed):
    rng, y = np.random.default_rng(seed), labels(50 * (seed + 1), 9)
    parts = (
        rng.normal(size=(len(y), 30)),
        rng.poisson(1, (len(y), 30)),
        rng.random((len(y), 30)) < 0.1,
    )
    X = np.hstack(parts)
    assert make(n_steps=0).fit(np.tile(X, (1 + seed % 2, 1)), np.tile(y, 1 + seed % 2)).rules_ == []


@pytest.mark.parametrize(
    ("build", "holds"),
    [
        (
            lambda a, b, c: [a, b, c, 3 * a - b + c / 2 + 7],
            lambda a, b, c, d: np.isclose(3 * a - b + c / 2 + 7, d),
        ),
        (
            lambda a, b, c: [a / 8, b / 8, 100 - a / 8 - b / 8],
            lambda a, b, c: np.isclose(a + b + c, 100),
        ),
        (lambda a, b, c: [a, a + b % 9, a + b % 9 + c % 9], lambda a, b, c: (a <= b) & (b <= c)),
        (lambda a, b, c: [a, a % 7, a % 7 % 3], lambda a, b, c: (a % 7 == b) & (b % 3 == c)),
        (
            lambda a, b, c: [a % 4 == 1, a % 4 == 2, a % 4 == 3, b],
            lambda a, b, c, _: a + b + c <= 1,
        ),
        (
            lambda a, b, c: [a % 3 == 0, b % 2, a % 3 == 1, c, a % 3 == 2],
            lambda a, _, b, __, c: a + b + c == 1,
        ),
        (
            lambda a, b, c: [a, np.where(c % 5, b, np.nan), a + b],
            lambda a, b, c: np.isnan(b) | (a + b == c),
        ),
        (lambda a, b, c: [a, np.where(a < 60, np.nan, b)], lambda a, b: np.isnan(b) == (a < 60)),
    ],
    ids=["weights", "shares", "chain", "nested", "drop first", "shuffled", "gaps", "threshold"],
)
@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_other_forms(make, build, holds, dtype):
    y = labels(900, 100)
    X = np.stack(build(*np.random.default_rng(0).integers(1, 200, (3, len(y)))), 1).astype(dtype)
    sampler = make(n_steps=0, real_fraction=0)
    for new in (sampler.fit_resample(X, y)[0], sampler.sample(300)[0]):
        assert holds(*new.T).all()


@pytest.mark.parametrize("wrap", [lambda frame: frame, lambda frame: pl.from_pandas(frame)])
def test_a_count_of_days_is_worked_out_from_its_dates(make, wrap):
    X, y = claims()
    frame = X[["start"]].assign(
        end=pd.to_datetime(X.end).astype("datetime64[s]").astype("datetime64[ms]")
    )
    frame["days"] = (frame.end - frame.start).dt.days
    new = make().fit_resample(wrap(frame), y)[0]
    new = new if isinstance(new, pd.DataFrame) else new.to_pandas()
    assert ((new.end - new.start).dt.days == new.days).all()


def small(rows):
    return rows[:, 0] + rows[:, 1] < 6.5


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
def test_a_users_function_holds_for_copies_too(make_each):
    X, y = table((200, 40))
    sampler = make_each(rules=small)
    X_res, y_res = sampler.fit_resample(X, y)
    assert np.bincount(y_res).tolist() == [200, 200]
    assert not small(X).all()
    assert small(np.r_[X_res[len(y) :], sampler.sample(100)[0]]).all()
    assert sampler.rules_[-1] == "small"


def test_a_saved_sampler_asks_for_its_function_again(make, tmp_path):
    make(rules=[small]).fit(*table()).save(tmp_path / "sampler.pt")
    loaded = GANSampler.load(tmp_path / "sampler.pt")
    with pytest.raises(ValueError, match=r"set_params\(rules=function\)"):
        loaded.sample(5)
    assert small(loaded.set_params(rules=small).sample(100)[0]).all()


@pytest.mark.parametrize(
    ("rule", "message"),
    [(lambda rows: rows[:, 0] > 99, "refuses every row"), (lambda rows: True, "one bool for each")],
)
def test_a_function_that_cannot_be_kept_is_named(make, rule, message):
    with pytest.raises(ValueError, match=message):
        make(rules=rule).fit_resample(*table())


def test_the_report_names_a_broken_rule_and_is_quiet_on_held_out_rows():
    X, y = claims()
    real, new, y_new = (X[::2], y[::2]), X[1::2], y[1::2]
    assert [row["flags"] for row in quality_report(*real, new, y_new).values()] == [(), ()]
    spoiled = new.assign(total=new.total + np.where(np.arange(len(new)) % 5, 0, 1))
    scores = quality_report(*real, spoiled, y_new)[0]
    assert scores["flags"] == ("breaks 'total' = 'parts' + 'labour'",)
    assert scores["broken"] == pytest.approx(0.2, abs=0.06)
