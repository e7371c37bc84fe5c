"""The exported graph gives, in onnxruntime, what the model predicts."""

import json

import numpy as np
import pytest
from imblearn.over_sampling import RandomOverSampler

from imbgan import FlatSampler, OperatingPoint, ResampledClassifier

from support import bars, small_cnn

onnxruntime = pytest.importorskip("onnxruntime")
X, y = bars((60, 16, 16))
NAMES = np.array(["ok", "bent", "cracked"])[y]


def assert_exports(model, X, path):
    """Mixtures of two images lie near the boundaries, where a wrong decision would show."""
    model.to_onnx(path := path / "model.onnx")
    shares = np.linspace(0, 1.2, len(X)).reshape(-1, *[1] * (X.ndim - 1))
    new = (shares * X + (1 - shares.clip(max=1)) * X[::-1]).clip(0, 255).astype(X.dtype)
    session = onnxruntime.InferenceSession(path)
    labels, chances = session.run(["label", "probabilities"], {"X": new})
    np.testing.assert_allclose(chances, model.predict_proba(new), atol=2e-4)
    assert labels.tolist() == model.predict(new).tolist()
    assert len(np.unique(labels)) > 1
    assert session.run(["label"], {"X": new[:1]})[0].tolist() == labels[:1].tolist()
    assert (
        json.loads(session.get_modelmeta().custom_metadata_map["classes"])
        == model.classes_.tolist()
    )
    assert b"site-packages" not in path.read_bytes()
    assert [own.name for own in path.parent.iterdir()] == ["model.onnx"]


def wrapped(sampler, cnn, **params):
    return ResampledClassifier(sampler, cnn, cv=2, random_state=0, **params)


def test_the_default_network_with_its_views_on_colour_images(tmp_path):
    colour = np.stack([X, X // 2, 255 - X], axis=-1)
    model = small_cnn(mirror=["quarter turn"], shift=0.1, max_epochs=3).fit(colour, y * 10)
    assert_exports(model, colour, tmp_path)


def test_members_calibration_blend_and_threshold(tmp_path):
    cnn, aim = small_cnn(architecture="small", max_epochs=3), OperatingPoint(false_alarms=0.2)
    model = wrapped(FlatSampler(RandomOverSampler()), cnn, scoring=aim).fit(X, NAMES)
    assert 0 < model.added_weight_ < 1
    assert_exports(model, X, tmp_path)


def test_attributes_of_flat_floats(tmp_path):
    flat, cnn = X.reshape(len(X), -1) / 7, small_cnn(architecture="small", image_shape=(12, 12))
    model = wrapped(None, cnn, scoring={(0, 1): 1, (1, 0): 9}, ensemble=False)
    assert_exports(model.fit(flat, np.c_[y == 1, y > 0]), flat, tmp_path)


def test_a_pretrained_network(tiny, tmp_path):
    assert_exports(wrapped(None, small_cnn(pretrained=tiny)).fit(X, NAMES), X, tmp_path)
