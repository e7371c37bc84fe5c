"""Files saved by earlier releases still open, and still give the rows that they gave then.

Beside each sampler file, a .json file holds its ``sample(4, random_state=0)`` at the time.
Never remake these files; a new format version gets a folder of its own.
"""

import contextlib
import json
from pathlib import Path

import numpy as np
import pytest

from imbgan import GANSampler, TransplantSampler

from support import SAMPLERS

FOLDER = Path(__file__).parent
FILES = sorted(FOLDER.glob("version_*/*.pt"))


def cells(rows):
    if isinstance(rows, np.ndarray):
        return rows.ravel().tolist()
    return [str(cell) for name in rows.columns for cell in rows[name].to_list()]


def load(path):
    if b"polars" in path.read_bytes():
        pytest.importorskip("polars")
    return GANSampler.load(path)


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_gives_the_rows_that_it_gave(path):
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    sampler = load(path).set_params(device="cpu")
    X_new, y_new = sampler.sample(4, random_state=0)
    assert type(sampler).__name__ == expected["sampler"]
    assert sampler.history_ == expected["history"]
    assert list(y_new) == expected["y"]
    # Another CPU may round the odd cell to its neighbour.
    assert np.mean([a == b for a, b in zip(cells(X_new), expected["X"], strict=True)]) > 0.95


def test_every_sampler_has_a_file():
    assert {type(load(path)) for path in FILES} == {*SAMPLERS, TransplantSampler}


def test_a_damaged_directory_never_gives_other_rows(tmp_path):
    """Version 1 has only the zip archive's own checksums, which do not cover its directory."""
    whole = (FOLDER / "version_1" / "anchoredgan_images.pt").read_bytes()
    path, start = tmp_path / "sampler.pt", whole.index(b"PK\x01\x02")
    path.write_bytes(whole)
    right = GANSampler.load(path).set_params(device="cpu").sample(4, 0)[0]
    for place in range(start, len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 16]) + whole[place + 1 :])
        with contextlib.suppress(ValueError):
            assert np.array_equal(
                GANSampler.load(path).set_params(device="cpu").sample(4, 0)[0], right
            )
