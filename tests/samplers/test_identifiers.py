"""No fitted estimator keeps an identifier or free text."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from imblearn.over_sampling import SMOTE

from imbgan import (
    AnchoredGANSampler,
    FlatSampler,
    GANSampler,
    HexaGANClassifier,
    HexaGANImputer,
    MFCGANSampler,
)

from support import labels, pl, quick

Y = labels(150, 50)
IDS = [f"secret-customer-number-{i}" for i in range(len(Y))]
AMOUNTS = np.random.default_rng(0).normal(size=len(Y))
HOLDERS = {
    "text": lambda: pd.DataFrame({"who": IDS, "x": AMOUNTS}),
    "object": lambda: pd.DataFrame({"who": pd.Series(IDS, dtype=object), "x": AMOUNTS}),
    "category": lambda: pd.DataFrame({"who": pd.Categorical(IDS), "x": AMOUNTS}),
    "arrow dictionary": lambda: pa.table({"who": pa.array(IDS).dictionary_encode(), "x": AMOUNTS}),
    "polars": lambda: pl.DataFrame({"who": IDS, "x": AMOUNTS}),
    "enum": lambda: pl.DataFrame({"who": pl.Series(IDS, dtype=pl.Enum(IDS)), "x": AMOUNTS}),
    "lists": lambda: [list(row) for row in zip(IDS, AMOUNTS.tolist(), strict=True)],
}


def first_column(rows):
    if isinstance(rows, list):
        return [row[0] for row in rows]
    return rows["who"].to_pylist() if isinstance(rows, pa.Table) else list(rows["who"])


@pytest.mark.parametrize("holder", HOLDERS.values(), ids=HOLDERS)
def test_they_come_from_the_rows_in_hand_and_are_not_kept(holder, tmp_path):
    sampler = quick(MFCGANSampler, memory=tmp_path, real_fraction=0)
    found = first_column(sampler.fit_resample(holder(), Y)[0])
    assert found[: len(Y)] == IDS
    assert set(found[len(Y) :]) <= set(np.array(IDS)[Y == 1])
    assert len(set(found[len(Y) :])) > 30
    sampler.save(tmp_path / "sampler.pt")
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    assert not any(b"secret" in content for content in [pickle.dumps(sampler), *files])
    assert pd.isna(first_column(GANSampler.load(tmp_path / "sampler.pt").sample(3)[0])).all()


@pytest.mark.parametrize(
    "estimator",
    [*map(quick, [AnchoredGANSampler, HexaGANImputer, HexaGANClassifier]), FlatSampler(SMOTE())],
    ids=lambda estimator: type(estimator).__name__,
)
def test_no_other_estimator_keeps_them(estimator):
    assert b"secret" not in pickle.dumps(estimator.fit(HOLDERS["category"](), Y))


@pytest.mark.parametrize("filler", [None, "", "none"])
def test_a_few_notes_among_fillers_are_free_text(filler):
    notes = [note if i % 5 == 0 else filler for i, note in enumerate(IDS)]
    sampler = quick(MFCGANSampler).fit(pd.DataFrame({"note": notes, "x": AMOUNTS}), Y)
    assert b"secret" not in pickle.dumps(sampler)


@pytest.mark.parametrize(
    ("name", "dtype", "declared"),
    [("customerID", "int64", "auto"), ("patient_id", "uint8", "auto"), ("badge", "int32", [0])],
)
def test_integers_get_values_that_no_real_row_has(name, dtype, declared):
    X = pd.DataFrame({name: np.arange(len(Y)).astype(dtype), "x": AMOUNTS})
    sampler = quick(MFCGANSampler, categorical_features=declared)
    assert sampler.fit_resample(X, Y)[0][name][len(Y) :].isin(X[name][Y == 1]).all()
    new = sampler.sample(20)[0][name]
    assert (new.dtype, new.nunique()) == (dtype, 40)
    assert not new.isin(X[name]).any()


def test_fixed_width_text_gets_plainly_new_values():
    X = np.c_[np.arange(len(Y)).astype("U3"), np.array(["a", "b"])[Y]]
    assert quick(MFCGANSampler).fit(X, Y).sample(1)[0][:, 0].tolist() == ["new-1", "new-2"]


def test_distinct_amounts_and_dates_are_not_identifiers():
    paid = np.random.default_rng(0).permutation(len(Y))
    X = pd.DataFrame({"paid": paid, "at": pd.date_range("2024", periods=len(Y))})
    new = quick(MFCGANSampler).fit(X, Y).sample(20)[0]
    assert all(new[name].isin(X[name]).all() for name in X)
