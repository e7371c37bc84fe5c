"""TransplantSampler keeps the samplers' promises, and its masks reach it through every wrapper."""

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
import torch
from imblearn import FunctionSampler
from imblearn.pipeline import Pipeline, make_pipeline
from sklearn.model_selection import GridSearchCV
from torch.utils.data import TensorDataset

from imbgan import (
    Callback,
    Checkpoint,
    ConvBackbone,
    GANSampler,
    GeneratorWarning,
    ResampledClassifier,
    ResampledDataset,
    TransplantSampler,
    compare_samplers,
    plot_transplants,
)

from support import NeverTrains, assert_same, parts, quick, small_cnn, table

X, y, MASKS = parts((36, 9))
BOXES = [
    (*np.argwhere(m).min(0)[::-1], *np.argwhere(m).max(0)[::-1] + 1) if m.any() else None
    for m in MASKS
]


def sampler(**params):
    return quick(TransplantSampler, **params)


def colour(images):
    return np.stack([images, images // 2, 255 - images], axis=-1)


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X.astype(np.uint16) * 200,
        lambda X: X / np.float32(50) - 7,
        lambda X: X < 70,
        lambda X: X[:, :21],
        colour,
        lambda X: torch.tensor(colour(X)).permute(0, 3, 1, 2),
        list,
    ],
)
def test_the_output_has_the_form_of_the_input(form):
    given = form(X)
    fitted = sampler(n_steps=30)
    X_res, y_res = fitted.fit_resample(given, np.array(["ok", "spot"])[y])
    assert type(X_res) is type(given)
    found, real = np.asarray(X_res), np.asarray(given)
    assert (found.shape, found.dtype) == ((72, *real.shape[1:]), real.dtype)
    assert (found[:45] == real).all()
    assert real.min() <= found.min() <= found.max() <= real.max()
    assert (fitted.background_, *fitted.pasted_classes_, *set(y_res[45:])) == ("ok", "spot", "spot")


def test_flat_images_come_back_flat():
    flat = sampler(backbone=ConvBackbone(image_shape=(24, 24)))
    found = flat.fit_resample(X.reshape(45, -1), y, masks=MASKS.reshape(45, -1))[0]
    assert_same(found, sampler().fit_resample(X, y, masks=MASKS)[0].reshape(72, -1))


@pytest.mark.parametrize(
    "marks",
    [
        {"masks": MASKS * np.uint8(255)},
        {"masks": MASKS * (1 + np.arange(24) % 2)},
        {"masks": torch.tensor(MASKS)[:, None].float()},
        {"masks": colour(MASKS * np.uint8(255))[..., [0, 1, 1]]},
        {"masks": [own if own.any() else None for own in MASKS]},
        {
            "masks": (MASKS * 240 + np.random.default_rng(0).integers(0, 12, MASKS.shape)).astype(
                "u1"
            )
        },
        {"boxes": BOXES},
        {"boxes": [[box, box] if box else [] for box in BOXES]},
        {"boxes": pd.Series(BOXES, index=range(45, 0, -1))},
        {"boxes": pd.DataFrame([box or [np.nan] * 4 for box in BOXES])},
        {"boxes": BOXES[:20] + [None] * 25, "masks": [None] * 20 + list(MASKS[20:])},
    ],
)
def test_every_form_of_masks_and_boxes_gives_the_same_regions(marks):
    assert (sampler(callbacks=[NeverTrains()]).fit(X, y, **marks).masks_ == MASKS).all()


def test_defects_without_a_mask_are_looked_for():
    some = MASKS & (np.arange(45) < 20)[:, None, None]
    found = sampler().fit(X, y, masks=some).masks_
    assert (found[:20] == MASKS[:20]).all()
    assert (found.any(axis=(1, 2)) == y).all()


def test_with_no_steps_only_marked_classes_are_pasted():
    X, y, masks = parts((30, 6, 6))
    with pytest.warns(GeneratorWarning, match="Class 2 has no mask"):
        fitted = sampler(n_steps=0).fit(X, y, masks=masks & (y == 1)[:, None, None])
    assert fitted.pasted_classes_.tolist() == [1]


@pytest.mark.parametrize(
    ("params", "data", "marks", "message"),
    [
        ({}, table(), {}, "For a table, use MFCGANSampler"),
        ({}, (np.random.default_rng(0).random((45, 2, 90)), y), {}, "signals, use AnchoredGAN"),
        ({}, (X[:44], np.arange(44) % 2), {}, "equally common.*AnchoredGANSampler"),
        ({"background": "good"}, (X, y), {}, "not among the classes.*AnchoredGANSampler"),
        ({"n_steps": 0}, (X, y), {}, "give masks or boxes"),
        ({}, (X, y), {"masks": MASKS[y == 1]}, "9 entries, but X has 45"),
        ({}, (X, y), {"masks": MASKS[:, 1:]}, r"shape \(23, 24\)"),
        ({}, (X, y), {"masks": MASKS * 2 - 1}, "0 outside"),
        ({}, (X, y), {"boxes": [(9, 9, 4, 4)] * 45}, "left, top, right, bottom"),
        ({}, (X, y), {"boxes": [(0.1, 0.1, 0.4, 0.4)] * 45}, "in pixels"),
        ({}, (X, y), {"boxes": [(10, 10, 200, 200)] * 45}, "24 wide"),
    ],
)
def test_it_refuses_before_training(params, data, marks, message):
    with pytest.raises(ValueError, match=message):
        sampler(callbacks=[NeverTrains()], **params).fit_resample(*data, **marks)


def test_the_background_need_not_be_the_commonest_class():
    X, y, masks = parts((12, 30, 6))
    fitted = sampler(background=0)
    y_res = fitted.fit_resample(X, y, masks=masks)[1]
    assert np.bincount(y_res).tolist() == [30, 30, 30]
    assert fitted.pasted_classes_.tolist() == [1, 2]


def test_a_seed_gives_the_same_rows_and_leaves_the_global_generators_alone():
    state = torch.get_rng_state()
    first, second, other = (sampler(random_state=s).fit_resample(X, y)[0] for s in (0, 0, 1))
    assert_same(first, second)
    assert (first != other).any()
    assert torch.equal(state, torch.get_rng_state())


def test_it_is_saved_and_pickled_whole(tmp_path):
    fitted = sampler(n_steps=30).fit(X, y)
    fitted.save(tmp_path / "sampler.pt")
    for loaded in (GANSampler.load(tmp_path / "sampler.pt"), pickle.loads(pickle.dumps(fitted))):
        assert_same(loaded.masks_, fitted.masks_)
        assert_same(loaded.sample(9, 0)[0], fitted.sample(9, 0)[0])
    assert not any((image == X).all(axis=(1, 2)).any() for image in fitted.sample(40)[0])


def test_a_cache_and_a_checkpoint_tell_masks_apart(tmp_path):
    first = MASKS & (np.arange(45) < 20)[:, None, None]
    for params in ({"memory": tmp_path}, {"callbacks": [Checkpoint(tmp_path / "steps")]}):
        for masks in (first, np.roll(first, 1, axis=1)):
            found = sampler(**params).fit(X, y, masks=masks).masks_
            assert (found[:20] == masks[:20]).all()


def test_every_paste_keeps_the_user_s_rule():
    def is_bright(images):
        return images.mean(axis=(1, 2)) > 125

    added = sampler(rules=is_bright).fit_resample(X, y, masks=MASKS)[0][45:]
    assert is_bright(added).all()


def test_callbacks_see_the_steps_and_a_preview():
    class Watch(Callback):
        def on_report(self, training):
            self.seen_ = training.step, training.owner.preview(training.generator, 2)[0].shape

    sampler(callbacks=[watch := Watch()]).fit(X, y)
    assert watch.seen_ == (2, (4, 24, 24))


@pytest.fixture
def masks_seen(monkeypatch):
    """Whether, in each fit, every region was the dark spot of its own image."""
    seen, usual = [], TransplantSampler._given

    def given(self, real, **marks):
        background, regions = usual(self, real, **marks)
        dark = real.rows < np.median(real.rows, axis=(1, 2), keepdims=True) - 40
        n_defects = dark.any(axis=(1, 2)).sum()
        is_right = all((dark[row] == own).all() for row, own in regions.items())
        seen.append(is_right and len(regions) == n_defects)
        return background, regions

    monkeypatch.setattr(TransplantSampler, "_given", given)
    return seen


def piped():
    return Pipeline([("paste", sampler()), ("cnn", small_cnn(max_epochs=1))])


def wrapped(inner=None):
    return ResampledClassifier(inner or sampler(), small_cnn(max_epochs=1), cv=2, random_state=0)


def routed():
    with sklearn.config_context(enable_metadata_routing=True):
        GridSearchCV(piped(), {}, cv=2).fit(X, y, masks=MASKS)


def compared():
    entries = {"alone": sampler(), "piped": piped(), "wrapped": wrapped(), "none": None}
    compare_samplers(entries, small_cnn(max_epochs=1), X, y, boxes=BOXES, cv=2, baselines=False)


thinning = FunctionSampler(func=lambda X, y: (X[:2:-1], y[:2:-1]), validate=False)
DATASET = TensorDataset(torch.tensor(X), torch.tensor(y))
ROUTES = {
    "routed search": (3, routed),
    "wrapped search": (9, lambda: GridSearchCV(wrapped(), {}, cv=2).fit(X, y, masks=MASKS)),
    "wrapper": (3, lambda: wrapped().fit(X, y, boxes=BOXES)),
    "chain": (3, lambda: wrapped(make_pipeline(thinning, sampler())).fit(X, y, masks=MASKS)),
    "dataset": (3, lambda: wrapped().fit(DATASET, masks=MASKS)),
    "comparison": (10, compared),
}


@pytest.mark.filterwarnings("ignore::imbgan.SmallClassWarning")
@pytest.mark.parametrize("route", ROUTES)
def test_masks_follow_their_images(route, masks_seen):
    n_fits, run = ROUTES[route]
    run()
    assert masks_seen == [True] * n_fits


def test_a_dataset_pastes_anew_on_the_named_background():
    names = np.array(["sound", "marked"])[y]
    balanced = ResampledDataset(sampler(background="sound", real_fraction=0), X, names, masks=MASKS)
    (first, label), (second, _) = balanced[-1], balanced[-1]
    assert label == "marked"
    assert (first != second).any()
    assert (first == X[y == 0]).mean(axis=(1, 2)).max() > 0.75


def test_the_plot_outlines_each_region_beside_its_pastes():
    plt = pytest.importorskip("matplotlib.pyplot")
    fitted = sampler().fit(X, np.array(["ok", "$1 to $2"])[y], masks=MASKS)
    ax = plot_transplants(fitted, X, n_defects=3, n_pastes=2)
    assert len(ax.images) == 9
    for line, (name, contour) in enumerate(zip(ax.get_yticklabels(), ax.collections, strict=True)):
        assert name.get_text().startswith("$1 to $2 [")
        assert not name.get_parse_math()
        left, top, right, bottom = BOXES[int(name.get_text().split("[")[1][:-1])]
        found = (contour.get_paths()[0].get_extents().get_points() - [0, line + 0.06]) * 24
        np.testing.assert_allclose(found / [0.97, 0.88], [[left, top], [right, bottom]], atol=0.01)
    plt.close("all")
