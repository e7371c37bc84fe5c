"""Rows that a fitted codec has not seen: read them for the networks, and write results back."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from ._cells import Cells, hashable, parse_text, read_cells
from ._columns import NumberColumn, offsets
from ._containers import (
    Rows,
    cast,
    column_names,
    has_dtype,
    is_frame,
    join_columns,
    replace_cells,
    split_columns,
    take,
)
from ._encoded import Encoded
from ._guesses import Guesses
from ._images import ImageCodec
from ._table import read_column
from ._table_codec import TableCodec


def read_new_rows(codec: ImageCodec | TableCodec, rows: Rows) -> "NewImages | NewTable":
    return NewImages(codec, rows) if isinstance(codec, ImageCodec) else NewTable(codec, rows)


class NewImages:
    def __init__(self, codec: ImageCodec, rows: Rows) -> None:
        codec.check_scale(rows)
        self.encoded = codec.encode(rows)
        self.codec = codec.writing_like(rows)

    def varied(self, positions: np.ndarray, generated: Tensor) -> Rows:
        return self.codec.decode(generated)


@dataclass(frozen=True)
class NewColumn:
    seen: Cells  # the column's values in fit
    is_gap: np.ndarray
    is_known: np.ndarray  # False at gaps, and at categories that the fit never saw


class NewTable:
    """Cells that are not known are 0 in a batch, which is the mean of a number."""

    def __init__(self, codec: TableCodec, rows: Rows) -> None:
        _check_columns(rows, codec.template)
        self.codec, self.rows = codec, rows
        self.places = {j: place for place, j in enumerate(codec.learned)}
        cells = np.zeros((len(rows), len(codec.layout.cell_sizes)), dtype=np.float32)
        self.columns = [
            self._read(j, column, name, cells)
            for j, (name, column) in enumerate(
                zip(column_names(rows), split_columns(rows), strict=True)
            )
        ]
        observed = np.ones(cells.shape, dtype=bool)
        for j, place in self.places.items():
            observed[:, place] = self.columns[j].is_known
        cells[:, codec.layout.n_numbers :][~observed[:, codec.layout.n_numbers :]] = -1
        self.encoded = Encoded.from_cells(cells, observed, codec.layout)

    def varied(self, positions: np.ndarray, generated: Tensor) -> Rows:
        """Return the rows at ``positions``, with generated values in their known cells."""
        columns, floats = split_columns(take(self.rows, positions)), generated.cpu().numpy()
        for j, span in self.codec.spans().items():
            known = np.flatnonzero(self.columns[j].is_known[positions])
            nearest = take(self.codec.values[j], self.codec.learned[j].decode(floats[known, span]))
            columns[j] = replace_cells(columns[j], known, nearest)
        return join_columns(columns, self.rows)

    def filled(self, guesses: Guesses, categorical: Collection[int]) -> Rows:
        """Return the rows with their gaps filled. Identifiers and free text keep theirs."""
        columns = split_columns(take(self.rows, np.arange(len(self.rows))))
        for j, column in enumerate(self.columns):
            gaps, keys = np.flatnonzero(column.is_gap), column.seen.keys
            holds_floats = j not in categorical and _holds_floats(columns[j], self.codec.values[j])
            if j in self.places:
                values = self._expected(j, gaps, guesses, holds_floats)
            elif len(keys) == 1:
                values = take(self.codec.values[j], np.zeros_like(gaps))
            elif not len(keys) and holds_floats and j not in self.codec.identifiers:
                values = np.zeros(len(gaps))
            else:
                continue
            # A frame's column of nothing but gaps has no dtype worth keeping.
            is_new = (
                is_frame(self.rows) and column.is_gap.all() and type(values) is type(columns[j])
            )
            columns[j] = values if is_new else replace_cells(columns[j], gaps, values)
        return join_columns(columns, self.rows)

    def _expected(self, j: int, gaps: np.ndarray, guesses: Guesses, as_floats: bool) -> Rows:
        learned, seen, place = self.codec.learned[j], self.columns[j].seen, self.places[j]
        if not isinstance(learned, NumberColumn):
            return take(self.codec.values[j], guesses.centres[gaps, place].astype(int))
        if as_floats and _is_amount(seen):
            return guesses.mean(gaps, place, learned.grid, seen.keys.astype(float))
        centres = guesses.centres[gaps, place]
        if seen.is_numeric:
            amounts = offsets(seen.keys)
            centres = np.interp(
                guesses.mean(gaps, place, learned.grid, amounts), amounts, learned.grid
            )
        return take(self.codec.values[j], learned.decode(centres[:, None]))

    def _read(self, j: int, column: Rows, name: Any, floats: np.ndarray) -> NewColumn:
        learned, seen = self.codec.learned.get(j), read_cells(self.codec.values[j])
        cells = read_column(column, name, is_declared=True)
        is_gap = cells.indices < 0
        if learned is None or is_gap.all():
            is_parsed = isinstance(learned, NumberColumn)
            return NewColumn(parse_text(seen) if is_parsed else seen, is_gap, np.zeros_like(is_gap))
        if _is_time(seen.values) or _is_time(column):
            cells = _read_times(column, seen, name)
        if isinstance(learned, NumberColumn) and (seen.is_numeric or len(learned.grid) > 2):
            seen = parse_text(seen)
            numbers, known = _as_numbers(cells, seen, name)
            is_gap |= np.isnan(numbers)[cells.indices]
            placed = np.interp(numbers, known, learned.grid)
            floats[~is_gap, self.places[j]] = placed[cells.indices[~is_gap]]
            return NewColumn(seen, is_gap, ~is_gap)
        indices = _find_categories(cells, seen)
        floats[indices >= 0, self.places[j]] = learned.encode(indices[indices >= 0])
        return NewColumn(seen, is_gap, indices >= 0)


def _check_columns(rows: Rows, template: Rows) -> None:
    if rows.shape[1:] != template.shape[1:]:
        raise ValueError(
            f"X has rows of shape {rows.shape[1:]}, but those seen in fit had shape "
            f"{template.shape[1:]}."
        )
    if is_frame(rows) and is_frame(template) and column_names(rows) != column_names(template):
        raise ValueError(
            f"X must have the columns seen in fit, in the same order: {column_names(template)}."
        )


def _is_time(column: Rows) -> bool:
    """Times are read as whole numbers, whose unit follows the dtype."""
    return has_dtype(column, "date", "time", "duration", "period")


def _holds_floats(column: Rows, seen: Rows) -> bool:
    """A column of objects, as in a list of mixed rows, is judged by its values in fit."""
    if has_dtype(column, "object"):
        return any(isinstance(value, float | np.floating) and value == value for value in seen)
    return has_dtype(column, "float", "double")


def _is_amount(seen: Cells) -> bool:
    is_date = _is_time(seen.values) or bool(seen.text_format and seen.text_format.is_date)
    return seen.is_numeric and not is_date


def _find_categories(cells: Cells, seen: Cells) -> np.ndarray:
    places = {key: place for place, key in enumerate(hashable(seen.keys))}
    return np.array([*(places.get(key, -1) for key in hashable(cells.keys)), -1])[cells.indices]


def _read_times(column: Rows, seen: Cells, name: Any) -> Cells:
    if _is_time(column) and _is_time(seen.values):
        return read_cells(cast(column, seen.values))
    raise ValueError(
        f"Column {name!r} had dtype {seen.values.dtype} in fit, but now has {column.dtype}."
    )


def _as_numbers(cells: Cells, seen: Cells, name: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the new and the seen values as floats. Blanks, and the mark that fit saw, are NaN."""
    if cells.keys.dtype.kind in "iu" and seen.keys.dtype.kind in "iu":
        # Floats would merge large integers, but not their distances from the first.
        new, known = (part.keys.astype(object) - int(seen.keys[0]) for part in (cells, seen))
        return new.astype(float), known.astype(float)
    if cells.is_numeric:
        return cells.keys.astype(float), seen.keys.astype(float)
    marks = {"", *(str(mark).strip() for mark in list(seen.values)[len(seen.keys) :])}
    parse = seen.text_format.parse if seen.text_format else float
    try:
        numbers = [np.nan if str(key).strip() in marks else parse(key) for key in cells.keys]
    except (ValueError, TypeError, AttributeError) as error:
        raise ValueError(f"Column {name!r} held numbers in fit, but now: {error}.") from error
    return np.array(numbers), seen.keys.astype(float)
