"""What version 0.4.0 pickled still opens, predicts as it did, and goes on working."""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import clone

from imbgan import GANSampler, MFCGANSampler, ResampledClassifier, upgrade_pickle

from support import bars, mixed_frame, quick, small_cnn

FOLDER = Path(__file__).parent / "pickles_0_4"
FILES = sorted([*FOLDER.glob("*.joblib"), *FOLDER.glob("*.pickle")])

pytestmark = pytest.mark.filterwarnings("ignore:Trying to unpickle")


def load(name):
    return upgrade_pickle(next(FOLDER.glob(f"{name}.[jp][oi]*")))


def assert_mostly_equal(found, expected):
    """Another CPU may round the odd cell to its neighbour."""
    assert np.mean(found == expected) > 0.95


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_it_predicts_as_it_did_and_pickles_anew(path):
    before, saved = path.read_bytes(), upgrade_pickle(str(path))
    for model in (saved["model"], pickle.loads(pickle.dumps(saved["model"]))):
        assert model.predict_proba(saved["X"]) == pytest.approx(saved["chances"], abs=1e-4)
        assert np.array_equal(model.predict(saved["X"]), saved["labels"])
    assert repr(clone(model))
    assert path.read_bytes() == before


@pytest.mark.parametrize("name", ["cnn_resnet", "cnn_own_module", "cnn_frozen", "cnn_fine_tuned"])
def test_a_cnn_goes_on_training(name):
    model, X, y, chances = map(load(name).get, ["model", "X", "y", "chances"])
    assert np.abs(model.partial_fit(X, y).predict_proba(X) - chances).max() > 1e-3
    assert len(model.history) == 8


def test_a_clone_of_a_built_in_cnn_can_be_fitted():
    X, y = bars((20, 20))
    assert clone(load("cnn")["model"]).set_params(width=8).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("name", ["pipeline_images", "pipeline_table", "pipeline_frozen_critic"])
def test_the_sampler_in_a_pipeline_gives_the_rows_that_it_gave(name, tmp_path):
    saved = load(name)
    sampler = saved["model"][0].set_params(device="cpu")
    sampler.save(tmp_path / "sampler.pt")
    for own in (sampler, GANSampler.load(tmp_path / "sampler.pt")):
        assert_mostly_equal(own.sample(4, random_state=0)[0], saved["sampled"])


def test_a_file_that_was_trained_with_a_frozen_critic_opens():
    sampler = GANSampler.load(FOLDER / "frozen_critic.pt").set_params(device="cpu")
    assert_mostly_equal(sampler.sample(4, 0)[0], load("pipeline_frozen_critic")["sampled"])
    assert clone(sampler).backbone.width == 2


def test_a_new_pickle_opens_unchanged(tmp_path):
    X, y = bars((20, 10))
    model = ResampledClassifier(quick(MFCGANSampler), small_cnn(max_epochs=1), cv=2).fit(X, y)
    sampler = quick(MFCGANSampler).fit(*mixed_frame())
    joblib.dump((model, sampler), tmp_path / "new.joblib")
    twin, twin_sampler = upgrade_pickle(tmp_path / "new.joblib")
    assert np.array_equal(twin.predict_proba(X), model.predict_proba(X))
    assert twin_sampler.sample(5, 0)[0].equals(sampler.sample(5, 0)[0])
