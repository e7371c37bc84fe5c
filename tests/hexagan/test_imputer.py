import io
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.impute import KNNImputer
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from imbgan import ConvBackbone, HexaGANImputer, HexaGANSampler, MLPBackbone

from support import assert_same, images, mixed_frame, mixed_polars_frame, pl, quick, table


def imputer(**params):
    return quick(HexaGANImputer, **params)


def hide(X, share=0.2):
    return np.where(np.random.default_rng(0).random(X.shape) < share, np.nan, X)


def shop():
    """Size and colour follow the price."""
    price = np.random.default_rng(0).uniform(0, 90, 300)
    return pd.DataFrame(
        {
            "price": price.round(2),
            "size": pd.array(price // 10, dtype="Int8"),
            "colour": pd.Categorical(np.array(["red", "green", "blue"])[(price // 30).astype(int)]),
            "sold": pd.Timestamp("2024-01-01") + pd.to_timedelta(price.round(), unit="D"),
        }
    )


@parametrize_with_checks([imputer()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_beats_neighbours_on_new_rows_and_keeps_observed_cells():
    X = StandardScaler().fit_transform(load_breast_cancer().data)
    gappy = hide(X)
    given, is_gap = gappy[::4].copy(), np.isnan(gappy[::4])
    train = np.delete(gappy, np.s_[::4], axis=0)
    ours, theirs = (
        model.fit(train).transform(given) for model in (imputer(n_steps=50), KNNImputer())
    )
    assert np.array_equal(ours[~is_gap], X[::4][~is_gap])
    assert np.array_equal(given, gappy[::4], equal_nan=True)
    assert np.linalg.norm(ours - X[::4]) < 0.8 * np.linalg.norm(theirs - X[::4])


@pytest.mark.parametrize("gaussian_start", [True, False])
def test_training_learns_what_no_gaussian_can(gaussian_start):
    x = np.random.default_rng(0).uniform(-2, 2, 20_000)
    backbone = MLPBackbone(gaussian_start=gaussian_start)
    sampler = imputer(n_steps=400 if gaussian_start else 800, batch_size=64, backbone=backbone)
    filled = sampler.fit(hide(np.c_[x, x**2])).transform(
        [[-1.7, np.nan], [0, np.nan], [1.7, np.nan]]
    )
    # A Gaussian finds no correlation here, and gives 1.3 for all three.
    assert filled[:, 1] == pytest.approx([2.9, 0, 2.9], abs=0.8)


@pytest.mark.filterwarnings("error")
def test_a_mixed_frame_keeps_its_index_dtypes_and_cells():
    X = mixed_frame()[0]
    X = X.set_axis([f"row {i % 7}" for i in range(len(X))])
    filled = imputer().fit_transform(X)
    assert not filled.isna().any(axis=None)
    assert filled.dtypes.equals(X.dtypes)
    for name in X:
        pd.testing.assert_series_equal(
            filled[name][X[name].notna()], X[name].dropna(), check_exact=True
        )
    assert set(filled["text"]) == set(X["text"].dropna())


def test_a_polars_frame_keeps_its_schema_and_cells():
    X = mixed_polars_frame()[0].drop("empty")
    filled = imputer().fit_transform(X)
    assert filled.schema == X.schema
    assert sum(filled.null_count().row(0)) == 0
    complete = X["text"].is_not_null()
    assert_same(filled.filter(complete), X.filter(complete))


@pytest.mark.parametrize("library", ["pandas", "polars"])
@pytest.mark.parametrize("n_rows", [1, 2])
def test_new_rows_need_not_have_the_dtypes_of_the_fit(library, n_rows):
    """A short CSV file gives floats for a column of gaps, and text for categories."""
    text = "price,size,colour,sold\n85.5,,,\n5.5,0,red,2024-01-06\n"
    if library == "pandas":
        X, new = shop(), pd.read_csv(io.StringIO(text), parse_dates=["sold"], nrows=n_rows)
    else:
        X, new = (
            pl.from_pandas(shop()),
            pl.read_csv(text.encode(), try_parse_dates=True, n_rows=n_rows),
        )
    filled = imputer().fit(X).transform(new)
    assert (filled["colour"][0], filled["size"][0]) == ("blue", pytest.approx(8, abs=0.6))
    assert str(filled["sold"][0]).startswith("2024-03-2")


def test_large_integers_are_read_exactly():
    X = pd.DataFrame({"huge": 2**60 + np.arange(100), "x": np.arange(100.0)})
    filled = imputer().fit(X).transform(X.iloc[[10, 90]].assign(x=np.nan))
    assert filled["x"].tolist() == pytest.approx([10, 90], abs=2)


@pytest.mark.parametrize("wrap", [pd.DataFrame, pl.from_pandas])
def test_an_integer_column_that_held_floats_in_fit_gets_the_nearest_integer(wrap):
    x = np.arange(100)
    X, new = (
        pd.DataFrame({"x": x, "y": x // 10 + 0.9}),
        pd.DataFrame({"x": [55, 5], "y": [None, 1]}),
    )
    filled = imputer().fit(wrap(X)).transform(wrap(new.astype("Int64")))
    assert list(filled["y"]) == [6, 1]


@pytest.mark.filterwarnings("error")
def test_one_row_is_enough():
    assert imputer().fit([[1.0, 2.0]]).transform([[np.nan, 5.0]]).tolist() == [[1, 5]]


def test_unseen_values_are_kept():
    new = shop()[:2].assign(price=[1e6, np.nan], colour=["pink", "pink"])
    filled = imputer().fit(shop()).transform(new)
    assert filled["colour"].tolist() == ["pink", "pink"]
    assert filled["price"].tolist() == [1e6, pytest.approx(shop()["price"][1], abs=4)]


def test_declared_codes_are_not_averaged():
    X = hide(np.c_[np.random.default_rng(0).choice([1.0, 5, 9], 200), table((100, 100))[0]])
    assert set(imputer(categorical_features=[0]).fit_transform(X)[:, 0]) == {1, 5, 9}
    assert len(set(imputer().fit_transform(X)[:, 0])) > 10


@pytest.mark.parametrize("mark", [" ", "?"])
def test_amounts_loaded_as_text_are_filled(mark):
    X = shop()[["price", "size"]]
    text = X.assign(price=X["price"].mask(X.index % 9 == 0)).to_csv(index=False, na_rep=mark)
    filled = imputer().fit_transform(pd.read_csv(io.StringIO(text)))
    assert filled["price"].astype(float).to_numpy() == pytest.approx(X["price"].to_numpy(), abs=9)


def test_identifiers_keep_their_gaps():
    X = shop().assign(id=[f"item {i}" if i else None for i in range(300)])
    assert imputer().fit_transform(X)["id"].equals(X["id"])


def test_it_saves_loads_and_pickles(tmp_path):
    X = mixed_frame()[0]
    fitted = imputer(categorical_features=["float32"]).fit(X)
    fitted.save(tmp_path / "imputer.pt")
    for copy in (HexaGANImputer.load(tmp_path / "imputer.pt"), pickle.loads(pickle.dumps(fitted))):
        assert_same(copy.transform(X), fitted.transform(X))
        assert copy.get_params() == fitted.get_params()
    with pytest.raises(ValueError, match=r"HexaGANImputer\.load"):
        HexaGANSampler.load(tmp_path / "imputer.pt")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: X.iloc[:, ::-1], "same order"),
        (lambda X: X.iloc[:, 1:], "missing"),
        (lambda X: X.assign(price="cheap"), "'price' held numbers"),
        (lambda X: X.assign(price=np.inf), "infinity"),
        (lambda X: X.assign(sold="soon"), "'sold' had dtype datetime"),
        (lambda X: X.assign(price=X["sold"]), "'price' had dtype float"),
    ],
)
def test_bad_new_rows_are_refused(spoil, message):
    with pytest.raises(ValueError, match=message):
        imputer().fit(shop()).transform(spoil(shop()))


def test_images_are_refused():
    with pytest.raises(ValueError, match="takes a table"):
        imputer().fit(images()[0])
    with pytest.raises(ValueError, match="MLPBackbone"):
        imputer(backbone=ConvBackbone()).fit(table()[0])


@pytest.mark.parametrize("dtype", ["float64", "Int64"])
def test_a_skewed_column_gets_its_expected_value(dtype):
    rng = np.random.default_rng(0)
    hint = rng.normal(size=4000)
    X = pd.DataFrame({"hint": hint, "paid": np.exp(5 + hint + rng.normal(size=4000)).round()})
    X = X.assign(alone=rng.lognormal(5, 1.5, 4000).round()).astype({"paid": dtype, "alone": dtype})
    fitted = imputer(n_steps=50).fit(X)
    hidden = X.assign(paid=X["paid"].mask(X.index >= 0), alone=X["alone"].mask(X.index >= 0))
    assert fitted.transform(hidden).mean().tolist() == pytest.approx(X.mean().tolist(), rel=0.15)
    blank = fitted.transform(hidden[:1].assign(hint=np.nan))
    assert blank["paid"][0] == pytest.approx(X["paid"].mean(), rel=0.2)
