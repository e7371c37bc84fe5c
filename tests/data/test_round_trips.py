"""Seeded property tests: decoding what was encoded gives the data back."""

import numpy as np
import pandas as pd
import pytest
import torch

from imbgan.data import Table, read_labels
from imbgan.encoding import ImageCodec, TableCodec

from support import mixed_frame

seeds = pytest.mark.parametrize("seed", range(25))


@seeds
def test_images(seed):
    rng = np.random.default_rng(seed)
    height, width, channels = *rng.integers(5, 20, 2), rng.integers(1, 5)
    shape = [(height, width), (channels, height, width), (height, width, channels)][seed % 3]
    dtype = np.dtype(rng.choice(["uint8", "int8", "uint16", "bool", "float32", "float64"]))
    X = rng.random((6, *shape))
    if dtype.kind == "f":
        X = (X + rng.normal()) * 10.0 ** rng.integers(-20, 20)
    elif dtype.kind == "b":
        X = X > 0.7
    else:
        X = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, X.shape, endpoint=True)
    X = X.astype(dtype)
    codec = ImageCodec.fit(X)
    floats = codec.encode(X)[:]
    assert floats.shape[1:] == codec.layout.shape
    assert floats.abs().max() <= 1 + 1e-6
    decoded = codec.decode(floats)
    assert decoded.dtype == dtype
    tolerance = 1e-6 * np.abs(X).max() if dtype.kind == "f" else 0
    np.testing.assert_allclose(decoded, X, rtol=0, atol=tolerance)
    wild = codec.decode(floats * 50)
    assert (wild.min(), wild.max()) == (X.min(), X.max())


def fit_encode(X, declared="auto"):
    table = Table.read(X, declared)
    codec = TableCodec.fit(table)
    return table, codec, codec.encode(table, np.zeros(len(X), int))


def random_table(rng):
    frame = mixed_frame()[0].drop(columns="id")
    columns = rng.choice(frame.columns, rng.integers(1, 9), replace=False)
    return frame.iloc[rng.choice(200, rng.integers(2, 120))][columns].reset_index(drop=True)


@seeds
def test_tables(seed):
    rng = np.random.default_rng(seed)
    X = random_table(rng)
    table, codec, encoded = fit_encode(X)
    assert encoded[:].isfinite().all()
    learned, real = list(codec.learned), table.matrix
    assert ((codec.quantize(encoded[:]) == real) | (real < 0))[:, learned].all()
    pd.testing.assert_frame_equal(codec.write(real, {}, {}), X, check_exact=True)


@seeds
def test_any_floats_decode_to_seen_values(seed):
    rng = np.random.default_rng(seed)
    X = random_table(rng)
    _, codec, encoded = fit_encode(X)
    decoded = codec.write(
        codec.quantize(torch.tensor(rng.standard_cauchy(encoded[:].shape))), {}, {}
    )
    assert decoded.dtypes.equals(X.dtypes)
    assert all(set(decoded[name].dropna()) <= set(X[name].dropna()) for name in X)


@seeds
def test_labels(seed):
    rng = np.random.default_rng(seed)
    pool = rng.choice(np.arange(-50, 50), rng.integers(2, 9), replace=False)
    y = rng.permutation(pool.repeat(3)).astype(["int8", "float64", "U3"][seed % 3])
    codec, _, codes = read_labels(y)
    assert np.array_equal(codec.classes, np.unique(y))
    assert np.array_equal(codec.classes[codes], y)
    assert np.array_equal(codec.decode(codes), y)


def test_uint8_images_are_not_copied():
    X = np.zeros((4, 9, 9, 3), np.uint8)
    assert np.shares_memory(ImageCodec.fit(X).encode(X).stored.numpy(), X)


def test_missing_cells_are_marked_for_the_batch():
    X = np.array([[1, 5], [np.nan, 6], [3, 7], [4, 9]])
    encoded = fit_encode(X)[2]
    assert np.array_equal(encoded.observed, ~np.isnan(X))


def test_a_category_is_stored_as_one_value():
    X = np.random.default_rng(0).integers(0, 100, (3000, 4))
    encoded = fit_encode(X, range(4))[2]
    assert encoded.stored.shape == X.shape
    assert np.array_equal(encoded[:].view(-1, 4, 100).argmax(2), X)
