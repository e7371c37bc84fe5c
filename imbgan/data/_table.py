"""A table as a matrix of cell indices, and what those indices stand for in each column."""

import datetime
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ._cells import Cells, parse_text, read_cells
from ._column_choice import find_declared
from ._containers import Rows, column_names, has_dtype, is_pandas, split_columns, take
from ._identifiers import is_identifier

Kind = Literal["number", "date", "duration", "category", "identifier"]


@dataclass(frozen=True)
class Table:
    """``matrix[i, j]`` is the place of row i's cell among column j's values, or -1 if missing."""

    names: list[Any]
    columns: list[Cells]
    kinds: list[Kind]
    matrix: np.ndarray
    header: Rows  # no rows

    @classmethod
    def read(cls, rows: Rows, categorical_features: Any = "auto") -> "Table":
        names = column_names(rows)
        declared = find_declared(names, categorical_features)
        matrix = np.empty((len(rows), len(names)), dtype=np.int32, order="F")
        columns, kinds = [], []
        for j, column in enumerate(split_columns(rows)):
            cells = read_column(column, names[j], j in declared)
            matrix[:, j] = cells.indices
            columns.append(Cells(matrix[:, j], cells.values, cells.keys, cells.text_format))
            kinds.append(_kind_of(cells, names[j], j in declared))
        return cls(names, columns, kinds, matrix, take(rows, np.arange(0)))

    def amounts(self, j: int) -> np.ndarray:
        """Return a column's values as floats, then NaN for a missing cell. Times are in seconds."""
        cells = self.columns[j]
        return np.append(cells.keys.astype(float) * _seconds_per_key(cells), np.nan)

    def show(self, j: int, index: int) -> str:
        if index < 0:
            return "missing"
        value = next(iter(take(self.columns[j].values, np.array([index]))))
        return repr(value.item() if isinstance(value, np.generic) else value)


def read_column(column: Rows, name: Any, is_declared: bool) -> Cells:
    cells = read_cells(column)
    if cells.keys.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if cells.keys.dtype.kind == "f" and np.isinf(cells.keys).any():
        raise ValueError(f"Column {name!r} contains infinity. Replace it with a number or NaN.")
    is_text = cells.keys.dtype.kind in "OUT" and not has_dtype(column, "categor", "enum")
    return parse_text(cells, name) if is_text and not is_declared else cells


def _kind_of(cells: Cells, name: Any, is_declared: bool) -> Kind:
    if is_identifier(cells, name, is_declared):
        return "identifier"
    if not cells.is_numeric or is_declared or not len(cells.keys):
        return "category"
    if cells.text_format:
        return "date" if cells.text_format.is_date else "number"
    first = _first_value(cells)
    if isinstance(first, datetime.date | np.datetime64) or has_dtype(cells.values, "period"):
        return "date"
    is_span = isinstance(first, datetime.timedelta | datetime.time | np.timedelta64)
    return "duration" if is_span else "number"


def _first_value(cells: Cells) -> Any:
    return cells.values.iloc[0] if is_pandas(cells.values) else cells.values[0]


def _seconds_per_key(cells: Cells) -> float:
    """Each library and dtype counts time in its own unit, which two values reveal."""
    if cells.text_format or len(cells.keys) < 2:
        return 1.0
    first, last = take(cells.values, np.array([0, len(cells.keys) - 1]))
    if not isinstance(first, datetime.date | datetime.timedelta | np.datetime64 | np.timedelta64):
        return 1.0
    span = last - first
    seconds = (
        span / np.timedelta64(1, "s") if isinstance(span, np.timedelta64) else span.total_seconds()
    )
    return float(f"{seconds / np.ptp(cells.keys.astype(float)):.3g}")
