"""Draw real beside generated images. Needs matplotlib."""

from typing import Any

import numpy as np

from .._seeding import resolve_seed
from ..data import take
from ..encoding import ImageCodec
from ._axes import AS_TEXT, new_axes
from ._pairs import read_pairs

MAX_CLASSES = 20
GAP = 0.3  # between blocks, in images


def plot_images(
    X: Any,
    y: Any,
    X_new: Any,
    y_new: Any,
    *,
    n_images: int = 8,
    image_shape: tuple[int, ...] | None = None,
    channel_axis: Any = "auto",
    random_state: Any = 0,
    ax: Any = None,
) -> Any:
    """Draw a row of real and generated images for each class or attribute in ``y_new``.

    Those with under half the rows of the largest are framed in red. Of more than 20, the rarest
    are drawn.

    Parameters
    ----------
    X, y
        Real images and their labels.
    X_new, y_new
        Generated ones, as from ``sampler.sample``.
    n_images : int, default=8
        Images on each side of a row.
    image_shape, channel_axis
        As for :class:`ConvBackbone`.
    random_state : int, numpy generator or None, default=0
        Seeds the choice of images.
    ax : matplotlib Axes, default=None
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib Axes
    """
    rows, new_rows, pairs = read_pairs(X, y, X_new, y_new)
    rarest = sorted(pairs, key=lambda name: len(pairs[name].real))[:MAX_CLASSES]
    axis = None if len(image_shape or rows.shape[1:]) == 2 else channel_axis
    codec = ImageCodec.fit(rows, image_shape, axis).without_extremes(rows)
    height, width = codec.layout.height, codec.layout.width
    n_slots, rng = 2 * n_images + GAP, np.random.default_rng(resolve_seed(random_state))
    inches = np.clip(width / 80, 0.6, 1.6)  # about one dot for each pixel, or more
    size = inches * n_slots + 1.5, inches * len(rarest) * height / width / 0.88 + 0.5
    ax, names = ax or new_axes(figsize=size), []
    for line, name in enumerate(name for name in pairs if name in rarest):
        pair = pairs[name]
        for left, pool, positions in [(0, rows, pair.real), (n_images + GAP, new_rows, pair.new)]:
            images = codec.view(take(pool, rng.permutation(positions)[:n_images]))
            extent = (left, left + len(images), line + 0.94, line + 0.06)
            ax.imshow(_strip(images, codec), extent=extent)
        if pair.is_rare:
            _frame(ax, line, n_slots)
        names.append(f"{name} (n={len(pair.real):,})")
    ax.set(xlim=(-0.1, n_slots + 0.1), ylim=(len(names), 0), aspect=height / width / 0.88)
    ax.set_xticks([n_images / 2, 1.5 * n_images + GAP], ["real", "generated"])
    ax.set_yticks(np.arange(len(names)) + 0.5, names, **AS_TEXT)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    return ax


def _strip(images: np.ndarray, codec: ImageCodec) -> np.ndarray:
    """Put images side by side as RGB, on the real images' scale."""
    channels = [0, 1, 2] if codec.layout.channels >= 3 else [0, 0, 0]
    low, high = codec.low[channels].min(), codec.high[channels].max()
    strip = np.concatenate(images[:, channels].transpose(0, 2, 3, 1), axis=1)
    return ((strip - low) / (high - low or 1)).clip(0, 1)


def _frame(ax: Any, line: int, width: float) -> None:
    from matplotlib.patches import Rectangle

    ax.add_patch(Rectangle((0, line + 0.05), width, 0.9, fill=False, color="red", linewidth=2))
