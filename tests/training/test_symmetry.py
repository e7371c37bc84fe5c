"""A sampler with no GAN, and the CNN, learn their reflections with the same part."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

from imbgan import ConvBackbone, GANSampler
from imbgan.nn import FLIPS
from imbgan.synthesis import RealRows
from imbgan.training import Method

from support import images, small_cnn, table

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
    model = small_cnn(max_epochs=2, width=2).fit(X, DIGITS.target)
    assert model.flips_ == flips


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


def corners(n_rows):
    """An L with arms of two lengths, turned any way but never mirrored."""
    rng, shape = np.random.default_rng(0), np.zeros((10, 10))
    shape[1, 1:6] = shape[1:4, 1] = 1
    return np.array([np.rot90(shape, k) for k in rng.integers(4, size=n_rows)])


def test_the_cnn_finds_turns_where_no_flip_is_safe():
    model = small_cnn(max_epochs=2, width=2).fit(corners(2000), np.arange(2000) % 2)
    assert model.flips_ == ("half turn", "quarter turn")


@pytest.mark.parametrize(
    ("names", "n_views"),
    [([], 1), (["up-down"], 2), (["half turn"], 2), (["quarter turn"], 4), (list(FLIPS), 8)],
)
def test_a_sampler_takes_declared_flips_with_no_training(names, n_views):
    X = np.tile(corners(1), (40, 1, 1))
    sampler = Copier(n_steps=0, backbone=ConvBackbone(output_moves=0, mirror=names), random_state=0)
    sampler.set_params(sampling_strategy={1: 220}, real_fraction=0)
    new = np.unique(sampler.fit_resample(X, np.arange(40) % 2)[0], axis=0)
    turns = {np.rot90(X[0], k).tobytes() for k in range(4)}
    assert len(new) == n_views
    assert all(image.tobytes() in turns for image in new) == (
        len(names) < 2 and "up-down" not in names
    )


def test_a_flip_that_the_images_cannot_have_is_named():
    with pytest.raises(ValueError, match="'quarter turn' is for square images"):
        small_cnn(mirror=["quarter turn"]).fit(*images((8, 12)))
    with pytest.raises(ValueError, match="'mirror' parameter"):
        Copier(backbone=ConvBackbone(mirror=["sideways"])).fit(*images())
