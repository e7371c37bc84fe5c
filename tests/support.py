"""Small data sets and helpers that several test files share."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch
from scipy import sparse
from skorch import NeuralNetClassifier

import imbgan

try:
    import polars as pl
    import polars.testing  # noqa: F401
except ModuleNotFoundError:

    class Absent:
        """Skips the test that first calls anything of polars."""

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return self

        def __call__(self, *args, **kwargs):
            pytest.skip("needs polars")

    pl = Absent()


SAMPLERS = [
    kind
    for kind in (getattr(imbgan, name) for name in imbgan.__all__)
    if isinstance(kind, type) and issubclass(kind, imbgan.GANSampler)
    if kind not in (imbgan.GANSampler, imbgan.TransplantSampler)  # that one takes no tables
]
# These two have MFC-GAN's networks, and differ from it only in their losses.
DISTINCT = [kind for kind in SAMPLERS if kind not in (imbgan.ACGANSampler, imbgan.FSCGANSampler)]
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


DEVICE = {"name": "cpu"}  # conftest.py sets it for each test


def quick(kind, **params):
    defaults = {"n_steps": 2, "batch_size": 8, "random_state": 0, "device": DEVICE["name"]}
    return kind(**defaults | params)


def small_cnn(**params):
    defaults = {"max_epochs": 6, "batch_size": 16, "random_state": 0, "device": DEVICE["name"]}
    return imbgan.CNNClassifier(**defaults | params)


def linear_net(n_classes, **params):
    """A plain skorch net, for three features."""
    settings = {"criterion": torch.nn.CrossEntropyLoss, "train_split": None, "verbose": 0}
    return NeuralNetClassifier(torch.nn.Linear(3, n_classes), **settings | params)


def steps_to_learn(make):
    """BAGAN's images start from nothing. Every other generator starts near the data."""
    return 30 if make.args[0] is imbgan.BAGANSampler else 2


def labels(*counts):
    return np.random.default_rng(0).permutation(np.arange(len(counts)).repeat(counts))


def table(counts=(40, 12), n_columns=3):
    y = labels(*counts)
    return np.random.default_rng(1).normal(size=(len(y), n_columns)) + 3 * y[:, None], y


def images(shape=(8, 8), counts=(24, 8)):
    y = labels(*counts)
    return np.random.default_rng(1).integers(0, 256, (len(y), *shape), dtype=np.uint8), y


def bars(counts, side=12, seed=0):
    """Class 0 has a horizontal bar, class 1 a vertical one, and class 2 both."""
    rng, y = np.random.default_rng(seed), labels(*counts)
    X = rng.integers(0, 30, (len(y), side, side), dtype=np.uint8)
    for image, label in zip(X, y, strict=True):
        at = rng.integers(side // 2 - 2, side // 2 + 1)
        if label != 1:
            image[at : at + 2] = 230
        if label != 0:
            image[:, at : at + 2] = 230
    return X, y


def parts(counts=(60, 6), side=24, seed=0):
    """Grainy parts in varied light, and masks. Class 1 has a dark spot, and 2 a bright scratch."""
    rng, y = np.random.default_rng(seed), labels(*counts)
    X = rng.normal(0, 6, (len(y), side, side)) + rng.uniform(100, 160, (len(y), 1, 1))
    masks = np.zeros(X.shape, dtype=bool)
    for image, mask, label in zip(X, masks, y, strict=True):
        (top, left), (height, width) = (
            rng.integers(3, side - 11, 2),
            [(0, 0), (4, 4), (2, 8)][label],
        )
        mask[top : top + height, left : left + width] = True
        image[mask] += [0, -70, 70][label]
    return X.round().astype(np.uint8), y, masks


class NeverTrains(imbgan.Callback):
    def on_train_begin(self, training):
        raise AssertionError("training began")


def mixed_frame(counts=(150, 50)):
    """A pandas frame with every kind of column that users hold."""
    y = labels(*counts)
    rng, n = np.random.default_rng(2), len(y)
    gaps = rng.random(n) < 0.2
    small = rng.integers(0, 9, n)
    words = rng.choice([" red", "grün", "青"], n)
    stamps = pd.Timestamp("2024-03-30") + pd.to_timedelta(rng.integers(0, 5000, n), unit="min")

    def with_gaps(values, dtype=None):
        return pd.Series(values, dtype=dtype).mask(gaps)

    columns = {
        "float": rng.normal(size=n) + y,
        "float32": with_gaps(rng.normal(size=n), "float32"),
        "int8": small.astype("int8"),
        "huge": 2**60 + rng.integers(0, 99, n),
        "unsigned": np.uint64(2**63) + small.astype("uint64"),
        "nullable": with_gaps(small, "Int32"),
        "arrow": with_gaps(small, "int64[pyarrow]"),
        "indicator": (small == 0).astype(int),
        "bool": small == 1,
        "boolean": with_gaps(small == 2, "boolean"),
        "constant": 7,
        "empty": np.nan,
        "text": with_gaps(words),
        "string": with_gaps(words, "string"),
        "arrow text": with_gaps(words, pd.ArrowDtype(pa.string())),
        "object": with_gaps(words, object),
        "category": pd.Categorical(words, ["青", "unused", "grün", " red"], ordered=True),
        "id": [f"customer-{i}" for i in range(n)],
        "stamp": with_gaps(stamps),
        "zoned": stamps.tz_localize("UTC").tz_convert("Europe/Paris"),
        "date": stamps.date,
        "duration": with_gaps(stamps - stamps[0]),
        "period": stamps.to_period("h"),
        "bin": pd.cut(small, 3),
        "decimal": [Decimal(int(value)) / 4 for value in small],
    }
    return pd.DataFrame(columns), y


def mixed_polars_frame():
    frame, y = mixed_frame()
    return pl.from_pandas(frame.drop(columns=["period", "bin"])).with_columns(
        enum=pl.col("text").cast(pl.Enum(["青", "grün", " red"])),
        time=pl.col("stamp").dt.time(),
        list=pl.concat_list("int8", "int8"),
    ), y


def assert_same(found, expected):
    """Same container, dtypes and values."""
    assert type(found) is type(expected)
    if isinstance(found, pd.DataFrame | pd.Series):
        pd.testing.assert_frame_equal(pd.DataFrame(found), pd.DataFrame(expected), check_exact=True)
    elif type(found).__module__.startswith("polars"):
        pl.testing.assert_frame_equal(pl.DataFrame(found), pl.DataFrame(expected))
    else:
        dense = [rows.toarray() if sparse.issparse(rows) else rows for rows in (found, expected)]
        np.testing.assert_array_equal(*dense, strict=True)
