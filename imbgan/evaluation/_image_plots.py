"""Draw real beside generated images. Needs matplotlib."""

import itertools
from typing import Any

import numpy as np
import torch

from .._seeding import resolve_seed
from ..data import read_rows, take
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
    return _name_lines(ax, names)


def plot_transplants(
    sampler: Any,
    X: Any,
    *,
    n_defects: int = 8,
    n_pastes: int = 6,
    random_state: Any = 0,
    ax: Any = None,
) -> Any:
    """Outline what a :class:`TransplantSampler` found in each image, beside its pastes.

    Parameters
    ----------
    sampler : TransplantSampler
        A fitted one.
    X : images
        Those that it was fitted on.
    n_defects : int, default=8
        Rows, taken from each pasted class in turn. Each is named by its class and its index.
    n_pastes : int, default=6
        Pastes in a row. A slot stays empty where no place suited the defect.
    random_state : int, numpy generator or None, default=0
        Seeds the choice of defects, and the pastes.
    ax : matplotlib Axes, default=None
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib Axes
    """
    model, rows = sampler._trained_model(), read_rows(X)[0]
    codec, paster = model.codec, getattr(model.synthesizer.source, "paster", None)
    if paster is None:
        raise ValueError("This sampler pastes no class. plot_images shows what it makes.")
    if len(rows) != sampler.n_images_:
        raise ValueError(f"X has {len(rows)} images, but the fit had {sampler.n_images_}.")
    rng = np.random.default_rng(resolve_seed(random_state))
    shuffled = [paster.defects[i] for i in rng.permutation(len(paster.defects))]
    by_class = ([own for own in shuffled if own.label == k] for k in sorted(paster.reaches))
    in_turn = filter(None, itertools.chain(*itertools.zip_longest(*by_class)))
    defects = sorted(itertools.islice(in_turn, n_defects), key=lambda own: (own.label, own.row))
    n_slots, (_, height, width) = 1 + GAP + n_pastes, codec.layout.shape
    ax = ax or new_axes(figsize=(1.1 * n_slots + 1.5, 1.25 * len(defects) * height / width + 0.5))
    for line, defect in enumerate(defects):
        pastes = (paster(defect, rng) for _ in range(n_pastes))
        made = [None if own is None else codec.quantize(torch.tensor(own[None])) for own in pastes]
        for slot, image in enumerate([codec.view(take(rows, np.array([defect.row]))), *made]):
            if image is not None:
                left = slot + GAP * bool(slot)
                ax.imshow(
                    _strip(image, codec), extent=(left, left + 0.97, line + 0.94, line + 0.06)
                )
        mask = np.pad(defect.mask, 1)
        down, across = (
            np.arange(n) + at - 0.5 for n, at in zip(mask.shape, defect.corner, strict=True)
        )
        places = across / width * 0.97, line + 0.06 + down / height * 0.88
        ax.contour(*places, mask, [0.5], colors="red", linewidths=0.8)
    ax.set(xlim=(-0.1, n_slots), ylim=(len(defects), 0), aspect=height / width * 0.97 / 0.88)
    ax.set_xticks([0.5, 1 + GAP + n_pastes / 2], ["real", "pasted"])
    return _name_lines(ax, [f"{sampler.classes_[own.label]} [{own.row}]" for own in defects])


def _name_lines(ax: Any, names: list[str]) -> Any:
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
