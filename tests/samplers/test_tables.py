"""The contract for tables.

Each bound lies just outside what twelve seeds gave. The anchored sampler's noise widens a class.
"""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from imbgan import AnchoredGANSampler

from support import NeverTrains, labels, mixed_frame, mixed_polars_frame, pl, table


def widens(make):
    return make.args[0] is AnchoredGANSampler


def generate(make, X, y, n_rows=2000, **params):
    return make(**params).fit(X, y).sample({1: n_rows})[0]


@pytest.mark.filterwarnings("error")
def test_pandas_schema_and_values_are_kept(make_each):
    X, y = mixed_frame()
    shuffled = X.set_axis([f"row {i % 7}" for i in range(len(X))])
    X_res, _ = make_each().fit_resample(shuffled, y)
    pd.testing.assert_frame_equal(X_res.iloc[: len(X)], X, check_exact=True)
    assert X_res.index.equals(pd.RangeIndex(300))
    for name in X:
        assert set(X_res[name].dropna()) <= set(X[name].dropna()), name


def test_polars_schema_and_values_are_kept(make):
    X, y = mixed_polars_frame()
    X_res, _ = make().fit_resample(X, y)
    pl.testing.assert_frame_equal(X_res[: len(X)], X, check_exact=True)
    assert len(X_res) == 300
    for name in set(X.columns) - {"stamp", "zoned", "duration"}:  # these are date plus time
        assert set(map(repr, X_res[name].to_list())) <= set(map(repr, X[name].to_list())), name
    timed = X_res.drop_nulls("stamp")
    in_utc = timed["zoned"].dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    assert (timed["stamp"].dt.date() == timed["date"]).all()
    assert (timed["stamp"].dt.time() == timed["time"]).all()
    assert (in_utc == timed["stamp"]).all()
    assert (timed["stamp"] - timed["duration"]).n_unique() == 1


def test_pandas_and_polars_give_the_same_rows(make):
    X, y = mixed_frame()
    X = X[["float", "nullable", "bool", "text", "category", "id", "stamp", "zoned"]]
    from_pandas = pl.from_pandas(make().fit_resample(X, y)[0])
    pl.testing.assert_frame_equal(make().fit_resample(pl.from_pandas(X), y)[0], from_pandas)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("columns", [["text", "category"], ["id"], ["constant"], ["stamp"]])
def test_tables_with_no_plain_number(make_each, columns):
    X, y = mixed_frame()
    X_res, _ = make_each().fit_resample(X[columns], y)
    assert X_res.shape == (300, len(columns))
    assert X_res.dtypes.equals(X[columns].dtypes)


def test_feature_names(make):
    X, y = table()
    sampler = make().fit(pd.DataFrame(X, columns=list("abc")), y)
    assert (sampler.feature_names_in_.tolist(), sampler.n_features_in_) == (list("abc"), 3)
    odd = pd.DataFrame(X, columns=["a", 1, ("b", 2)])
    assert sampler.fit_resample(odd, y)[0].columns.equals(odd.columns)
    assert not hasattr(sampler, "feature_names_in_")


@pytest.mark.parametrize("declared", [[0], [-2], [True, False], np.array([0])])
def test_columns_are_declared_by_name_position_or_mask(make, declared):
    y = labels(40, 12)
    X = pd.DataFrame({"code": np.arange(len(y)) % 5, "x": y + 0.5})
    found, by_name, plain = (
        make(categorical_features=c).fit_resample(X, y)[0] for c in (declared, ["code"], "auto")
    )
    assert found.equals(by_name)
    assert not by_name.equals(plain)


def test_declared_codes_are_not_interpolated(make_each):
    y = labels(200, 60)
    rng = np.random.default_rng(0)
    codes = np.where(y, rng.choice([1, 5], len(y)), rng.integers(1, 6, len(y)))
    X = pd.DataFrame({"code": codes, "x": rng.normal(size=len(y))})
    new = generate(make_each, X, y, categorical_features=["code"])
    assert new["code"].dtype == X["code"].dtype
    assert new["code"].isin([1, 5]).mean() > (0.955 if widens(make_each) else 0.995)


def test_shares_of_flags_zeros_and_missing_cells_follow_the_class(make_each):
    y = labels(900, 300)
    rng = np.random.default_rng(0)

    def sometimes(common, rare):
        return rng.random(len(y)) < np.where(y, rare, common)

    X = pd.DataFrame(
        {
            "flag": sometimes(0.5, 0.1),
            "amount": rng.lognormal(3, 2.5, len(y)) * sometimes(0.1, 0.3),
            "gappy": np.where(sometimes(0.02, 0.4), np.nan, rng.normal(size=len(y))),
            "word": np.where(sometimes(0.6, 0.2), None, rng.choice(list("abc"), len(y))),
        }
    )

    def shares(rows):
        return [rows.flag.mean(), (rows.amount == 0).mean(), *rows[["gappy", "word"]].isna().mean()]

    new = generate(make_each, X, y)
    assert shares(new) == pytest.approx(shares(X[y == 1]), abs=0.055 if widens(make_each) else 0.04)
    assert new.amount.between(0, X.amount.max()).all()


def test_an_outlier_does_not_flatten_its_column(make_each):
    X, y = table((300, 100), 1)
    X[np.flatnonzero(y == 0)[0]] = 1e30
    new = generate(make_each, X, y)
    low, middle, high = np.percentile(new, [25, 50, 75])  # the real range is 1.31, about 2.83
    assert middle == pytest.approx(2.79, abs=0.22 if widens(make_each) else 0.1)
    assert high - low == pytest.approx(1.6 if widens(make_each) else 1.24, abs=0.2)


def test_stamps_a_minute_apart_stay_distinct(make):
    y = labels(90, 30)
    X = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=len(y), freq="min", unit="ns")})
    assert generate(make, X, y)["at"].dt.floor("min").nunique() > 100  # of 120


@pytest.mark.parametrize("mark", [" ", "?"])
def test_amounts_loaded_as_text_give_the_same_rows_as_numbers(make, mark):
    X, y = table((150, 50))
    frame = pd.DataFrame(X.round(2)).mask(X < -1.5)
    text = frame.to_csv(index=False, na_rep=mark)
    as_text = make().fit_resample(pd.read_csv(io.StringIO(text)), y)[0]
    clean = make().fit_resample(pd.read_csv(io.StringIO(text), na_values=mark), y)[0]
    assert not any(map(pd.api.types.is_numeric_dtype, as_text.dtypes))
    pd.testing.assert_frame_equal(as_text.apply(pd.to_numeric, errors="coerce"), clean)


def test_lists_keep_large_integers_and_text(make):
    X, y = table()
    rows = [[2**60 + i, float(row[0]), "ab"[i % 2]] for i, row in enumerate(X)]
    X_res, _ = make().fit_resample(rows, y.tolist())
    assert X_res[: len(rows)] == rows
    assert [type(cell) for cell in X_res[-1]] == [int, float, str]


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_stays_sparse(make, kind):
    X, y = table()
    X_res, _ = make().fit_resample(kind(X * (X > 1)), y)
    assert type(X_res) is kind
    assert np.array_equal(X_res.toarray(), make().fit_resample(X * (X > 1), y)[0])


@pytest.mark.parametrize(
    ("spoil", "params", "message"),
    [
        (lambda X: X.assign(b=np.inf), {}, "'b' contains infinity"),
        (lambda X: X.set_axis(list("aab"), axis=1), {}, r"duplicate column names: \['a'\]"),
        (lambda X: X.iloc[:0], {}, "no rows"),
        (lambda X: X.iloc[:, :0], {}, "0 feature"),
        (lambda X: X["a"], {}, "Reshape"),
        (lambda X: X, {"categorical_features": ["z"]}, "'z'"),
        (lambda X: X, {"categorical_features": [3]}, "not a column"),
        (lambda X: X, {"categorical_features": [True]}, "mask of 1"),
        (lambda X: sparse.csr_matrix((len(X), 10**8)), {}, "when dense"),
    ],
)
def test_bad_tables_are_refused(make, spoil, params, message):
    X, y = table()
    frame = spoil(pd.DataFrame(X, columns=list("abc")))
    with pytest.raises(ValueError, match=message):
        make(callbacks=[NeverTrains()], **params).fit_resample(frame, y)
