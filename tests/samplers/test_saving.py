import datetime as dt
import os
import sys
import uuid
import zipfile
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfo

import dateutil.tz
import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.exceptions import NotFittedError

from imbgan import ACGANSampler, Callback, ConvBackbone, GANSampler, MFCGANSampler, MLPBackbone
from imbgan.nn import Part
from imbgan.training import Method

from support import (
    DISTINCT,
    SAMPLERS,
    assert_same,
    images,
    mixed_frame,
    mixed_polars_frame,
    pl,
    quick,
    table,
)


def with_objects():
    X, y = table()
    stamp = dt.datetime(2024, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))
    cells = [stamp, dt.time(9), dt.timedelta(2), Decimal("1.5"), uuid.UUID(int=7), b"", (1, "a")]
    cells += [np.float32(2), pd.Timestamp("2024", tz="CET"), pd.Timedelta(5), pd.NaT, 2**70]
    odd = np.fromiter(cells * 5, object)[: len(y)]
    frame = pd.DataFrame(
        {("a", 1): odd, ("a", 2): pd.arrays.SparseArray(X[:, 0] * y, fill_value=0)}
    )
    return frame, pd.get_dummies(pd.Categorical(y))


DATA = {
    "array": table,
    "images": images,
    "tensors": lambda: tuple(map(torch.tensor, images((3, 6, 7)))),
    "pandas": lambda: (mixed_frame()[0], pd.Series(mixed_frame()[1] == 1, name="late")),
    "polars": lambda: (mixed_polars_frame()[0], pl.Series("y", mixed_frame()[1])),
    "sparse": lambda: (sparse.csc_array(table()[0]), table()[1].astype(str).tolist()),
    "objects": with_objects,
}


@pytest.fixture
def path(tmp_path):
    quick(MFCGANSampler).fit(*table()).save(tmp_path / "sampler.pt")
    return tmp_path / "sampler.pt"


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
@pytest.mark.parametrize(
    ("kind", "data"),
    [
        *((MFCGANSampler, data) for data in DATA),
        *((kind, "pandas") for kind in DISTINCT if kind is not MFCGANSampler),
        *((kind, "tensors") for kind in SAMPLERS if kind is not MFCGANSampler),
    ],
)
def test_a_loaded_sampler_gives_the_same_rows(kind, data, tmp_path):
    sampler = quick(kind)
    sampler.fit_resample(*DATA[data]())
    sampler.sample(1)
    sampler.save(tmp_path / "sampler.pt")
    loaded = type(sampler).load(str(tmp_path / "sampler.pt"))
    assert vars(loaded).keys() == vars(sampler).keys()
    assert loaded.get_params() == sampler.get_params()
    assert loaded.history_ == sampler.history_
    assert loaded.sampling_strategy_ == sampler.sampling_strategy_
    for found, expected in zip(loaded.sample(30), sampler.sample(30), strict=True):
        assert_same(found, expected)
    assert os.listdir(tmp_path) == ["sampler.pt"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "backbone",
    [MLPBackbone(gaussian_start=False), ConvBackbone(gaussian_start=False, image_shape=(4, 4))],
)
def test_parameters_are_saved(make_each, backbone, tmp_path):
    sampler = make_each(
        backbone=backbone,
        sampling_strategy={np.int64(1): 20},
        unlabeled=np.nan,
        learning_rate=np.float32(1e-3),
        random_state=np.random.RandomState(0),
        callbacks=[Callback()],
        memory=tmp_path / "cache",
    )
    X, y = table(n_columns=16)
    # Classes that are alike, or the rows of a generator with two steps would all be refused.
    sampler.fit(X - 3 * y[:, None], y).save(tmp_path / "sampler.pt")
    loaded = GANSampler.load(tmp_path / "sampler.pt")
    assert np.array_equal(loaded.sample(5)[0], sampler.sample(5)[0])
    sampler.set_params(random_state=None, callbacks=None, memory=None)
    assert repr(loaded) == repr(sampler)


def test_an_unfitted_sampler_is_not_saved(tmp_path):
    with pytest.raises(NotFittedError):
        MFCGANSampler().save(tmp_path / "sampler.pt")


def test_a_failed_save_keeps_the_old_file(path, monkeypatch):
    before = path.read_bytes()
    X, y = table()
    odd = pd.DataFrame({"x": [Fraction(i % 4, 3) for i in range(len(y))]})
    with pytest.raises(TypeError, match="Fraction cannot be saved"):
        quick(MFCGANSampler).fit(odd, y).save(path)

    def fill_the_disk(content, file):
        file.write(b"half")
        raise OSError("no space left")

    monkeypatch.setattr(torch, "save", fill_the_disk)
    with pytest.raises(OSError, match="no space"):
        quick(MFCGANSampler).fit(X, y).save(path)
    assert path.read_bytes() == before
    assert os.listdir(path.parent) == [path.name]


def test_a_save_sweeps_up_after_a_killed_one_and_nothing_else(path):
    others = [".other.pt.abcd1234.part", f".{path.name}.bak.abcd1234.part"]
    for name in [f".{path.name}.abcd_234.part", *others]:
        (path.parent / name).write_bytes(b"half")
    GANSampler.load(path).save(path)
    assert sorted(os.listdir(path.parent)) == sorted([path.name, *others])


def test_a_save_that_is_overtaken_leaves_the_later_file(path, monkeypatch):
    slow, fast, save = GANSampler.load(path), quick(MFCGANSampler).fit(*table((9, 9))), torch.save

    def overtaken(content, file):
        monkeypatch.setattr(torch, "save", save)
        fast.save(path)
        save(content, file)

    monkeypatch.setattr(torch, "save", overtaken)
    slow.save(path)
    assert GANSampler.load(path).sampling_strategy_ == fast.sampling_strategy_


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def flip_a_weight(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "cut short"),
        (lambda path: path.write_bytes(b""), "cut short"),
        (flip_a_weight, "damaged"),
        (lambda path: path.write_text("a,b\n1,2"), "not a file of imbgan"),
        (lambda path: zipfile.ZipFile(path, "w").close(), "not a file of imbgan"),
        (lambda path: torch.save({"weight": torch.ones(2)}, path), "not a saved imbgan sampler"),
        (lambda path: torch.save(MakesAFolder(f"{path}.ran"), path), "not a file of imbgan"),
        (lambda path: torch.save({**torch.load(path), "version": 99}, path), "Upgrade imbgan"),
        (lambda path: quick(ACGANSampler).fit(*table()).save(path), "ACGANSampler.load"),
    ],
)
def test_bad_files_get_a_clear_error(path, spoil, message):
    spoil(path)
    with pytest.raises(ValueError, match=message):
        MFCGANSampler.load(path)
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize("has_crc", [True, False])
def test_any_flipped_bit_is_refused(tmp_path, has_crc):
    sampler, path = quick(MFCGANSampler).fit(*table()), tmp_path / "sampler.pt"
    torch.serialization.set_crc32_options(has_crc)
    try:
        sampler.save(path)
    finally:
        torch.serialization.set_crc32_options(True)
    assert np.array_equal(GANSampler.load(path).sample(3, 0)[0], sampler.sample(3, 0)[0])
    assert torch.load(path, weights_only=True)["sampler"] == "MFCGANSampler"
    whole = path.read_bytes()
    for place in [*range(0, len(whole), 997), *range(len(whole) - 200, len(whole))]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        with pytest.raises(ValueError, match="damaged"):
            GANSampler.load(path)


@pytest.mark.parametrize(
    "zone",
    [
        dateutil.tz.gettz("America/New_York"),
        dateutil.tz.tzutc(),
        dateutil.tz.tzoffset(None, -19800),
        dt.timezone(dt.timedelta(hours=2), "local"),
        ZoneInfo("Etc/GMT-3"),
    ],
    ids=str,
)
def test_time_zones_of_any_library_are_saved(zone, tmp_path):
    y = table()[1]
    X = pd.DataFrame({"at": pd.date_range("2024-03-01", periods=len(y), tz=zone)})
    sampler = quick(MFCGANSampler).fit(X, y)
    sampler.save(tmp_path / "sampler.pt")
    found, expected = (
        s.sample(9)[0]["at"] for s in (GANSampler.load(tmp_path / "sampler.pt"), sampler)
    )
    assert list(map(str, found)) == list(map(str, expected))


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
@pytest.mark.parametrize("data", [mixed_frame, images])
def test_retuning_changes_no_saved_sampler(make_each, data, tmp_path, monkeypatch):
    sampler = make_each().fit(*data())
    sampler.save(tmp_path / "sampler.pt")
    expected = sampler.sample(20, random_state=0)[0]

    def retuned(value):
        return value * 2 if type(value) in (int, float) else value

    for kind in Part.kinds.values():
        defaults = tuple(map(retuned, kind.__init__.__defaults__ or ()))
        monkeypatch.setattr(kind.__init__, "__defaults__", defaults)
    for name, module in list(sys.modules.items()):
        if name.startswith(("imbgan.nn", "imbgan.synthesis", "imbgan.methods", "imbgan.samplers")):
            for constant, value in vars(module).copy().items():
                if constant.isupper():
                    monkeypatch.setattr(module, constant, retuned(value))
    monkeypatch.setattr(Method, "__init__", None)  # so no critic can be built
    loaded = GANSampler.load(tmp_path / "sampler.pt")
    loaded.save(tmp_path / "again.pt")
    assert_same(loaded.sample(20, random_state=0)[0], expected)
