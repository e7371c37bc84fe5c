"""Files saved by earlier releases still open, and still give the rows that they gave then.

Beside each sampler file, a .json file holds its ``sample(4, random_state=0)`` at the time.
Never remake these files; a new format version gets a folder of its own.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone

from imbgan import GANSampler

from support import SAMPLERS

FOLDER = Path(__file__).parent
FILES = sorted(FOLDER.glob("version_*/*.pt"))


def cells(rows):
    if isinstance(rows, np.ndarray):
        return rows.ravel().tolist()
    return [str(cell) for name in rows.columns for cell in rows[name].to_list()]


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_gives_the_rows_that_it_gave(path):
    expected = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    sampler = GANSampler.load(path).set_params(device="cpu")
    X_new, y_new = sampler.sample(4, random_state=0)
    assert type(sampler).__name__ == expected["sampler"]
    assert sampler.history_ == expected["history"]
    assert list(y_new) == expected["y"]
    # Another CPU may round the odd cell to its neighbour.
    assert np.mean([a == b for a, b in zip(cells(X_new), expected["X"], strict=True)]) > 0.95


def test_every_sampler_has_a_file():
    assert {type(GANSampler.load(path)) for path in FILES} == set(SAMPLERS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
def test_pickles_of_the_first_release_open():
    """The file holds fitted samplers with their rows, and a pipeline with its probabilities."""
    saved = pickle.loads((FOLDER / "version_1" / "estimators.pkl").read_bytes())
    for sampler, rows in saved["samplers"]:
        assert np.mean(sampler.sample(4, random_state=0)[0] == rows) > 0.95
    pipeline, X, y, probabilities = saved["pipeline"]
    assert pipeline.predict_proba(X) == pytest.approx(probabilities, abs=1e-4)
    assert clone(pipeline).get_params()["cnnclassifier__mixing"] is None
    assert len(pipeline[-1].set_params(mixing="remix").partial_fit(X, y).history) == 2
