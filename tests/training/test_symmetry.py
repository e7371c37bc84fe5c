"""A sampler with no GAN, and the CNN, learn their reflections with the same part."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

from imbgan import ConvBackbone, GANSampler
from imbgan.synthesis import RealRows
from imbgan.training import Method

from support import small_cnn, table

DIGITS = load_digits()
IS_TURNED = np.random.default_rng(0).random((len(DIGITS.images), 1, 1)) < 0.5
EITHER_WAY = np.where(IS_TURNED, DIGITS.images[:, :, ::-1], DIGITS.images)


class Copying(Method):
    def build_source(self):
        return RealRows()


class Copier(GANSampler):
    method = Copying


@pytest.mark.parametrize(("X", "flips"), [(DIGITS.images, ()), (EITHER_WAY, ("left-right",))])
def test_the_cnn_flips_only_the_way_that_the_images_do(X, flips):
    model = small_cnn(mirror="auto", max_epochs=1, batch_size=256).fit(X, DIGITS.target)
    assert model.flips_ == flips
    assert (model.augmentation_.mirror is not None) == bool(flips)


def test_a_source_with_no_critic_gets_reflections_at_its_defaults():
    sampler = Copier(backbone=ConvBackbone(output_moves=0), random_state=0)
    new = sampler.fit(EITHER_WAY, DIGITS.target).sample({7: 50})[0]
    assert {entry["stage"] for entry in sampler.history_} == {"symmetry"}
    mirrored = {image.tobytes() for image in EITHER_WAY[:, :, ::-1]}
    assert all(image.tobytes() in mirrored for image in new)


def test_with_nothing_to_learn_it_takes_no_step():
    sampler = Copier(random_state=0)
    assert np.bincount(sampler.fit_resample(*table())[1]).tolist() == [40, 40]
    assert sampler.history_ == []


def test_handedness_that_no_class_mean_shows_is_learned():
    """A corner lies anywhere, so only a trained network can tell which way it points."""
    rng, corner = np.random.default_rng(0), np.zeros((8, 8))
    corner[0, :3] = corner[:3, 0] = 1
    X = np.array([np.roll(corner, shift, (0, 1)) for shift in rng.integers(8, size=(1000, 2))])
    sampler = Copier(backbone=ConvBackbone(output_moves=0), random_state=0)
    mirror = sampler.fit(X, np.arange(1000) % 2)._model.synthesizer.steps[-1]
    assert mirror.allowed.tolist() == [False, False, True]
