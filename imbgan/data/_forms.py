"""A number column's cells <-> amounts, in whatever type the user holds them."""

import datetime
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from ._cells import Cells
from ._frames import Rows, has_dtype, has_time_unit, take, times_from_keys
from ._text_formats import EPOCH, TextFormat

TIME_TYPES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, np.timedelta64)


@dataclass(frozen=True)
class Form:
    """An amount is a cell's key, less ``origin``, times ``seconds``. No field is a real cell."""

    seconds: float = 1.0  # in one unit of a time's key
    origin: int = 0  # for large integers that lie too close together for floats
    zero: Any = None  # of the cells' type, where they are written as Python objects
    text: TextFormat | None = None

    @classmethod
    def fit(cls, cells: Cells) -> "Form":
        first = first_value(cells)
        if cells.text_format and isinstance(first, str):
            return cls(text=cells.text_format)
        is_time = isinstance(first, TIME_TYPES)
        seconds = _seconds_per_key(cells) if is_time else 1.0
        if has_time_unit(cells.values):
            return cls(seconds)
        is_object = is_time or has_dtype(cells.values, "object", "decimal")
        zero = _zero_like(first, cells) if is_object else None
        return cls(seconds, 0 if is_time else _find_origin(cells.keys), zero)

    def amounts(self, keys: np.ndarray) -> np.ndarray:
        if self.origin:
            return (keys.astype(object) - self.origin).astype(float)
        floats = keys.astype(float)
        return floats * self.seconds if self.seconds >= 1 else floats / round(1 / self.seconds)

    def write(self, amounts: np.ndarray, column: Rows) -> Rows:
        """Return values that ``replace_cells`` can put in ``column``."""
        if self.text:
            return _objects([self.text.write(amount) for amount in amounts.tolist()])
        if self.origin:
            whole = _objects([self.origin + round(amount) for amount in amounts.tolist()])
            return whole if self.zero is not None else np.array(whole.tolist())
        if self.zero is not None:
            return _objects([_shifted(self.zero, amount) for amount in amounts.tolist()])
        return times_from_keys(self._keys(amounts), column) if has_time_unit(column) else amounts

    def _keys(self, amounts: np.ndarray) -> np.ndarray:
        # As floats, seconds since 1970 are exact to a microsecond and no further.
        unit = max(self.seconds, 1e-6 * (np.abs(amounts).max(initial=0) > 1e6))
        return (amounts / unit).round().astype(np.int64) * round(unit / self.seconds)


def first_value(cells: Cells) -> Any:
    return next(iter(take(cells.values, np.arange(1))))


def _objects(items: list[Any]) -> np.ndarray:
    return np.fromiter(items, object, len(items))


def _zero_like(value: Any, cells: Cells) -> Any:
    match value:
        case datetime.datetime():
            zero = EPOCH.astimezone(value.tzinfo) if value.tzinfo else EPOCH.replace(tzinfo=None)
            kind: Any = type(value)
            return zero if kind is datetime.datetime else kind(zero)
        case datetime.date():
            return EPOCH.date()
        case datetime.time():
            return datetime.time(tzinfo=value.tzinfo)
        case datetime.timedelta() | Decimal():
            return value - value  # type: ignore[operator]
    return 0 if cells.keys.dtype.kind in "iu" else 0.0


def _shifted(zero: Any, amount: float) -> Any:
    match zero:
        case datetime.datetime() if zero.tzinfo:
            # Adding to a local time would count by the wall clock.
            later = zero.astimezone(datetime.UTC) + datetime.timedelta(seconds=amount)
            return later.astimezone(zero.tzinfo)
        case datetime.date() | datetime.timedelta():
            return zero + datetime.timedelta(seconds=amount)
        case datetime.time():
            return (EPOCH + datetime.timedelta(seconds=amount)).time().replace(tzinfo=zero.tzinfo)
        case Decimal():
            return zero + Decimal(np.format_float_positional(amount, trim="-"))
    return round(amount) if isinstance(zero, int) else amount


def _find_origin(keys: np.ndarray) -> int:
    if keys.dtype.kind not in "iu":
        return 0
    least, most = int(keys[0]), int(keys[-1])
    largest = max(abs(least), abs(most))
    if largest < 2**53 or most - least > largest >> 30:
        return 0
    unit = 10 ** len(str(most - least))
    return least // unit * unit


def _seconds_per_key(cells: Cells) -> float:
    """Each library and dtype counts time in its own unit, which two values reveal."""
    if len(cells.keys) < 2:
        return 1.0
    first, last = take(cells.values, np.array([0, len(cells.keys) - 1]))
    if isinstance(first, datetime.time):
        return 1e-9 if has_time_unit(cells.values) else 1.0
    if cells.keys.dtype.kind == "f":
        return 1.0
    span = last - first
    if isinstance(span, np.timedelta64):
        if np.datetime_data(span.dtype)[0] in "YM":  # these have no fixed length
            return 1.0
        return float(f"{span / np.timedelta64(1, 's') / int(span.astype(np.int64)):.3g}")
    # A change of the clocks between the two must not count.
    ratio = span.total_seconds() / float(np.ptp(cells.keys.astype(np.int64).astype(float))) or 1e-9
    return min((1e-9, 1e-6, 1e-3, 1.0, 86400.0), key=lambda unit: abs(np.log(unit / abs(ratio))))
