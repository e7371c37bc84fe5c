"""What is found, and what a paste looks like."""

import numpy as np
import pytest
import torch
from scipy import ndimage
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GroupKFold, cross_val_score

from imbgan import GeneratorWarning, TransplantSampler
from imbgan.methods.transplant._locality import Rest, find_whole

from support import labels, parts, quick


def pastes(X, y, **marks):
    sampler = quick(TransplantSampler, real_fraction=0)
    X_res, y_res = sampler.fit_resample(X, y, **marks)
    return X_res[len(X) :], y_res[len(X) :], sampler.sample_indices_[len(X) :]


def changes(added, good):
    """Each paste less the good image that it was made from."""
    nearest = [(image != good).sum(axis=(1, 2)).argmin() for image in added]
    return added.astype(float) - good[nearest]


def learned(X, y, **params):
    return quick(TransplantSampler, n_steps=100, batch_size="auto", **params).fit(X, y)


def test_it_finds_each_class_s_defects_from_labels_alone():
    X, y, masks = parts((80, 8, 8))
    sampler = learned(X, y)
    found = sampler.masks_
    assert sampler.pasted_classes_.tolist() == [1, 2]
    assert not found[y == 0].any()
    assert ((found & masks).sum(axis=(1, 2)) >= 0.9 * masks.sum(axis=(1, 2))).all()
    assert found[y > 0].mean() < 0.15


def test_it_follows_a_long_crack_to_its_ends():
    X, y, _ = parts((80, 8), side=32)
    X[y == 1], cracks = parts((8,), side=32, seed=1)[0], np.zeros((8, 32, 32), dtype=bool)
    for i, crack in enumerate(cracks):
        crack[(10 + i + 3 * np.sin(np.arange(32) / 4 + i)).astype(int), np.arange(32)] = True
    X[y == 1] -= cracks * np.linspace(35, 70, 32).astype(np.uint8)
    found = learned(X, y).masks_[y == 1]
    assert found[cracks].mean() > 0.9
    assert found.mean() < 0.35


def test_a_class_that_the_whole_image_makes_is_varied_and_the_others_are_pasted():
    X, y, _ = parts((80, 8, 8))
    X[y == 2] = ndimage.gaussian_filter(parts((8,), seed=1)[0], (0, 2, 2))
    with pytest.warns(GeneratorWarning, match="Class 2 is made by the whole image"):
        sampler = learned(X, y)
    assert sampler.pasted_classes_.tolist() == [1]
    assert not sampler.masks_[y == 2].any()
    grain = np.abs(np.diff(sampler.sample({2: 30})[0].astype(float))).mean(axis=(1, 2))
    assert grain.max() < 3  # a good image's is 6.8


def test_objects_on_a_plain_backdrop_are_not_pasted_on_each_other():
    digits = load_digits()
    rows = np.concatenate(
        [np.flatnonzero(digits.target == k)[:n] for k, n in [(8, 150), (3, 8), (9, 8)]]
    )
    X = np.pad(digits.images[rows].repeat(2, 1).repeat(2, 2), ((0, 0), (4, 4), (4, 4)))
    with pytest.warns(GeneratorWarning, match="Class 3, 9 is made by the whole image"):
        assert not len(learned(X, digits.target[rows]).pasted_classes_)


def test_the_rest_of_an_image_counts_against_pasting_sooner_among_unlike_objects():
    X, y, masks = parts((80, 8))
    images, masks = (
        torch.tensor(X[:, None] / 128 - 1).float(),
        torch.tensor(masks[y == 1, None]).float(),
    )
    own, good = images[y == 1], images[y == 0]
    rests = {1: Rest.of(own, good, masks), 2: Rest.of(own + 0.6, good, masks), 3: Rest(0.85, 0.1)}
    assert find_whole(rests, good) == [2]
    digits = torch.tensor(load_digits().images[:100, None] / 8 - 1).float()
    assert find_whole({3: rests[3]}, digits) == [3]
    assert find_whole(rests | {4: rests[2]}, good) == [2, 3, 4]


def test_a_paste_is_a_good_image_with_one_whole_defect():
    X, y, masks = parts((100, 6, 6))
    added, y_added, sources = pastes(X, y, masks=masks)
    assert (y[sources] == y_added).all()
    change = changes(added, X[y == 0])
    signed = change * np.where(y_added == 1, -1, 1)[:, None, None]
    sizes = (signed > 20).sum(axis=(1, 2))
    assert sizes.min() >= 6  # of 16 pixels, which a stretch changes
    assert 15 < sizes.mean() < 19
    assert (change != 0).mean(axis=(1, 2)).max() < 0.25
    assert not (signed > 20)[:, [0, -1]].any()
    assert len({tuple(np.argwhere(own > 20)[0]) for own in signed}) > 60


def test_the_rim_of_a_paste_is_no_seam():
    """Sound regions are pasted, so only a seam could tell the pastes from good images."""
    X, y, _ = parts((400, 40))
    X[y == 1] = parts((40,), seed=1)[0]
    added, _, sources = pastes(X, y, boxes=[(6, 6, 16, 16) if label else None for label in y])
    images = np.r_[added, parts((len(added),), seed=2)[0]].astype(float)
    steps = np.abs(np.diff(ndimage.uniform_filter1d(images, 8, axis=1), 2, axis=2))[:, 10]
    means = ndimage.uniform_filter(images, (0, 6, 6)) - images.mean(axis=(1, 2), keepdims=True)
    features = np.c_[steps, means[:, 10], images[:, 8:14, 8:14].std(axis=(1, 2))]
    is_paste, forest = (
        np.arange(len(images)) < len(added),
        RandomForestClassifier(30, random_state=0),
    )
    groups = np.r_[sources, sources]  # or the forest would know a region by its own grain
    scores = cross_val_score(
        forest, features, is_paste, groups=groups, cv=GroupKFold(3), scoring="roc_auc"
    )
    assert scores.mean() < 0.7


def test_a_defect_stays_in_its_class_s_area_or_at_its_edge():
    y, rng = labels(100, 8, 8, 8), np.random.default_rng(0)
    X, masks = parts((len(y),), side=32)[0], np.zeros((len(y), 32, 32), dtype=bool)
    for mask, label in zip(masks, y, strict=True):
        top, left = rng.integers(3, 25), [0, rng.integers(5, 8), rng.integers(20, 23), 0][label]
        mask[top : top + 4, left : left + 4] = label > 0
    X[masks] -= 70
    added, y_added, _ = pastes(X, y, masks=masks)
    columns = (changes(added, X[y == 0]) < -25).any(axis=1)
    assert not columns[y_added == 1, 16:].any()
    assert not columns[y_added == 2, :16].any()
    assert columns[y_added == 3, 0].all()
    assert not columns[y_added == 1, 0].any()


def test_a_gap_is_pasted_only_across_a_track():
    y, rng = labels(100, 8), np.random.default_rng(0)
    X, masks = np.full((len(y), 32, 32), 255, np.uint8), np.zeros((len(y), 32, 32), dtype=bool)
    for image, mask, label in zip(X, masks, y, strict=True):
        top, left = rng.integers(5, 23, 2)
        image[top : top + 4] = 0
        mask[top : top + 4, left : left + 3] = label
    X[masks] = 255
    added = pastes(X, y, masks=masks)[0]
    assert set(np.unique(added)) == {0, 255}
    n_pieces = np.array([ndimage.label(image == 0)[1] for image in added])
    assert np.mean(n_pieces == 2) > 0.95


def test_a_dark_defect_is_not_pasted_where_it_cannot_be_seen():
    X, y, masks = parts((100, 6))
    dark = np.flatnonzero(y == 0)[::2]
    X[dark] //= 20
    added = pastes(X, y, masks=masks)[0]
    assert np.median(added, axis=(1, 2)).min() > 80


def test_a_defect_with_no_place_keeps_its_own_image():
    X, y, masks = parts((40, 6))
    X[y == 0] //= 20
    added = pastes(X, y, masks=masks)[0]
    assert np.median(added, axis=(1, 2)).min() > 40
    assert not any((image == X).all(axis=(1, 2)).any() for image in added)
