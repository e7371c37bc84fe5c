"""A saved classifier opens whole, and its file can run no code."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import torch
from imblearn.over_sampling import SMOTE
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from imbgan import (
    AnchoredGANSampler,
    CNNClassifier,
    ConvBackbone,
    FlatSampler,
    GANSampler,
    OperatingPoint,
    ResampledClassifier,
)
from imbgan.io import from_plain, read_archive, to_plain, write_archive

from support import bars, quick, small_cnn, table

X, y = bars((40, 12, 12))
NAMES = np.array(["ok", "bent", "cracked"])[y]
ATTRIBUTES = np.c_[y == 1, y > 0].astype(int)
OLD_FILES = sorted((Path(__file__).parent / "version_1").glob("*.pt"))


def cnn(**params):
    return small_cnn(max_epochs=2, **params)


def wrapped(sampler=None, inner=None, **params):
    return ResampledClassifier(sampler, inner or cnn(), random_state=0, **{"cv": 2} | params)


def reloaded(model, path):
    model.save(path / "model.pt")
    assert "model.pt" in os.listdir(path)
    return type(model).load(path / "model.pt")


def assert_alike(loaded, model):
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X), strict=True)
    assert repr(clone(loaded).get_params()).count("0x") == repr(clone(model).get_params()).count(
        "0x"
    )


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (cnn(mirror=["quarter turn"], shift=0.1, class_weight={"bent": 2}), NAMES),
        (cnn(architecture="small", optimizer__weight_decay=0.1), np.eye(3)[y]),
        (cnn(architecture="resnet", width=2), ATTRIBUTES),
        (wrapped(FlatSampler(SMOTE(k_neighbors=2)), scoring=OperatingPoint(recall=0.8)), NAMES),
        (wrapped(scoring={"bent": 5, "cracked": 9, "ok": 1}, cv=StratifiedKFold(2)), NAMES),
        (wrapped(ensemble=False, scoring="f1"), ATTRIBUTES),
    ],
)
@pytest.mark.filterwarnings("error")
def test_it_predicts_as_it_did_and_can_be_fitted_again(model, labels, tmp_path):
    loaded = reloaded(model := clone(model).fit(X, labels), tmp_path)
    assert_alike(loaded, model)
    assert str(getattr(loaded, "operating_point_", "")) == str(
        getattr(model, "operating_point_", "")
    )
    assert_alike(clone(loaded).fit(X, labels), model)


def test_a_loaded_network_trains_on_and_a_loaded_aim_moves(tmp_path):
    loaded = reloaded(model := cnn().fit(X, y), tmp_path)
    assert loaded.history[:, "train_loss"] == model.history[:, "train_loss"]
    assert loaded.partial_fit(X, y).history[-1, "train_loss"] < model.history[-1, "train_loss"]
    sampler = quick(AnchoredGANSampler, n_steps=0, backbone=ConvBackbone(width=4))
    loaded = reloaded(
        model := wrapped(sampler, scoring=OperatingPoint(recall=0.5)).fit(X, y), tmp_path
    )
    assert repr(loaded.sampler) == repr(sampler)
    assert_alike(*(own.set_operating_point(OperatingPoint(recall=0.9)) for own in (loaded, model)))


def test_the_user_s_code_is_left_out_with_a_word(tmp_path):
    model = cnn(optimizer=torch.optim.SGD).fit(X, y)
    with pytest.warns(UserWarning, match="optimizer is not saved"):
        np.testing.assert_array_equal(reloaded(model, tmp_path).predict(X), model.predict(X))


@pytest.mark.parametrize("fine_tune", [False, True])
def test_a_pretrained_network_is_kept_as_weights_and_a_frozen_one_once(tiny, fine_tune, tmp_path):
    (copy := tmp_path / "network").symlink_to(tiny)
    model = wrapped(inner=cnn(pretrained=copy, fine_tune=fine_tune)).fit(X, y)
    copy.unlink()
    assert_alike(reloaded(model, tmp_path), model)
    assert len(read_archive(tmp_path / "model.pt")["networks"]) == (3 if fine_tune else 1)


def test_a_file_cannot_name_code_or_paths(tiny, tmp_path):
    model, path = cnn(pretrained=tiny).fit(X, y), tmp_path / "model.pt"
    model.save(path)
    content = read_archive(path)
    network = from_plain(content["networks"][0])
    config = json.loads(network["files"]["config.json"]) | {"auto_map": {"AutoModel": "own.Net"}}
    network["files"] |= {"config.json": json.dumps(config).encode(), str(tmp_path / "own.py"): b"1"}
    write_archive(content | {"networks": [to_plain(network)]}, path)
    assert not hasattr(
        CNNClassifier.load(path).inputs_.features.network_.network.config, "auto_map"
    )
    assert os.listdir(tmp_path) == ["model.pt"]
    for home, name in [("pathlib", "Path"), ("imbgan", "upgrade_pickle")]:
        content["members"][0]["settings"] = ("estimator", home, name, {})
        write_archive(content, path)
        with pytest.raises(ValueError, match="may not"):
            CNNClassifier.load(path)


def test_what_cannot_be_saved_or_opened_is_named(tmp_path):
    path, own = (
        tmp_path / "model.pt",
        torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(144, 3)),
    )
    with pytest.raises(NotFittedError):
        cnn().save(path)
    with pytest.raises(TypeError, match="module of your own"):
        cnn(module=own).fit(X, y).save(path)
    with pytest.raises(TypeError, match="LogisticRegression"):
        wrapped(inner=LogisticRegression()).fit(*table()).save(path)
    assert not path.exists()
    cnn().fit(X, y).save(path)
    with pytest.raises(ValueError, match=r"CNNClassifier\.load"):
        ResampledClassifier.load(path)
    with pytest.raises(ValueError, match="not a saved imbgan sampler"):
        GANSampler.load(path)
    write_archive(read_archive(path) | {"version": 99}, path)
    with pytest.raises(ValueError, match="newer imbgan"):
        CNNClassifier.load(path)


@pytest.mark.parametrize("path", OLD_FILES, ids=lambda path: path.stem)
def test_a_file_of_version_1_predicts_as_it_did(path):
    if "pretrained" in path.stem:
        pytest.importorskip("transformers")
    expected = json.loads(path.with_suffix(".json").read_text())
    model = (ResampledClassifier if "wrapped" in path.stem else CNNClassifier).load(path)
    images = np.array(expected["X"], dtype=np.uint8)
    assert model.predict(images).tolist() == expected["labels"]
    np.testing.assert_allclose(model.predict_proba(images), expected["probabilities"], atol=1e-4)
