"""A table as a matrix of cell indices, and what those indices stand for in each column."""

import datetime
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ._cells import Cells, parse_text, read_cells
from ._column_choice import find_declared
from ._common_values import MANY_VALUES, find_common_values, is_monthly
from ._forms import Form, first_value
from ._frames import Rows, column_names, has_dtype, split_columns, take
from ._identifiers import is_mostly_distinct, is_named_id

Kind = Literal["number", "date", "duration", "category", "identifier"]
AMOUNTS = ("number", "date", "duration")


@dataclass(frozen=True)
class Table:
    """``matrix[i, j]`` is the place of row i's cell among column j's values, or -1 if missing."""

    names: list[Any]
    columns: list[Cells]
    kinds: list[Kind]
    forms: dict[int, Form]  # of the columns of amounts
    is_common: list[np.ndarray]  # for each value: whether a fitted estimator may keep it
    matrix: np.ndarray
    header: Rows  # no rows

    @classmethod
    def read(cls, rows: Rows, categorical_features: Any = "auto") -> "Table":
        names = column_names(rows)
        declared = find_declared(names, categorical_features)
        matrix = np.empty((len(rows), len(names)), dtype=np.int32, order="F")
        columns, kinds, forms, is_common = [], [], {}, []
        for j, column in enumerate(split_columns(rows)):
            cells = read_column(column, names[j], j in declared)
            matrix[:, j] = cells.indices
            columns.append(Cells(matrix[:, j], cells.values, cells.keys, cells.text_format))
            kinds.append(_kind_of(cells, names[j], j in declared))
            if kinds[j] in AMOUNTS:
                forms[j] = Form.fit(cells)
            is_common.append(_find_common(cells, kinds[j], forms.get(j), j in declared))
        return cls(names, columns, kinds, forms, is_common, matrix, take(rows, np.arange(0)))

    def is_time(self, j: int) -> bool:
        return self.kinds[j] in ("date", "duration")

    def zone(self, j: int) -> str:
        """Name the time zone of a column of times, if it has one with a name."""
        zone = getattr(first_value(self.columns[j]), "tzinfo", None)
        return getattr(zone, "key", None) or getattr(zone, "zone", None) or ""

    def amounts(self, j: int) -> np.ndarray:
        """Return a column's values as floats, then NaN for a missing cell. Times are in seconds."""
        return np.append(self.forms[j].amounts(self.columns[j].keys), np.nan)

    def is_withheld(self, j: int) -> bool:
        """Tell whether nothing of a column may be kept: no value, and no curve."""
        has_curve = j in self.forms and len(self.columns[j].keys) > 1
        return not has_curve and not self.is_common[j].any()

    def show(self, j: int, index: int) -> str:
        if index < 0:
            return "missing"
        if not self.is_common[j][index]:
            return "one value"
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
    if not len(cells.keys) or (is_declared and not cells.is_numeric):
        return "category"
    if not cells.is_numeric or is_declared or is_named_id(cells, name):
        if is_mostly_distinct(cells):
            return "identifier"
        if not cells.is_numeric or is_declared or len(cells.keys) >= MANY_VALUES:
            return "category"
    if cells.text_format:
        return "date" if cells.text_format.is_date else "number"
    first = first_value(cells)
    if isinstance(first, datetime.date | np.datetime64) or has_dtype(cells.values, "period"):
        return "date"
    is_span = isinstance(first, datetime.timedelta | datetime.time | np.timedelta64)
    return "duration" if is_span else "number"


def _find_common(cells: Cells, kind: Kind, form: Form | None, is_declared: bool) -> np.ndarray:
    if form is None and (kind == "identifier" or is_declared or cells.is_numeric):
        return np.full(len(cells.keys), is_declared and kind != "identifier")
    if form and kind == "date" and is_monthly(form.amounts(cells.keys)):
        return np.ones(len(cells.keys), dtype=bool)
    return find_common_values(cells, is_time=kind in ("date", "duration"))
