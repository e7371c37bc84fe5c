import pickle

import numpy as np
import pytest
import torch

from imbgan import (
    ACGANSampler,
    AnchoredGANSampler,
    BAGANSampler,
    Callback,
    Checkpoint,
    DCGANSampler,
    FSCGANSampler,
    GANSampler,
    GeneratorWarning,
    MFCGANSampler,
    ResampledDataset,
    ResNetBackbone,
)
from imbgan.nn import RandomSource, ResNetGenerator

from support import images, quick

pytestmark = pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")


def narrow(kind=MFCGANSampler, **params):
    return quick(kind, **{"backbone": ResNetBackbone(width=4), **params})


def test_a_narrow_one_learns_each_class():
    """One class is bright on the left and the other on the right, by an amount that varies."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [300, 40])
    is_lit = (np.arange(8) < 4) ^ y[:, None, None].astype(bool)
    X = is_lit * rng.uniform(0.5, 1, (340, 1, 1)) + rng.normal(0, 0.02, (340, 8, 8))
    backbone = ResNetBackbone(width=8, augmentation=0.2, output_moves=0, learn_mirroring=False)
    # In so short a fit, the rare class learns its variety only from large, balanced batches.
    settings = {"n_steps": 500, "batch_size": 32, "learning_rate": 2e-3, "class_balance": 1}
    sampler = narrow(backbone=backbone, **settings).fit(X, y)
    new, labels = sampler.sample(200)
    halves = new.reshape(400, 8, 2, 4).mean((1, 3))
    assert (halves.argmax(1) == labels).mean() > 0.98
    lit = np.stack([halves[labels == label, label] for label in (0, 1)])
    # Ten seeds gave means of .74 to .80, and spreads of .08 to .16. The real ones are .75 and .14.
    assert lit.mean(1) == pytest.approx(0.77, abs=0.06)
    assert lit.std(1) == pytest.approx(0.13, abs=0.06)


def test_a_generator_with_a_tenth_of_the_real_variance_has_collapsed(monkeypatch):
    X, y = images(counts=(60, 60))

    def one_noisy_image(self, labels, random):
        return random.signed(len(labels), 1, 8, 8) * 0.1**0.5 + 0 * self.stem.bias[0]

    monkeypatch.setattr(ResNetGenerator, "forward", one_noisy_image)
    with pytest.warns(GeneratorWarning, match="collapsed for class 0, 1"):
        narrow().fit(X, y)


@pytest.mark.parametrize("kind", [MFCGANSampler, ACGANSampler, FSCGANSampler, DCGANSampler])
def test_each_sampler_fits_and_saves(kind, tmp_path):
    X, y = images((10, 13, 3))
    y[:4] = -1
    sampler = narrow(kind, unlabeled=-1)
    assert sampler.fit_resample(X, y)[0].shape[1:] == X.shape[1:]
    sampler.save(tmp_path / "gan.pt")
    for copy in (GANSampler.load(tmp_path / "gan.pt"), pickle.loads(pickle.dumps(sampler))):
        assert np.array_equal(copy.sample(3, 0)[0], sampler.sample(3, 0)[0])


@pytest.mark.parametrize("shape", [(2, 2), (28, 28), (4, 33, 17), (128, 96, 3)])
def test_any_size_up_to_128(shape):
    X, y = images(shape, (4, 2))
    with pytest.warns(UserWarning, match="Too few rows"):
        assert narrow(batch_size=1).fit(X, y).sample(1)[0].shape == (2, *shape)


def test_a_sample_does_not_depend_on_its_batch_mates():
    synthesizer = narrow(n_steps=5).fit(*images())._model.synthesizer
    alone, mixed = (
        synthesizer.source.sample(torch.tensor(labels), RandomSource(0))[0]
        for labels in ([1, 1, 1], [1, 0, 0])
    )
    assert torch.allclose(alone, mixed, atol=1e-6)


def test_a_dataset_makes_new_images_on_demand():
    X, y = images()
    balanced = ResampledDataset(narrow(real_fraction=0), X, y)
    (first, label), (second, _) = balanced[-1], balanced[-1]
    assert (len(balanced), label, first.shape, first.dtype) == (48, 1, X.shape[1:], X.dtype)
    assert not np.array_equal(first, second)


class Kill(Callback):
    def on_report(self, training):
        raise KeyboardInterrupt


def test_a_resumed_fit_gives_the_same_rows(tmp_path):
    checkpoint = Checkpoint(tmp_path, every=25)
    with pytest.raises(KeyboardInterrupt):
        narrow(n_steps=28, callbacks=[checkpoint, Kill()]).fit(*images())
    resumed, whole = (narrow(n_steps=28, callbacks=c).fit(*images()) for c in ([checkpoint], []))
    assert np.array_equal(resumed.sample(4)[0], whole.sample(4)[0])


def test_bad_requests_are_named():
    with pytest.raises(ValueError, match=r"up to 128 pixels.*AnchoredGANSampler"):
        narrow().fit(*images((129, 64)))
    with pytest.raises(ValueError, match="holds signals"):
        narrow().fit(*images((3, 100)))
    for kind in (AnchoredGANSampler, BAGANSampler):
        with pytest.raises(ValueError, match="needs ConvBackbone"):
            narrow(kind).fit(*images())
