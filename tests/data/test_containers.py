"""Whatever holds the data, nothing is dropped or changed on the way in."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from PIL import Image
from scipy import sparse

from imbgan import GANSampler, HexaGANImputer, MFCGANSampler, MultilabelSampler

from support import NeverTrains, images, labels, pl, quick, table


def resample(X, y, **params):
    return quick(MFCGANSampler, **params).fit_resample(X, y)


@pytest.mark.parametrize(
    "wrap",
    [
        np.array,
        np.ndarray.tolist,
        lambda bits: {"bits": bits},
        lambda bits: ("v1", bits),
        pd.Series,
        torch.tensor,
        sparse.csr_array,
    ],
)
def test_long_cells_come_from_their_own_class(wrap):
    y = labels(60, 20)
    bits = np.zeros((len(y), 1, 1500) if wrap is sparse.csr_array else (len(y), 1500), np.uint8)
    bits[np.arange(len(y)), ..., 100 + 700 * y + np.arange(len(y)) % 15] = 1
    cells = np.fromiter(map(wrap, bits), object)
    added = resample(pd.DataFrame({"x": y + 0.5, "bits": cells}), y)[0]["bits"][len(y) :]
    assert set(map(id, added)) <= set(map(id, cells[y == 1]))


def arrow_table():
    X, y = table()
    columns = {
        "huge": 2**60 + np.arange(len(y)),
        "x": pa.array([None, np.nan, *X[2:, 0]]),
        "word": pa.array(np.array(list("abc"))[y]).dictionary_encode(),
        "view": pa.array([f"text {i}" for i in range(len(y))], pa.string_view()),
        "list": [[1] * (i % 3) for i in range(len(y))],
    }
    return pa.table(columns, metadata={"source": "test"}), y


def test_arrow_data_comes_back_whole(tmp_path):
    X, y = arrow_table()
    sampler = quick(MFCGANSampler)
    X_res, y_res = sampler.fit_resample(X, pa.chunked_array([y]))
    assert X_res.schema.equals(X.schema, check_metadata=True)
    assert str(X_res[: len(y)].to_pylist()) == str(X.to_pylist())
    assert set(X_res["huge"].to_pylist()) == set(X["huge"].to_pylist())
    assert y_res.equals(pa.chunked_array([np.r_[y, [1] * 28]]))
    sampler.save(tmp_path / "sampler.pt")
    assert GANSampler.load(tmp_path / "sampler.pt").sample(2)[0].schema == X.schema
    assert isinstance(resample(X.to_batches()[0], pa.array(y))[0], pa.RecordBatch)
    assert np.isfinite(quick(HexaGANImputer).fit_transform(X)["x"]).all()


def test_a_dask_frame_gives_the_rows_of_a_pandas_one():
    dd = pytest.importorskip("dask.dataframe")
    X, y = table()
    frame = pd.DataFrame({"huge": 2**60 + np.arange(len(y)), "x": X[:, 0]})
    X_res, y_res = resample(*(dd.from_pandas(part, 3) for part in (frame, pd.Series(y))))
    pd.testing.assert_frame_equal(X_res.compute(), resample(frame, y)[0], check_exact=True)
    assert y_res.compute().sum() == 40


def test_another_kind_of_frame_is_refused_by_name():
    X, y = table()
    with pytest.raises(TypeError, match="polars LazyFrame"):
        resample(pl.LazyFrame(X), y)


def test_integers_that_no_dtype_holds_stay_exact():
    y = labels(12, 8)
    rows = [[2**63 + i, -i] for i in range(len(y))]
    assert resample(rows, y)[0][: len(y)] == rows


@pytest.mark.parametrize(
    ("wrap", "last", "message"),
    [
        (Image.fromarray, lambda image: image.convert("P"), "mode P"),
        (Image.fromarray, lambda image: image.convert("1"), "mode 1"),
        (Image.fromarray, np.asarray, "an array of uint8"),
        (np.array, lambda image: Image.fromarray(image).convert("P"), "mode P"),
        (np.array, lambda image: image / 255, "an array of float"),
        (np.array, lambda image: image * np.uint16(257), "an array of uint16"),
        (np.array, lambda image: np.ma.masked_less(image, 99), "masked"),
        (torch.tensor, lambda image: image / 255, "an array of float"),
    ],
)
def test_an_odd_image_late_in_a_list_is_named(wrap, last, message):
    X, y = images()
    *listed, final = map(wrap, X)
    with pytest.raises(ValueError, match=rf"X\[31\].*{message}"):
        resample([*listed, last(final)], y, callbacks=[NeverTrains()])


def test_an_open_file_of_several_pages_is_refused(tmp_path):
    X, y = images()
    pages = list(map(Image.fromarray, X))
    pages[0].save(tmp_path / "stack.tif", save_all=True, append_images=pages[1:3])
    with Image.open(tmp_path / "stack.tif") as stack, pytest.raises(ValueError, match="3 pages"):
        resample([*pages[1:], stack], y)


def test_an_integer_that_is_both_a_name_and_a_position_is_refused():
    X, y = table()
    with pytest.raises(ValueError, match="name of one column of X and the position of another"):
        resample(pd.DataFrame(X, columns=[1, 2, 3]), y, categorical_features=[1])
    attributes = pd.DataFrame({1: y, 2: 1 - y})
    with pytest.raises(ValueError, match="name of one column of y"):
        MultilabelSampler(MFCGANSampler(), sampling_strategy={1: 45}).fit(X, attributes)
    by_name = resample(pd.DataFrame(X.round(), columns=[7, 8, 9]), y, categorical_features=[8])
    assert np.array_equal(by_name[0], resample(X.round(), y, categorical_features=[1])[0])
