"""Draw real beside generated data. Needs matplotlib."""

import datetime
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data import (
    Cells,
    ImageCodec,
    Rows,
    column_names,
    parse_text,
    read_cells,
    read_real_and_new,
    split_columns,
    stack_alike,
    take,
)
from ._axes import AS_TEXT, new_axes

MAX_CLASSES = 20
MAX_COLUMNS = 12
MAX_BARS = 12
N_BINS = 20


def plot_images(
    X: Any,
    y: Any,
    X_new: Any,
    y_new: Any,
    *,
    n_images: int = 8,
    image_shape: tuple[int, ...] | None = None,
    channel_axis: Any = "auto",
    ax: Any = None,
) -> Any:
    """Draw a row of real and generated images for each class in ``y_new``.

    Classes with under half the rows of the largest are framed in red. Of more than 20 classes,
    the rarest are drawn.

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
    ax : matplotlib Axes, default=None
        Where to draw; by default, a new figure.

    Returns
    -------
    matplotlib Axes
    """
    real, new_rows, new_indices = read_real_and_new(X, y, X_new, y_new)
    shown = sorted(sorted(np.unique(new_indices), key=real.counts.__getitem__)[:MAX_CLASSES])
    axis = None if len(image_shape or real.X.shape[1:]) == 2 else channel_axis
    codec = ImageCodec.fit(real.X, image_shape, axis)
    height, width = codec.layout.height, codec.layout.width
    n_slots = 2 * n_images + 0.5
    ax = ax or new_axes(figsize=(0.5 * n_slots + 1, 0.5 * len(shown) * height / width + 0.7))
    for line, class_index in enumerate(shown):
        for left, rows, class_indices in [
            (0, real.X, real.class_indices),
            (n_images + 0.5, new_rows, new_indices),
        ]:
            images = codec.view(take(rows, np.flatnonzero(class_indices == class_index)[:n_images]))
            extent = (left, left + len(images), line + 0.94, line + 0.06)
            ax.imshow(_strip(images, codec), extent=extent, interpolation="nearest")
        if real.counts[class_index] < real.counts.max() / 2:
            _frame(ax, line, n_slots)
    ax.set(xlim=(-0.1, n_slots + 0.1), ylim=(len(shown), 0), aspect=height / width / 0.88)
    ax.set_xticks([n_images / 2, 1.5 * n_images + 0.5], ["real", "generated"])
    names = [
        f"{real.labels.classes[class_index]} (n={real.counts[class_index]:,})"
        for class_index in shown
    ]
    ax.set_yticks(np.arange(len(shown)) + 0.5, names, **AS_TEXT)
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


def plot_columns(
    X: Any,
    y: Any,
    X_new: Any,
    y_new: Any,
    *,
    label: Any = None,
    columns: Sequence[Any] | None = None,
    ax: Any = None,
) -> np.ndarray:
    """Draw the real and generated distribution of each column, within one class.

    Parameters
    ----------
    X, y
        A real table and its labels.
    X_new, y_new
        Generated rows, as from ``sampler.sample``.
    label : default=None
        The class to draw; by default, the rarest in ``y_new``.
    columns : list, default=None
        Column names, or positions in an array; by default, the first twelve that are not
        identifiers or free text.
    ax : matplotlib Axes or array of them, default=None
        One for each column; by default, a new figure.

    Returns
    -------
    ndarray of matplotlib Axes
    """
    real, new_rows, new_indices = read_real_and_new(X, y, X_new, y_new)
    if len(real.X.shape) > 2:
        raise ValueError("plot_columns is for tables. Use plot_images.")
    rarest = min(np.unique(new_indices), key=real.counts.__getitem__)
    class_index = rarest if label is None else real.labels.indices_of([label])[0]
    if class_index not in new_indices:
        raise ValueError(f"y_new has no rows of class {label!r}.")
    sets = [take(real.X, np.flatnonzero(real.class_indices == class_index))]
    sets.append(take(new_rows, np.flatnonzero(new_indices == class_index)))
    by_name = dict(zip(column_names(real.X), split_columns(stack_alike(sets)), strict=True))
    if columns is None:
        telling = (name for name in by_name if not _is_identifier(by_name[name]))
        columns = list(itertools.islice(telling, MAX_COLUMNS)) or list(by_name)[:1]
    if unknown := [name for name in columns if name not in by_name]:
        raise ValueError(f"X has no column {unknown[0]!r}.")
    axes = _grid(len(columns)) if ax is None else np.ravel(ax)
    if len(axes) < len(columns):
        raise ValueError(f"ax has {len(axes)} axes, but there are {len(columns)} columns to draw.")
    for panel, name in zip(axes, columns, strict=False):
        _draw_column(panel, parse_text(read_cells(by_name[name])), len(sets[0]))
        panel.set_title(str(name), **AS_TEXT)
    axes[0].legend(title=f"class {real.labels.classes[class_index]}").get_title().set(**AS_TEXT)
    return axes[: len(columns)]


def _is_identifier(column: Rows) -> bool:
    cells = parse_text(read_cells(column))
    return not cells.is_numeric and np.bincount(cells.indices + 1).max() < len(column) / N_BINS


def _grid(n_panels: int) -> np.ndarray:
    across = min(n_panels, 4)
    down = math.ceil(n_panels / across)
    axes = np.ravel(new_axes(down, across, figsize=(3.2 * across, 2.5 * down)))
    for unused in axes[n_panels:]:
        unused.remove()
    return axes[:n_panels]


def _draw_column(ax: Any, cells: Cells, n_real: int) -> None:
    parts = {"real": cells.indices[:n_real], "generated": cells.indices[n_real:]}
    if cells.is_numeric and len(cells.keys) > MAX_BARS:
        _draw_histogram(ax, cells, parts)
    else:
        _draw_bars(ax, cells, parts)


def _draw_histogram(ax: Any, cells: Cells, parts: dict[str, np.ndarray]) -> None:
    values = np.asarray(cells.values)[: len(cells.keys)]
    if values.dtype.kind == "M" or isinstance(values[0], datetime.date):
        ax.tick_params("x", labelrotation=30)
    elif values.dtype.kind == "m":
        values = values / np.timedelta64(1, "s")
        ax.set_xlabel("seconds")
    elif abs(float(cells.keys[0])) > 1e9 * (float(cells.keys[-1]) - float(cells.keys[0])):
        values = (cells.keys - cells.keys[0]).astype(float)  # floats cannot tell these apart
        ax.set_xlabel(f"above {cells.keys[0]}")
    else:
        values = cells.keys.astype(float)
    samples = [values[indices[indices >= 0]] for indices in parts.values()]
    shares = [np.full((indices >= 0).sum(), 1 / len(indices)) for indices in parts.values()]
    ax.hist(samples, N_BINS, weights=shares, label=list(parts))


def _draw_bars(ax: Any, cells: Cells, parts: dict[str, np.ndarray]) -> None:
    names = [*map(str, list(cells.values)[: len(cells.keys)]), "(missing)"]
    totals = np.bincount(cells.indices % len(names))
    bars = np.sort(np.argsort(-totals, kind="stable")[:MAX_BARS])
    for offset, (name, indices) in zip((-0.2, 0.2), parts.items(), strict=True):
        counts = np.bincount(indices % len(names), minlength=len(names))
        ax.barh(np.arange(len(bars)) + offset, counts[bars] / len(indices), 0.4, label=name)
    ax.set_yticks(range(len(bars)), [names[i][:20] for i in bars], fontsize="small", **AS_TEXT)
    ax.invert_yaxis()
