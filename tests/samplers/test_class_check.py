"""Added rows belong to their class, whatever carries it."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

from imbgan import (
    AnchoredGANSampler,
    BAGANSampler,
    ConvBackbone,
    DAGANSampler,
    DCGANSampler,
    GANSampler,
    MFCGANSampler,
)

from support import labels, quick

ROWS, COLUMNS = np.mgrid[:16, :16]
RUST = np.array([190, 120, 70])


def pixels(values, rng):
    return (values + rng.normal(0, 10, values.shape)).clip(0, 255).astype("uint8")


def slope(rng):
    y = labels(900, 50, 50)
    u, v = (grid - rng.uniform(3, 12, (len(y), 1, 1)) for grid in (COLUMNS, ROWS))
    lean = np.array([0, 1, -1])[y, None, None]
    scratch = np.exp(-((u - lean * v) ** 2) / 2) * (abs(u) + abs(v) < 8)
    X = 60 + 160 * np.where(lean, scratch, np.exp(-(u * u + v * v) / 6))

    def read(new):
        down, up = new[:, 1:, 1:] - new[:, :-1, :-1], new[:, 1:, :-1] - new[:, :-1, 1:]
        return np.where((down**2).mean((1, 2)) < (up**2).mean((1, 2)), 1, 2)

    return pixels(X, rng), y, read


def colour(rng):
    others = rng.uniform(40, 215, (500, 3))
    colours = np.r_[others[abs(others - RUST).max(1) > 25], RUST + rng.uniform(-12, 12, (40, 3))]
    X = pixels(np.tile(colours[:, None, None], (1, 8, 8, 1)), rng)
    y = np.arange(len(X)) >= len(X) - 40
    return X, y, lambda new: abs(new.mean((1, 2)) - RUST).max(1) < 25


def brightness(rng):
    y = labels(400, 40)
    away = rng.choice([-1, 1], len(y)) * rng.uniform(15, 90, len(y))
    levels = 128 + np.where(y, rng.uniform(-6, 6, len(y)), away)
    return (
        pixels(np.tile(levels[:, None, None], (1, 8, 8)), rng),
        y,
        lambda new: abs(new.mean((1, 2)) - 128) < 15,
    )


def position(rng):
    y = labels(400, 40)
    line = 8 + np.where(y, 0, rng.choice([-4, -3, -2, -1, 1, 2, 3, 4], len(y)))
    X = pixels(40.0 + 170 * (line[:, None, None] == ROWS), rng)
    return X, y, lambda new: new.mean(2).argmax(1) == 8


@pytest.mark.parametrize(
    ("kind", "data", "n_steps"),
    [
        (AnchoredGANSampler, slope, 200),
        (MFCGANSampler, slope, 200),
        (AnchoredGANSampler, colour, 0),
        (AnchoredGANSampler, brightness, 0),
        *((kind, position, 0) for kind in (AnchoredGANSampler, DAGANSampler, DCGANSampler)),
    ],
)
def test_images_keep_what_carries_their_class(kind, data, n_steps):
    X, y, read = data(np.random.default_rng(0))
    sampler = quick(
        kind, n_steps=n_steps, batch_size=32, backbone=ConvBackbone(width=4), real_fraction=0
    )
    X_res, y_res = sampler.fit_resample(X, y)
    for new, asked in [(X_res[len(y) :], y_res[len(y) :]), sampler.sample({y_res[-1]: 200})]:
        assert np.mean(read(new.astype(float)) == asked) > 0.93
        assert len(np.unique(new, axis=0)) > 0.7 * len(new)


def test_only_the_change_at_fault_is_weakened_and_that_is_saved(tmp_path):
    X, y, read = colour(np.random.default_rng(0))
    quick(AnchoredGANSampler, n_steps=0).fit(X, y).save(tmp_path / "sampler.pt")
    loaded = GANSampler.load(tmp_path / "sampler.pt")
    augmenter = loaded._model.synthesizer.source.augmenter
    kept = dict(zip(augmenter.knobs, augmenter.kept_by_class[1].tolist(), strict=True))
    assert (kept["colour"] < 1, kept["turn"], kept["bend"]) == (True, 1, 1)
    assert read(loaded.sample({True: 200})[0]).mean() > 0.95
    assert read(loaded.vary(X[y], 5)).mean() > 0.8


def two_tails():
    rng, y = np.random.default_rng(0), labels(800, 50)
    X = rng.normal(size=(len(y), 3))
    X[:, 0] = np.where(y, rng.choice([-4, 4], len(y)) + 0.3 * X[:, 0], X[:, 0].clip(-2.5, 2.5))
    return X, y


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
def test_a_class_in_both_tails_stays_out_of_the_middle(make_each):
    X, y = two_tails()
    sampler = make_each(real_fraction=0)
    for new in (sampler.fit_resample(X, y)[0][len(y) :], sampler.sample({1: 300})[0]):
        assert np.mean(abs(new[:, 0]) > 2) > 0.93


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
def test_a_generator_that_has_learned_nothing_falls_back_on_copies():
    X, y, _ = position(np.random.default_rng(0))
    new = quick(BAGANSampler).fit(X, y).sample({1: 50})[0]
    assert {image.tobytes() for image in new} <= {image.tobytes() for image in X[y == 1]}


@pytest.mark.parametrize("shuffle", [True, False])
def test_a_weak_judge_and_harmless_changes_leave_the_variety_alone(shuffle):
    digits = load_digits()
    y = np.random.default_rng(0).permutation(digits.target) if shuffle else digits.target == 0
    X = digits.images.repeat(2, 1).repeat(2, 2)
    model = quick(AnchoredGANSampler, n_steps=0).fit(X, y)._model
    assert not len(model.guard.checks)
    assert not len(model.synthesizer.source.augmenter.kept_by_class)


def test_a_no_data_pixel_does_not_spread_and_a_hot_spot_that_marks_a_class_stays():
    rng, y = np.random.default_rng(0), labels(240, 20)
    X = rng.random((260, 8, 8), dtype="float32")
    X[np.flatnonzero(y == 0)[0], 0, 0] = -9999
    new = quick(AnchoredGANSampler).fit(X, y).sample({1: 100})[0]
    assert (new.min() >= 0, new.std()) == (True, pytest.approx(X[y == 1].std(), rel=0.3))
    X[X < 0], X[y == 1, 4, 4] = 0, 500
    assert (quick(AnchoredGANSampler).fit(X, y).sample({1: 100})[0].max((1, 2)) > 100).mean() > 0.9


def test_a_mask_level_of_the_rare_class_alone_survives():
    X = np.random.default_rng(0).integers(0, 3, (4000, 4, 4)).repeat(8, 1).repeat(8, 2) * 2
    y = np.isin(np.arange(4000), np.arange(1, 60, 3)).astype(int)
    X[y == 1, 8:24, 8:24] = 3
    new = quick(MFCGANSampler, n_steps=0).fit(X.astype("uint8"), y).sample({1: 50})[0]
    assert set(np.unique(new)) == {0, 2, 3, 4}
