"""Read one column of any dtype as positions in a list of its distinct values."""

import dataclasses
import datetime
import hashlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import joblib
import numpy as np

from ._frames import (
    Rows,
    find_nulls,
    has_dtype,
    is_pandas_category,
    is_series,
    split_columns,
    take,
    to_keys,
)
from ._text_formats import TextFormat, find_format


@dataclass(frozen=True)
class Cells:
    """A column, reduced to its distinct values. Rebuilding from these keeps any dtype exactly."""

    indices: np.ndarray  # for each row, a position in ``values``; -1, the last, where it is missing
    values: Rows  # in the column's own type; ends with its missing value if it has one
    keys: np.ndarray  # the values that are present, in numpy; ascending if they are numbers
    text_format: TextFormat | None = None  # if the keys were read from text

    @property
    def is_numeric(self) -> bool:
        return self.keys.dtype.kind in "iufmM"


def read_cells(column: Rows) -> Cells:
    missing = find_missing(column)
    present = np.flatnonzero(~missing)
    keys = to_keys(take(column, present))
    is_ready = keys.dtype != object or is_pandas_category(column)  # categories stay objects
    return _reduce(column, present, keys if is_ready else _narrow(keys))


def parse_text(cells: Cells, name: Any = None) -> Cells:
    """Read text such as ``"29.85"`` or ``"2024-03-30"`` as numbers. Other text stays as it is.

    One blank cell is enough for ``read_csv`` to load a column of amounts as text.
    """
    if cells.is_numeric or not all(isinstance(key, str | Real | Decimal) for key in cells.keys):
        return cells
    if not (found := find_format(cells.keys.tolist(), name)):
        return cells
    per_row = np.append(found[1], np.nan)[cells.indices]
    present = np.flatnonzero(~np.isnan(per_row))
    column = take(cells.values, cells.indices % len(cells.values))
    return dataclasses.replace(_reduce(column, present, per_row[present]), text_format=found[0])


def find_missing(column: Rows) -> np.ndarray:
    if is_series(column):
        return find_nulls(column)
    if column.dtype.kind in "OT":
        return np.fromiter(map(is_missing, column), bool, len(column))
    return column != column


def is_missing(value: Any) -> bool:
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, Real | Decimal | np.generic) and bool(value != value)


def _narrow(objects: np.ndarray) -> np.ndarray:
    """Find the numbers and times in an object column."""
    types = set(map(type, objects))

    def all_are(kind: Any) -> bool:
        return all(issubclass(found, kind) for found in types)

    if all_are(bool | np.bool_):
        return objects.astype(bool)
    if all_are(int | np.integer):
        whole = np.array(objects.tolist())
        return whole if whole.dtype.kind in "iu" else objects.astype(float)
    if all_are(Real | Decimal):
        return objects.astype(float)
    if all_are(datetime.datetime):
        return np.array(
            [stamp.replace(tzinfo=stamp.tzinfo or datetime.UTC).timestamp() for stamp in objects]
        )
    if all_are(datetime.date):
        return np.array([(day - datetime.date(1970, 1, 1)).days for day in objects])
    if all_are(datetime.time):
        return np.array(
            [(t.hour * 60 + t.minute) * 60 + t.second + t.microsecond / 1e6 for t in objects]
        )
    if all_are(datetime.timedelta):
        return np.array([span.total_seconds() for span in objects])
    return objects


def _reduce(column: Rows, present: np.ndarray, keys: np.ndarray) -> Cells:
    # Anything but numbers is ordered by first appearance, which every container agrees on.
    sortable = keys if keys.dtype.kind in "iufmMc" else _number_by_appearance(keys)
    _, first, inverse = np.unique(sortable, return_index=True, return_inverse=True)
    indices = np.full(len(column), -1, dtype=np.int32)
    indices[present] = inverse
    positions = np.append(present[first], np.flatnonzero(indices < 0)[:1])
    return Cells(indices, take(column, positions), keys[first])


def _number_by_appearance(keys: np.ndarray) -> np.ndarray:
    seen: dict[Any, int] = {}
    return np.fromiter((seen.setdefault(key, len(seen)) for key in hashable(keys)), int, len(keys))


def hashable(keys: np.ndarray) -> Iterator[Hashable]:
    return (key if type(key) is str else _by_content(key) for key in keys.tolist())


def _by_content(cell: Any) -> Hashable:
    """Stand in for an array, list or dict. Its repr would leave out the middle of a long one."""
    if isinstance(cell, np.ndarray) and cell.dtype != object:
        return cell.dtype.str, cell.shape, hashlib.sha256(cell.tobytes()).digest()
    try:
        hash(cell)
    except TypeError:
        return ("unhashable", joblib.hash(cell))
    return cell


def is_plain(table: Rows) -> bool:
    """Tell whether it holds nothing but floats, with no gaps."""
    return all(
        has_dtype(column, "float") and not find_missing(column).any()
        for column in split_columns(table)
    )
