"""These download facebook/dinov2-small and microsoft/resnet-50 once."""

import pickle

import numpy as np
import pytest
import torch
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from torch.utils.data import TensorDataset

from imbgan import FlatSampler, MFCGANSampler, PretrainedFeatures, ResampledClassifier
from imbgan.nn import Pretrained

from support import bars, images, quick, small_cnn

transformers = pytest.importorskip("transformers")
DINO, RESNET = "facebook/dinov2-small", "microsoft/resnet-50"


@pytest.mark.parametrize("name", [DINO, RESNET])
def test_features_are_the_networks_own(name):
    X = images((224, 224, 3), (1, 1))[0]
    pixels = (X / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        network = transformers.AutoModel.from_pretrained(name).eval()
        expected = network(torch.tensor(pixels).float().permute(0, 3, 1, 2)).pooler_output.flatten(
            1
        )
    found = PretrainedFeatures(name, device="cpu").fit_transform(X)
    assert found[:, : expected.shape[1]] == pytest.approx(expected.numpy(), abs=2e-3)


@pytest.mark.parametrize("name", [DINO, RESNET])
def test_a_head_learns_from_three_rare_images(name):
    cnn = small_cnn(pretrained=name, pretrained_size=56, logit_adjustment=1, max_epochs="auto")
    X, y = bars((6, 6), seed=1)
    assert (cnn.fit(*bars((18, 3))).predict(X) == y).mean() > 0.9


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X / 255,
        lambda X: X.astype(np.uint16) * 257,
        lambda X: np.stack([X] * 3, axis=3),
        lambda X: torch.tensor(X)[:, None],
        lambda X: TensorDataset(torch.tensor(X), torch.zeros(len(X))),
    ],
)
def test_any_form_of_an_image_has_the_same_features(tiny, convert):
    X = bars((4, 4))[0]
    features = PretrainedFeatures(tiny, device="cpu")  # a GPU's convolutions round more coarsely
    found, expected = (features.fit_transform(rows) for rows in (convert(X), X))
    assert found == pytest.approx(expected, abs=1e-3)


def test_features_feed_a_sampler_and_survive_a_pickle(tiny):
    steps = PretrainedFeatures(tiny), quick(MFCGANSampler), LogisticRegression()
    pipeline, X = make_pipeline(*steps).fit(*bars((40, 10))), bars((5, 5), seed=1)[0]
    assert pickle.loads(pickle.dumps(pipeline)).predict_proba(X) == pytest.approx(
        pipeline.predict_proba(X)
    )


def test_fine_tuning_moves_the_weights_and_not_the_statistics(tiny):
    cnn = small_cnn(pretrained=tiny, fine_tune=True, augmentation=1).fit(*bars((20, 12)))
    before = transformers.AutoModel.from_pretrained(tiny).state_dict()
    after = cnn.module_.trunk.network.state_dict()
    moved = [name for name in before if not torch.equal(before[name], after[name].cpu())]
    assert moved
    assert not any("running" in name for name in moved)
    assert cnn.history[-1, "train_loss"] < cnn.history[0, "train_loss"]


def test_bad_requests_are_named(tiny, tmp_path):
    with pytest.raises(ValueError, match="grey or RGB"):
        PretrainedFeatures(tiny).fit(images((8, 8, 2))[0])
    with pytest.raises(ValueError, match="Cannot load the pretrained"):
        PretrainedFeatures(tmp_path).fit(images()[0])
    with pytest.raises(ValueError, match="need fine_tune=True"):
        small_cnn(pretrained=tiny, mirror=True).fit(*images())


def test_a_frozen_network_sees_each_image_once_and_is_stored_once(tiny, monkeypatch):
    (X, y), forward, seen = bars((30, 10)), Pretrained.forward, []

    def counting(self, images):
        seen.append(len(images))
        return forward(self, images)

    cnn = small_cnn(pretrained=tiny, max_epochs=1)
    alone = clone(cnn).fit(X, y)
    monkeypatch.setattr(Pretrained, "forward", counting)
    model = ResampledClassifier(FlatSampler(RandomOverSampler()), cnn, random_state=0).fit(X, y)
    assert sum(seen) == 40
    chances = model.predict_proba(X[:7])
    assert sum(seen) == 47
    pickled = pickle.dumps(model)
    assert pickled.count(b"model.safetensors") == pickle.dumps(alone).count(b"model.safetensors")
    assert len(pickled) < 4 * len(pickle.dumps(alone))
    assert pickle.loads(pickled).predict_proba(X[:7]) == pytest.approx(chances)
