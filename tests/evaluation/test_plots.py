import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.colors import to_rgba
from sklearn.linear_model import LogisticRegression

from imbgan import (
    MFCGANSampler,
    compare_samplers,
    plot_columns,
    plot_comparison,
    plot_images,
    plot_losses,
)

from support import images, mixed_frame, mixed_polars_frame, quick, table

# Drawn as mathematics, this would raise.
AWKWARD = r"_$\nonsense{$"


@pytest.fixture(autouse=True)
def draw_every_figure():
    plt.switch_backend("agg")
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


@pytest.mark.parametrize("shape", [(8, 8), (3, 6, 9), (6, 9, 4)])
def test_images_frame_only_the_rare_class(shape):
    X, y = images(shape)
    y = np.array(["common", AWKWARD])[y]
    _, ax = plt.subplots()
    assert plot_images(X, y, X[::-1], y[::-1], n_images=4, ax=ax) is ax
    assert [label.get_text() for label in ax.get_yticklabels()] == [
        f"{AWKWARD} (n=8)",
        "common (n=24)",
    ]
    (frame,) = ax.patches
    assert (frame.get_edgecolor(), int(frame.get_y())) == (to_rgba("red"), 0)
    assert len(ax.images) == 4


def test_images_show_the_right_pixels():
    X, y = images()
    for strip, pool in zip(plot_images(X, y, 255 - X, y).images, (X, 255 - X), strict=False):
        shown = np.split(np.rint(np.asarray(strip.get_array())[..., 0] * 255), 8, axis=1)
        places = [(pool[y == 0] == image).all(axis=(1, 2)).nonzero()[0].item() for image in shown]
        assert len(set(places)) == 8
        assert max(places) >= 8


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("data", [mixed_frame, mixed_polars_frame])
def test_every_kind_of_column_is_drawn(data):
    X, y = data()
    new = quick(MFCGANSampler).fit(X, y).sample(40)
    axes = plot_columns(X, y, *new, columns=X.columns)
    assert [ax.get_title() for ax in axes] == list(X.columns)
    assert all(ax.patches for ax in axes)


def test_column_bars_are_shares_of_the_rare_class():
    X, y = mixed_frame()
    X = X[["bool"]].rename(columns={"bool": AWKWARD}).replace({True: AWKWARD, False: "no"})
    (ax,) = plot_columns(X, y, X[:4].assign(**{AWKWARD: "no"}), [1] * 4, ax=plt.subplots()[1])
    share = (X[AWKWARD][y == 1] == "no").mean()
    assert sorted(bar.get_width() for bar in ax.patches) == pytest.approx([0, 1 - share, share, 1])


def test_losses():
    sampler = quick(MFCGANSampler, n_steps=50).fit(*table())
    lines = plot_losses(sampler).lines
    assert [line.get_label() for line in lines] == ["discriminator", "generator"]
    assert lines[1].get_ydata().tolist() == [entry["generator"] for entry in sampler.history_]


def test_comparison():
    comparison = compare_samplers({AWKWARD: None}, LogisticRegression(), *table(), cv=2)
    assert plot_comparison(comparison).get_xlabel() == comparison.metric == "balanced_accuracy"
    ax = plot_comparison(comparison, metric="f1")
    assert [label.get_text() for label in ax.get_yticklabels()] == list(comparison)
    assert list(ax.lines[0].get_xdata()) == [scores["f1"] for scores in comparison.values()]


def test_identifiers_are_not_drawn_unasked():
    X, y = mixed_frame()
    X = X[["id", "float", "bin"]]
    assert [ax.get_title() for ax in plot_columns(X, y, X, y)] == ["float", "bin"]
