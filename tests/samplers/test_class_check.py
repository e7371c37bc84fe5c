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
    GeneratorWarning,
    MFCGANSampler,
)
from imbgan.methods import MFCGAN
from imbgan.synthesis import ClassCheck, RealRows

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


def colour(rng, n_rare=40):
    others = rng.uniform(40, 215, (500, 3))
    colours = np.r_[
        others[abs(others - RUST).max(1) > 25], RUST + rng.uniform(-12, 12, (n_rare, 3))
    ]
    X = pixels(np.tile(colours[:, None, None], (1, 8, 8, 1)), rng)
    y = np.arange(len(X)) >= len(X) - n_rare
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
def test_a_generator_that_has_learned_nothing_adds_copies_and_samples_none():
    X, y, _ = position(np.random.default_rng(0))
    sampler = quick(BAGANSampler, real_fraction=0)
    added = sampler.fit_resample(X, y)[0][len(y) :]
    assert {image.tobytes() for image in added} <= {image.tobytes() for image in X[y == 1]}
    with pytest.raises(ValueError, match=r"Cannot draw class 1: .* belong to another class"):
        sampler.sample({1: 5})


@pytest.mark.parametrize("shuffle", [True, False])
def test_a_weak_judge_and_harmless_changes_leave_the_variety_alone(shuffle):
    digits = load_digits()
    y = np.random.default_rng(0).permutation(digits.target) if shuffle else digits.target == 0
    X = digits.images.repeat(2, 1).repeat(2, 2)
    model = quick(AnchoredGANSampler, n_steps=0).fit(X, y)._model
    assert not any(isinstance(check, ClassCheck) for check in model.guard.checks)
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


@pytest.mark.parametrize(("n_rare", "n_columns"), [(30, 30), (30, 150), (6, 30)])
@pytest.mark.parametrize("shape", ["tails", "bands"])
def test_one_telling_column_is_found_among_many(shape, n_rare, n_columns):
    rng, y = np.random.default_rng(1), labels(1000, n_rare)
    X, sides = rng.normal(size=(len(y), n_columns)), np.resize([-1, 1], n_rare)
    if shape == "bands":
        others = rng.uniform(-7, 7, 3000)
        X[y == 0, 0] = others[abs(abs(others) - 4) > 1][:1000]
    X[y == 0, 0] = X[y == 0, 0].clip(-3, 3) if shape == "tails" else X[y == 0, 0]
    X[y == 1, 0] = 4 * sides + rng.uniform(-0.5, 0.5, n_rare)
    added = quick(MFCGANSampler, n_steps=0, real_fraction=0).fit_resample(X, y)[0][len(y) :]
    assert np.mean(abs(abs(added[:, 0]) - 4) <= 1) > 0.95
    assert len(np.unique(added, axis=0)) > 900


@pytest.mark.filterwarnings("ignore::imbgan.SmallClassWarning")
@pytest.mark.parametrize("n_rare", [2, 6, 10])
@pytest.mark.parametrize("seed", range(3))
def test_a_few_images_keep_their_colour(n_rare, seed):
    X, y, read = colour(np.random.default_rng(seed), n_rare)
    added = quick(AnchoredGANSampler, n_steps=0).fit_resample(X, y)[0][len(y) :]
    assert read(added).mean() > 0.9


class Swapped(RealRows):
    def forward(self, labels, random):
        rows = super().forward(1 - labels, random)
        return rows + 0.02 * random.normal(*rows.shape)


class SwappingSampler(GANSampler):
    method = type("Swapping", (MFCGAN,), {"build_source": lambda self: Swapped()})


@pytest.mark.filterwarnings("error::imbgan.GeneratorWarning")
def test_the_order_of_the_rows_does_not_make_classes_seem_to_differ():
    """Both classes run through the same 25 cells, of which an even thinning would skip some."""
    X = np.c_[np.divmod(np.arange(1225) % 25, 5)]
    new = quick(MFCGANSampler, n_steps=0).fit(X, np.arange(1225) >= 625).sample({True: 1000})[0]
    assert len(np.unique(new, axis=0)) == 25


def test_swapped_classes_are_refused_where_the_judge_is_weak():
    rng, y = np.random.default_rng(0), labels(400, 200)
    X = pixels(np.tile((120 + 14 * y + rng.normal(0, 20, len(y)))[:, None, None], (1, 8, 8)), rng)
    sampler = quick(SwappingSampler, n_steps=0, real_fraction=0)
    with pytest.warns(GeneratorWarning, match="draws another class"):
        added = sampler.fit_resample(X, y)[0][len(y) :]
    assert {image.tobytes() for image in added} <= {image.tobytes() for image in X[y == 1]}
    with pytest.raises(ValueError, match="Cannot draw class 1"):
        sampler.sample({1: 5})


@pytest.mark.parametrize("kind", [AnchoredGANSampler, MFCGANSampler])
@pytest.mark.parametrize(("mark", "dtype"), [(-9999, "float32"), (0, "uint8"), (65535, "uint16")])
def test_no_data_marks_stay_whole_and_keep_their_share(kind, mark, dtype, tmp_path):
    y = labels(120, 30)
    X = np.random.default_rng(0).uniform(100, 200, (len(y), 12, 12, 3)).astype(dtype)
    X[::3, 3:8, 3:8] = mark
    sampler = quick(kind, real_fraction=0)
    added = sampler.fit_resample(X, y)[0][len(y) :]
    sampler.save(tmp_path / "sampler.pt")
    for new in (added, GANSampler.load(tmp_path / "sampler.pt").sample({1: 200})[0]):
        is_marked = new == mark
        assert (is_marked | (new >= 100) & (new <= 200)).all()
        assert (is_marked.all(axis=3) == is_marked.any(axis=3)).all()
        assert is_marked.mean() == pytest.approx((X[y == 1] == mark).mean(), rel=0.5)
        assert new[~is_marked].std() > 15


def test_an_on_off_channel_keeps_its_levels_and_its_one_switch():
    rng, y, time = np.random.default_rng(0), labels(200, 30), np.arange(64)
    wave = np.sin(time / 3 + rng.random((230, 1))) + 0.1 * rng.normal(size=(230, 64))
    X = np.stack([wave, time > rng.integers(48, 54, (230, 1))], axis=1)
    valve = quick(AnchoredGANSampler, real_fraction=0).fit_resample(X, y)[0][230:, 1]
    assert set(np.unique(valve)) == {0, 1}
    assert np.mean(valve.max(axis=1) == 1) > 0.95
