"""A fitted sampler holds distributions, and samples no real row. All people here are simulated."""

import pickle
import struct
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from imbgan import (
    AnchoredGANSampler,
    ConvBackbone,
    GANSampler,
    HexaGANImputer,
    MFCGANSampler,
    MultilabelSampler,
    SampleRecorder,
    quality_report,
)

from support import images, labels, pl, quick

pytestmark = pytest.mark.filterwarnings("ignore:sample gives none")


def payments(n_customers):
    rng, y = np.random.default_rng(0), labels(1100, 100)
    who = rng.permutation(len(y)) % n_customers
    columns = {
        "email": np.array([f"user{i}@example.org" for i in range(n_customers)])[who],
        "card": rng.integers(4 * 10**15, 5 * 10**15, n_customers)[who],
        "home": rng.uniform(50, 51, n_customers)[who],
        "note": np.where(rng.random(len(y)) < 0.01, [f"call {i}@example.org" for i in who], "none"),
        "amount": rng.lognormal(3, 1, len(y)).round(2),
    }
    return pd.DataFrame(columns), y


def leaks(content, X):
    forms = [("<q", X.card), ("<d", X.card), ("<d", X.home), (">d", X.home)]
    needles = [struct.pack(form, value) for form, column in forms for value in set(column)]
    return b"@example.org" in content or any(needle in content for needle in needles)


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
def test_no_sampler_keeps_or_gives_out_a_customer(make_each, tmp_path):
    X, y = payments(60)
    sampler = make_each(memory=tmp_path, callbacks=[SampleRecorder()], real_fraction=0)
    added = sampler.fit_resample(X, y)[0][len(y) :]
    assert len(added.merge(X[["email", "card", "home"]].drop_duplicates())) == len(added)
    sampler.save(tmp_path / "sampler.pt")
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(leaks(content, X) for content in [pickle.dumps(sampler), *files])
    new = GANSampler.load(tmp_path / "sampler.pt").sample(200)[0]
    assert not any(new[name].isin(X[name]).any() for name in ("email", "card", "home"))
    assert (new.note == "none").all()


@pytest.mark.parametrize("n_customers", [60, 240, 1200])
def test_nor_do_the_other_estimators(n_customers):
    X, y = payments(n_customers)
    assert leaks(pickle.dumps(X[["card"]]), X)
    attributes = np.c_[y, np.arange(len(y)) % 2]
    for fitted in (
        quick(HexaGANImputer).fit(X),
        MultilabelSampler(quick(AnchoredGANSampler)).fit(X, attributes),
    ):
        assert not leaks(pickle.dumps(fitted), X)


def test_a_dozen_customers_keep_their_addresses_and_cards(make):
    X, y = payments(12)
    new = make().fit(X, y).sample(200)[0]
    assert (new.email.isna().all(), new.card.isin(X.card).any()) == (True, False)


def test_a_frequent_customers_card_is_no_spike(make):
    X, y = payments(240)
    X.loc[:150, "card"] = X.card[0]
    assert X.card[0] not in set(make().fit(X, y).sample(500)[0].card)


def test_a_rule_does_not_name_a_value_that_is_not_kept(make):
    X, y = payments(240)
    X.loc[y == 1, "email"] = "thief@example.org"
    sampler = make().fit(X, y)
    assert "'email' is one value in class 1" in sampler.rules_
    assert not leaks(pickle.dumps(sampler), X)


def test_a_withheld_category_is_named_and_can_be_declared(make):
    X, y = payments(60)
    with pytest.warns(UserWarning, match=r"real values of \['email'\]"):
        assert make().fit(X, y).sample(5)[0].email.isna().all()
    assert make(categorical_features=["email"]).fit(X, y).sample(5)[0].email.isin(X.email).all()


@pytest.mark.parametrize("decimals", [1, 2, 3, 12])
def test_looking_up_cells_does_not_show_who_was_in_training(decimals):
    y, aucs = labels(300, 40), []
    for seed in range(4):
        X, outsiders = np.random.default_rng(seed).normal(size=(2, len(y), 6)).round(decimals)
        new = quick(MFCGANSampler, n_steps=0).fit(X, y).sample({1: 120})[0]
        hits = sum(map(np.isin, np.r_[outsiders[:200], X[y == 1]].T, new.T))
        aucs.append(roc_auc_score(np.arange(240) >= 200, hits))
    assert np.mean(aucs) < 0.6


def survey(n_rows, n_columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice(list("abcd"), (n_rows, n_columns), p=[0.55, 0.25, 0.15, 0.05]))
    return X, labels(n_rows * 4 // 5, n_rows // 5)


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
def test_only_common_rows_come_out_again(make_each):
    X, y = survey(1000, 5)
    counts = X.value_counts().rename("n").reset_index()
    found = make_each().fit(X, y).sample(400)[0].merge(counts, how="left").n
    assert found.min() >= 5
    assert found.notna().mean() > 0.3


def test_no_common_row_is_mistaken_for_a_rare_one():
    """Rare rows are known by short hashes, which some other rows match by chance."""
    cells = pd.MultiIndex.from_product([list("abcde")] * 3).to_frame(index=False)
    X = pd.concat([cells[:25], *[cells[25:]] * 12], ignore_index=True)
    y = (np.arange(len(X)) >= 625).astype(int)
    new = quick(MFCGANSampler, n_steps=0, rules=None).fit(X, y).sample(3000)[0]
    assert set(map(tuple, new.to_numpy())) == set(map(tuple, cells[25:].to_numpy()))


def test_a_class_that_has_only_real_rows_is_named(make):
    X = pd.MultiIndex.from_product([list("abcd")] * 3).to_frame(index=False)
    sampler = make(n_steps=0)
    assert len(sampler.fit_resample(X, labels(48, 16))[0]) == 96
    with pytest.raises(ValueError, match=r"Cannot draw class 1: .* repeat a real row"):
        sampler.sample({1: 5})


@pytest.mark.filterwarnings("ignore::imbgan.SmallClassWarning")
def test_an_image_is_never_sampled_as_it_is(make):
    sampler = make(n_steps=0, backbone=ConvBackbone(output_moves=0)).fit(*images(counts=(20, 1)))
    with pytest.raises(ValueError, match="repeat a real row"):
        sampler.sample({1: 1})


def columns():
    rng = np.random.default_rng(0)
    stamps = pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(6 * 10**7, size=300), "s")
    amounts = rng.lognormal(6, 1.5, 300).round(2)
    return {
        "cents": amounts,
        "float32": amounts.astype("float32"),
        "tiny": amounts * 1e-30,
        "close together": 2**60 + rng.integers(10**6, size=300),
        "far apart": np.uint64(2**63) + rng.integers(2**62, size=300).astype("uint64"),
        "decimal": [Decimal(f"{amount:.2f}") for amount in amounts],
        "zoned": stamps.tz_localize("UTC").tz_convert("Europe/Paris"),
        "arrow stamp": pd.array(stamps, pd.ArrowDtype(pa.timestamp("us"))),
        "datetime objects": pd.Series(stamps.to_pydatetime(), dtype=object),
        "time": stamps.time,
        "duration": stamps - stamps.min(),
    }


@pytest.mark.parametrize("is_polars", [False, True])
@pytest.mark.parametrize("name", columns())
def test_new_values_have_the_columns_type_range_and_middle(name, is_polars, tmp_path):
    X = pd.DataFrame({"c": columns()[name], "x": np.random.default_rng(1).normal(size=300)})
    X = pl.from_pandas(X) if is_polars else X
    quick(MFCGANSampler, n_steps=0).fit(X, labels(150, 150)).save(tmp_path / "sampler.pt")
    found = GANSampler.load(tmp_path / "sampler.pt").sample(150)[0]["c"]
    real, new = sorted(X["c"]), sorted(found)
    assert (found.dtype, type(new[0])) == (X["c"].dtype, type(real[0]))
    assert real[0] <= new[0] <= new[-1] <= real[-1]
    assert real[120] < new[150] < real[180]
    assert len(set(new) & set(real)) < 0.1 * len(new)


def test_new_values_come_in_the_columns_units_and_keep_its_spikes(make):
    rng, y = np.random.default_rng(0), labels(500, 100)
    X = pd.DataFrame(
        {
            "paid": np.where(rng.random(600) < 0.3, 0, rng.lognormal(5, 1, 600).round(2)),
            "salary": 100 * rng.integers(200, 2000, 600),
            "day": rng.choice(pd.date_range("2021", periods=700, tz="America/New_York"), 600),
            "month": rng.choice(pd.date_range("2010", periods=90, freq="MS"), 600),
            "coded": np.resize(
                pd.date_range("2021", periods=300).strftime("%Y%m%d").astype(int), 600
            ),
            "ssn": ["", *(f"{number:09d}" for number in rng.integers(10**9, size=599))],
        }
    )
    new = make(n_steps=0).fit(X, y).sample({0: 500})[0]
    assert (new.paid == 0).mean() == pytest.approx((X.paid[y == 0] == 0).mean(), abs=0.03)
    assert ((new.paid == new.paid.round(2)) & (new.salary % 100 == 0)).all()
    assert ((new.day.dt.hour == 0) & (new.month.dt.day == 1)).all()
    assert new.coded.isin(X.coded).all()
    assert new.ssn.str.fullmatch(r"\d{9}|").all()


@pytest.mark.parametrize("is_multilabel", [False, True])
def test_the_report_says_whether_training_rows_can_be_told_from_held_out_ones(is_multilabel):
    rng, y = np.random.default_rng(0), labels(150, 150)
    X, held, fresh = rng.normal(size=(3, 300, 6))
    y = np.c_[y, np.arange(300) % 2] if is_multilabel else y
    honest, near, reshuffled = (
        quality_report(X, y, new, y, held_out=(held, y))[1]
        for new in (fresh, X + 0.2 * fresh, rng.permuted(X, axis=0))
    )
    assert (honest["membership"] < 0.6, honest["flags"]) == (True, ())
    for leaky in (near, reshuffled):
        assert leaky["membership"] > 0.9
        assert "reveals training rows" in leaky["flags"]
    assert "membership" not in quality_report(X, y, fresh, y)[1]
