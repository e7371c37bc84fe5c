"""A table that a fitted codec has not seen: read it for the networks, and write results back."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data import (
    AmountText,
    Cells,
    Form,
    Rows,
    Scale,
    cast,
    column_names,
    has_dtype,
    hashable,
    is_frame,
    join_columns,
    parse_text,
    read_cells,
    read_column,
    replace_cells,
    split_columns,
    take,
)
from ._codec import EncodedRows, identify
from ._columns import CategoryColumn, NumberColumn
from ._curves import CurveColumn
from ._encoded import Encoded
from ._guesses import Guesses

if TYPE_CHECKING:
    from ._table_codec import TableCodec


@dataclass(frozen=True)
class Amounts:
    """How a column of amounts lies among the networks' floats, with a curve or without."""

    scale: Scale
    floats: np.ndarray
    knots: np.ndarray  # the amount at each of those
    form: Form

    @classmethod
    def of(cls, codec: "TableCodec", j: int) -> "Amounts | None":
        learned = codec.learned.get(j)
        if isinstance(learned, CurveColumn):
            return cls(learned.scale, *learned.knots, codec.forms[j])
        if not isinstance(learned, NumberColumn):
            return None
        seen = read_cells(codec.values[j])
        if j not in codec.forms and not (seen := parse_text(seen)).is_numeric:
            return None
        form = codec.forms.get(j) or Form.fit(seen)
        knots = _read_amounts(seen, form, [], j)[: len(learned.grid)]
        return cls(Scale.of(knots), learned.grid, knots, form)


class NewTable(EncodedRows):
    """Cells that are not known are 0 in a batch, which is the mean of a number."""

    codec: "TableCodec"

    def __init__(self, codec: "TableCodec", rows: Rows) -> None:
        _check_columns(rows, codec.template)
        self.codec, self.rows, self.columns = codec, rows, split_columns(rows)
        self.places = {j: place for place, j in enumerate(codec.learned)}
        self.amounts = {j: found for j in codec.learned if (found := Amounts.of(codec, j))}
        self.is_gap = np.zeros(rows.shape, dtype=bool, order="F")
        # As in a quantised row; -1 at gaps, and at categories that the fit did not keep.
        self.positions = np.full(rows.shape, -1.0, order="F")
        cells = np.zeros((len(rows), len(codec.layout.cell_sizes)), dtype=np.float32)
        for j, name in enumerate(column_names(rows)):
            self._read(j, name, cells)
        observed = np.ones(cells.shape, dtype=bool)
        observed[:, : len(self.places)] = self.positions[:, list(self.places)] >= 0
        cells[:, codec.layout.n_numbers :][~observed[:, codec.layout.n_numbers :]] = -1
        self.encoded = Encoded.from_cells(cells, observed, codec.layout)

    def complete(self, places: np.ndarray, quantized: np.ndarray) -> np.ndarray:
        """Give variants the gaps of their rows, and the cells that no network makes."""
        own = self.positions[places]
        is_made = np.isin(np.arange(own.shape[1]), list(self.places)) & (own >= 0)
        return np.where(is_made, quantized, own)

    def fits(self, places: np.ndarray, quantized: np.ndarray) -> np.ndarray:
        """Mark those in which no repair has changed a cell that ``varied`` does not write."""
        return (
            (self.complete(places, quantized) == quantized)
            & ((quantized < 0) == (self.positions[places] < 0))
        ).all(axis=1)

    def coarse(self, rng: np.random.Generator) -> Rows:
        """Return the rows as a fitted estimator may keep them: anywhere within their levels."""
        spread = self.positions // 1 + rng.random(self.positions.shape) * (self.positions >= 0)
        for j, alias in self.codec.aliases.items():
            spread[(self.positions[:, j] < 0) & ~self.is_gap[:, j], j] = np.bincount(
                alias[:-1]
            ).argmax()
        return self.codec.write(spread, {}, identify(self.codec, np.zeros(len(spread)), None, rng))

    def varied(
        self, places: np.ndarray, quantized: np.ndarray, amounts: dict[int, np.ndarray]
    ) -> Rows:
        """Return the rows at ``places``, with the variants' values in their known cells."""
        columns = split_columns(take(self.rows, places))
        for j in self.places:
            known = np.flatnonzero((self.positions[places, j] >= 0) & (quantized[:, j] >= 0))
            worked_out = amounts[j][known] if j in amounts else None
            values = self.codec.write_column(j, quantized[known, j], worked_out)
            columns[j] = replace_cells(columns[j], known, values)
        return join_columns(columns, self.rows)

    def filled(self, guesses: Guesses, categorical: Collection[int]) -> Rows:
        """Return the rows with their gaps filled. Withheld columns keep theirs."""
        columns = split_columns(take(self.rows, np.arange(len(self.rows))))
        for j, seen in enumerate(self.codec.values):
            gaps, n_seen = np.flatnonzero(self.is_gap[:, j]), len(read_cells(seen).keys)
            holds_floats = j not in categorical and self._holds_floats(j)
            if j in self.places:
                values = self._expected(j, gaps, guesses, holds_floats)
            elif n_seen == 1:
                values = take(seen, np.zeros_like(gaps))
            elif not n_seen and holds_floats and j not in self.codec.identifiers:
                values = np.zeros(len(gaps))
            else:
                continue
            # A frame's column of nothing but gaps has no dtype worth keeping.
            is_new = is_frame(self.rows) and len(gaps) == len(self.rows)
            is_new &= type(values) is type(columns[j])
            columns[j] = values if is_new else replace_cells(columns[j], gaps, values)
        return join_columns(columns, self.rows)

    def _holds_floats(self, j: int) -> bool:
        """A column of objects, as in a list of mixed rows, is judged by its values in fit."""
        if has_dtype(self.columns[j], "object") and j in self.amounts:
            form = self.amounts[j].form
            return isinstance(form.zero, float) or (
                form == Form() and has_dtype(self.codec.values[j], "float", "double")
            )
        return has_dtype(self.columns[j], "float", "double")

    def _expected(self, j: int, gaps: np.ndarray, guesses: Guesses, as_floats: bool) -> Rows:
        learned, place = self.codec.learned[j], self.places[j]
        if not (amounts := self.amounts.get(j)):
            cells = guesses.centres[gaps, place]
            is_index = isinstance(learned, CategoryColumn)
            return self.codec.write_column(j, cells if is_index else learned.decode(cells[:, None]))
        means = guesses.mean(gaps, place, amounts.floats, amounts.knots)
        text = amounts.form.text
        if as_floats and not _is_time(self.codec.values[j]) and not (text and text.is_date):
            return means + amounts.form.origin
        return self.codec.write_column(j, amounts.scale.nearest(means))

    def _read(self, j: int, name: Any, floats: np.ndarray) -> None:
        column, seen, learned = self.columns[j], self.codec.values[j], self.codec.learned.get(j)
        cells = read_column(column, name, is_declared=True)
        self.is_gap[:, j] = cells.indices < 0
        if self.is_gap[:, j].all() or j in self.codec.identifiers:
            return
        if learned is not None and (_is_time(seen) or _is_time(column)):
            cells = _read_times(column, seen, name)
        if amounts := self.amounts.get(j):
            numbers = _read_amounts(cells, amounts.form, list(seen)[-1:], name)
            self.is_gap[:, j] |= np.append(np.isnan(numbers), True)[cells.indices]
            known = ~self.is_gap[:, j]
            numbers = numbers[cells.indices[known]]
            floats[known, self.places[j]] = np.interp(numbers, amounts.knots, amounts.floats)
            self.positions[known, j] = amounts.scale.nearest(numbers)
            return
        self.positions[:, j] = indices = _find_categories(
            cells, read_cells(seen), self.codec.aliases.get(j)
        )
        if learned is not None:
            floats[indices >= 0, self.places[j]] = learned.encode(indices[indices >= 0])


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


def _find_categories(cells: Cells, seen: Cells, aliases: np.ndarray | None) -> np.ndarray:
    keys = list(hashable(seen.keys))
    places = {keys[index]: place for place, index in enumerate(seen.indices) if index >= 0}
    places = {
        key: aliases[place] if aliases is not None else place for key, place in places.items()
    }
    return np.array([*(places.get(key, -1) for key in hashable(cells.keys)), -1])[cells.indices]


def _read_times(column: Rows, seen: Rows, name: Any) -> Cells:
    if _is_time(column) and _is_time(seen):
        return read_cells(cast(column, seen))
    raise ValueError(f"Column {name!r} had dtype {seen.dtype} in fit, but now has {column.dtype}.")


def _read_amounts(cells: Cells, form: Form, marks: list[Any], name: Any) -> np.ndarray:
    """Return the amount of each distinct value. Blanks, and unreadable ``marks``, are NaN."""
    if cells.is_numeric:
        return form.amounts(cells.keys)
    blanks, parse = {"", *(str(mark).strip() for mark in marks)}, form.text or AmountText()
    amounts = np.full(len(cells.keys), np.nan)
    for place, key in enumerate(cells.keys):
        try:
            amounts[place] = parse.parse(key)
        except (ValueError, TypeError, AttributeError) as error:
            if marks and str(key).strip() not in blanks:
                raise ValueError(
                    f"Column {name!r} held numbers in fit, but now: {error}."
                ) from error
    return amounts
