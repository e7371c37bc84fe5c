"""Samplers really learn each class's distribution."""

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin

from imbgan import (
    ACGANSampler,
    AnchoredGANSampler,
    ConvBackbone,
    FSCGANSampler,
    GeneratorWarning,
    MFCGANSampler,
    MLPBackbone,
)
from imbgan.nn import RandomSource

from support import bars, labels, quick, table

# FSC-GAN's loss never ties a fake class to its real twin, so it has tests of its own.
right_by_their_loss = pytest.mark.parametrize("kind", [ACGANSampler, MFCGANSampler])


CENTRES, COLOURS = np.array([[0, 0], [4, 0], [0, 4]]), np.array(["red", "green", "blue"])


def generate_blobs(kind, **params):
    y = labels(600, 60, 60)
    noise = np.random.default_rng(0).normal(0, 0.7, (len(y), 2))
    X = pd.DataFrame(CENTRES[y] + noise, columns=["a", "b"]).assign(colour=COLOURS[y])
    return kind(random_state=0, **params).fit(X, y).sample(300)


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


@right_by_their_loss
def test_training_finds_each_classs_own_shape(kind):
    """The classes are rings around one centre, which the Gaussian start cannot draw."""
    rng, y = np.random.default_rng(0), labels(600, 300)
    angle = rng.uniform(0, 2 * np.pi, len(y))
    X = np.c_[np.cos(angle), np.sin(angle)] * (1 + y + rng.normal(0, 0.05, len(y)))[:, None]

    def distances_from_own_ring(n_steps):
        sampler = kind(n_steps=n_steps, random_state=0)
        model = sampler.fit(X, y)._model  # past the class check, which would hide what was learned
        new = model.synthesizer.oversample(torch.arange(2).repeat_interleave(500), RandomSource(0))
        rows = model.codec.write(model.codec.draft(new), {}, {})
        return np.abs(np.hypot(*rows.T).reshape(2, -1) - [[1], [2]]).mean(axis=1)

    assert (distances_from_own_ring(700) < 0.6 * distances_from_own_ring(1)).all()


def test_default_networks_keep_classes_apart(make_each):
    X, y = bars((100, 20))
    new, y_new = make_each(n_steps=30, batch_size="auto").fit(X, y).sample(100)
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
