"""Draw the columns of real beside generated rows. Needs matplotlib."""

import datetime
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..data import Cells, Rows, column_names, parse_text, read_cells, split_columns, take
from ..encoding import stack_alike
from ._axes import AS_TEXT, new_axes
from ._pairs import read_pairs

MAX_COLUMNS = 12
MAX_BARS = 12
N_BINS = 20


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
        The class or attribute to draw; by default, the rarest in ``y_new``.
    columns : list, default=None
        Column names, or positions in an array; by default, the first twelve that are not
        identifiers or free text.
    ax : matplotlib Axes or array of them, default=None
        One for each column; by default, a new figure.

    Returns
    -------
    ndarray of matplotlib Axes
    """
    rows, new_rows, pairs = read_pairs(X, y, X_new, y_new)
    if len(rows.shape) > 2:
        raise ValueError("plot_columns is for tables. Use plot_images.")
    label = min(pairs, key=lambda name: len(pairs[name].real)) if label is None else label
    if label not in pairs:
        raise ValueError(f"y_new has no rows of class {label!r}. It has {list(pairs)}.")
    sets = [take(rows, pairs[label].real), take(new_rows, pairs[label].new)]
    by_name = dict(zip(column_names(rows), split_columns(stack_alike(sets)), strict=True))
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
    axes[0].legend(title=f"class {label}").get_title().set(**AS_TEXT)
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
