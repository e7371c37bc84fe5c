"""Samplers really learn each class's distribution.

Each test of what training gives fails with the optimisers turned off, and with the generator's
gradient reversed. Its comment has the figures over several seeds, and those with no training.
"""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin, pairwise_distances_argmin_min

from imbgan import (
    ACGANSampler,
    AnchoredGANSampler,
    Callback,
    ConvBackbone,
    DAGANSampler,
    DCGANSampler,
    FSCGANSampler,
    GeneratorWarning,
    HexaGANSampler,
    MFCGANSampler,
    MLPBackbone,
)
from imbgan.nn import RandomSource

from support import SAMPLERS, bars, images, labels, quick, table

# FSC-GAN's loss never ties a fake class to its real twin, so it has tests of its own.
right_by_their_loss = pytest.mark.parametrize("kind", [ACGANSampler, MFCGANSampler])


CENTRES, COLOURS = np.array([[0, 0], [4, 0], [0, 4]]), np.array(["red", "green", "blue"])


def generate_blobs(kind, **params):
    y = labels(600, 60, 60)
    noise = np.random.default_rng(0).normal(0, 0.7, (len(y), 2))
    X = pd.DataFrame(CENTRES[y] + noise, columns=["a", "b"]).assign(colour=COLOURS[y])
    return kind(random_state=0, **params).fit(X, y).sample(300)


def unchecked(sampler, n_rows=200):
    """Each class's rows before the class check, which would hide what was learned."""
    model, asked = sampler._model, np.arange(len(sampler.classes_)).repeat(n_rows)
    made = model.draw(
        model.synthesizer.oversample, asked, RandomSource(0), np.random.default_rng(0)
    )
    rows = model.codec.write(made, {}, {})
    return rows.reshape(-1, n_rows, *rows.shape[1:])


class RepeatEachUpdate(Callback):
    """Takes steps of one network at a time, always on the same batch and noise."""

    def on_train_end(self, training):
        stepper, self.losses_ = training.stepper, {}
        stepper.uses_graphs, state = False, stepper.random.generator.get_state()
        for stage in training.stages:
            for update in stage.updates:
                alone, losses = dataclasses.replace(stage, updates=[update]), []
                for _ in range(6):
                    stepper.random.generator.set_state(state)
                    losses.append(stepper(alone).item())
                self.losses_[update.name] = losses[0], losses[-1]


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
@pytest.mark.parametrize("data", [table, images])
@pytest.mark.parametrize("kind", SAMPLERS)
def test_every_network_descends_its_own_loss(kind, data):
    repeat = RepeatEachUpdate()
    quick(kind, n_steps=1, batch_size=32, learning_rate=1e-4, callbacks=[repeat]).fit(*data())
    assert len(repeat.losses_) >= 2
    assert not [name for name, (first, last) in repeat.losses_.items() if not last < first]


@right_by_their_loss
def test_the_plain_generator_learns_table_classes(kind):
    """With no Gaussian start, everything that is right here was learned in the game."""
    new, y_new = generate_blobs(kind, backbone=MLPBackbone(gaussian_start=False), n_steps=600)
    for code in range(3):
        rows = new[y_new == code]
        assert rows[["a", "b"]].mean().tolist() == pytest.approx(CENTRES[code], abs=0.7)
        assert rows[["a", "b"]].std().between(0.3, 1.3).all()
        assert (rows["colour"] == COLOURS[code]).mean() > 0.9


def test_fsc_gan_keeps_each_class_at_its_defaults():
    new, y_new = generate_blobs(FSCGANSampler)
    means = new[["a", "b"]].groupby(y_new).mean().to_numpy()
    assert pairwise_distances_argmin(means, CENTRES).tolist() == [0, 1, 2]
    assert (new["colour"] == COLOURS[y_new]).mean() > 0.95


def test_plain_fsc_gan_gives_no_rows_of_the_classes_that_it_swaps():
    with (
        pytest.warns(GeneratorWarning, match="has not learned class"),
        pytest.raises(ValueError, match="belong to another class"),
    ):
        generate_blobs(FSCGANSampler, backbone=MLPBackbone(gaussian_start=False), n_steps=600)


@right_by_their_loss
def test_the_plain_generator_learns_image_classes(kind):
    X, y = bars((200, 30))
    backbone = ConvBackbone(
        width=8, gaussian_start=False, augmentation=0, output_moves=0, learn_mirroring=False
    )
    new, y_new = kind(backbone=backbone, n_steps=400, random_state=0).fit(X, y).sample(100)
    judge = LogisticRegression().fit(X.reshape(len(X), -1) / 255, y)
    assert judge.score(new.reshape(len(new), -1) / 255, y_new) > 0.9


@pytest.mark.parametrize("kind", [ACGANSampler, MFCGANSampler, DCGANSampler])
def test_training_finds_each_classs_own_shape(kind):
    """The classes are rings around one centre, which the Gaussian start cannot draw."""
    rng, y = np.random.default_rng(0), labels(600, 300)
    angle = rng.uniform(0, 2 * np.pi, len(y))
    X = np.c_[np.cos(angle), np.sin(angle)] * (1 + y + rng.normal(0, 0.05, len(y)))[:, None]
    sampler = kind(n_steps=400, learning_rate=3e-3, backbone=MLPBackbone(width=32), random_state=0)
    radii = np.linalg.norm(unchecked(sampler.fit(X, y), 500), axis=2)
    assert np.abs(radii - [[1], [2]]).mean() < 0.3  # .11 to .22; untrained, .54


def test_training_sharpens_the_gaussian_starts_images():
    X, y = bars((100, 100), 8)
    X[0, 0] = np.arange(31, 231, 25)  # so many levels are no longer a mask's
    backbone = ConvBackbone(width=8, output_moves=0, augmentation=0, learn_mirroring=False)
    new = unchecked(quick(MFCGANSampler, n_steps=200, batch_size=16, backbone=backbone).fit(X, y))
    assert ((new > 70) & (new < 190)).mean() < 0.09  # .05 to .08; untrained, .18


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
@pytest.mark.parametrize(
    ("kind", "params", "most"),
    [
        (FSCGANSampler, {"n_steps": 600}, 2.0),
        (HexaGANSampler, {"n_steps": 700, "batch_size": 32}, 1.2),
    ],
)
def test_a_plain_generator_reaches_every_cluster(kind, params, most):
    """FSC-GAN may swap the labels. It gave 1.1 to 1.8, HexaGAN .08 to .85, and no training 2.3."""
    y = labels(300, 60, 60)
    X = CENTRES[y] + np.random.default_rng(0).normal(0, 0.7, (len(y), 2))
    sampler = kind(backbone=MLPBackbone(gaussian_start=False, width=64), random_state=0, **params)
    new = unchecked(sampler.fit(X, y)).reshape(-1, 2)
    assert pairwise_distances_argmin_min(CENTRES, new)[1].max() < most


def test_anchored_learns_to_move_images_the_way_that_real_ones_differ():
    steps, y = np.arange(12), labels(200, 200)
    across = 5.5 + np.random.default_rng(0).uniform(-2, 2, (400, 1, 1))
    X = (40 + 180 * np.exp(-((steps - across) ** 2 + (steps[:, None] - 5.5) ** 2) / 4)).round()
    sampler = AnchoredGANSampler(n_steps=60, backbone=ConvBackbone(width=8), random_state=0)
    new = sampler.fit(X, y).vary(X[np.abs(across - 5.5).argmin()], 300)
    mass = (new - np.median(new, axis=(1, 2), keepdims=True)).clip(0) ** 2
    sideways, upwards = ((mass.sum(axis) @ steps / mass.sum((1, 2))).std() for axis in (1, 2))
    assert sideways > max(0.7, upwards)  # .82 to .90; untrained, .32 each way


@pytest.mark.parametrize(
    ("kind", "n_steps", "rate", "least"),
    [(AnchoredGANSampler, 150, 3e-3, 0.7), (DAGANSampler, 600, 5e-3, 0.4)],
)
def test_table_variants_learn_the_spread_of_their_class(kind, n_steps, rate, least):
    """It is 1. The anchored sampler gave .85 to 1.16, DAGAN .52 to 1.19, and no training .28."""
    rng, y = np.random.default_rng(0), labels(300, 300)
    X = np.c_[rng.normal(size=600), 4 * y + rng.normal(0, 0.05, 600)]
    backbone = MLPBackbone(width=32, gaussian_start=False)
    sampler = kind(n_steps=n_steps, learning_rate=rate, backbone=backbone, random_state=0)
    assert least < sampler.fit(X, y).vary(X[:1] * [0, 1], 300)[:, 0].std() < 1.6


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
def test_plain_dagan_learns_to_draw_a_classmate():
    y, shapes = labels(60, 60), np.zeros((2, 8, 8))
    shapes[0, 3:5] = shapes[1, :, 3:5] = 1
    X = shapes[y] + np.random.default_rng(0).normal(0, 0.01, (120, 8, 8))
    backbone = ConvBackbone(width=4, output_moves=0, gaussian_start=False)
    sampler = quick(DAGANSampler, n_steps=150, batch_size=16, learning_rate=5e-3, backbone=backbone)
    new = unchecked(sampler.fit(X, y), 50)
    assert np.abs(new - shapes[:, None]).mean() < 0.15  # .03 to .10; untrained, .6


@pytest.mark.parametrize("kind", SAMPLERS)
def test_default_networks_keep_classes_apart(kind):
    X, y = bars((100, 20), 8)
    new, y_new = kind(n_steps=30, random_state=0).fit(X, y).sample(100)
    judge = LogisticRegression().fit(X.reshape(len(X), -1) / 255, y)
    assert judge.score(new.reshape(len(new), -1) / 255, y_new) > 0.9


@pytest.mark.parametrize(
    ("kind", "is_used"), [(ACGANSampler, False), (FSCGANSampler, True), (MFCGANSampler, True)]
)
def test_who_learns_from_unlabelled_rows(kind, is_used):
    X, y = table((60, 20))
    y[:30] = -1
    # Shuffling each column keeps its scale, so only training can tell the two sets apart.
    other = np.r_[np.random.default_rng(0).permuted(X[:30], axis=0), X[30:]]
    histories = [quick(kind, unlabeled=-1).fit(rows, y).history_ for rows in (X, other)]
    losses = [history[-1]["discriminator"] for history in histories]
    assert (abs(losses[0] - losses[1]) > 1e-4) == is_used


@pytest.mark.filterwarnings("ignore::imbgan.SmallClassWarning")
@pytest.mark.parametrize("is_symmetric", [False, True])
def test_anchored_mirrors_only_data_that_is_symmetric(is_symmetric):
    X, y = load_digits(return_X_y=True)
    X = X.reshape(-1, 8, 8)
    if is_symmetric:
        X = np.where(np.random.default_rng(0).random((len(X), 1, 1)) < 0.5, X[:, :, ::-1], X)
    # The probe is one image, too few to veto a reflection as a lopsided class would.
    y, X = np.r_[y, [10]], np.r_[X, X[y == 7][:1]]
    sampler = AnchoredGANSampler(
        backbone=ConvBackbone(width=8, output_moves=0), n_steps=200, random_state=0
    )
    new, seven = sampler.fit(X, y).sample({10: 200})[0], X[-1]
    views = [seven, seven[:, ::-1], seven[::-1], seven.T]
    nearest = np.argmax([(new * view).sum((1, 2)) for view in views], axis=0)
    shares = np.bincount(nearest, minlength=4) / len(new)
    assert shares == pytest.approx([0.5, 0.5, 0, 0] if is_symmetric else [1, 0, 0, 0], abs=0.12)


def test_classes_that_mirror_each_other_are_not_mirrored():
    y = labels(600, 600)
    X = np.random.default_rng(0).integers(0, 60, (len(y), 8, 8), dtype=np.uint8)
    X[y == 0, :, :3] += 150
    X[y == 1, :, -3:] += 150
    sampler = quick(MFCGANSampler, backbone=ConvBackbone(output_moves=0), n_steps=200)
    new, _ = sampler.fit(X, y).sample({0: 100})
    assert (new[:, :, :3].mean((1, 2)) > new[:, :, -3:].mean((1, 2))).all()
