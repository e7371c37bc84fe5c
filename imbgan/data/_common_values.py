"""Which of a column's values a fitted estimator may keep. It keeps no other value of any column.

A value is kept only if it is common, in a column of few values or as a spike among many. No guess
at what a column means can add to those.
"""

import re

import numpy as np

from ._cells import Cells
from ._frames import count_listed
from ._scale import significant

MANY_VALUES = 50  # from here on they may be people, however often each repeats
COMMON_ROWS = 5
COMMON_SHARE = 0.1  # serves instead in a table of a few dozen rows
SPIKE_SHARE, SPIKE_HEIGHT = 0.001, 3  # the height is over the usual value's rows
# Numbers from this size may be accounts, and from the second cards, even in a column of few values.
LONG_NUMBER, LONGER_NUMBER, LONG_SHARE = 10**6, 10**8, 0.25
ADDRESS = re.compile(r"\w@\w|\d{9}")


def find_common_values(cells: Cells, is_time: bool) -> np.ndarray:
    """Mark the values that may be kept, in the order of ``cells.keys``."""
    counts, n_rows = np.bincount(cells.indices + 1, minlength=1)[1:], len(cells.indices)
    n_listed = count_listed(cells.values)
    if max(len(counts), n_listed) >= MANY_VALUES:
        return _spikes(cells.keys, counts, is_time) if cells.is_numeric else counts < 0
    is_common = counts >= min(COMMON_ROWS, max(2, COMMON_SHARE * n_rows))
    is_amount = cells.is_numeric and not is_time
    if is_amount:
        is_common &= ~_is_long(cells.keys, counts, LONGER_NUMBER)
    elif any(
        isinstance(key, str) and ADDRESS.search(key)
        for key in cells.keys[is_common | bool(n_listed)]
    ):
        return counts < 0
    if len(counts) > max(2, n_rows / 3):
        return is_common & (not n_listed)  # a dtype that lists its values keeps all or none
    if n_listed or cells.keys.dtype.kind == "b":
        return counts > 0
    return is_common | _is_short(cells.keys) if is_amount else is_common


def is_monthly(seconds: np.ndarray) -> bool:
    """Every month from one date to another says no more than those two dates do."""
    days = np.diff(seconds) / 86400
    return bool(len(days) > 1 and days.min() > 27 and np.quantile(days, 0.9) < 32)


def _spikes(keys: np.ndarray, counts: np.ndarray, is_time: bool) -> np.ndarray:
    least = max(COMMON_ROWS, SPIKE_SHARE * counts.sum(), SPIKE_HEIGHT * np.median(counts))
    return (counts >= least) & (is_time or ~_is_long(keys, counts, LONG_NUMBER))


def _is_long(keys: np.ndarray, counts: np.ndarray, least: int) -> np.ndarray:
    """Mark repeated long numbers, but not round ones, nor one that fills much of its column."""
    values = keys.astype(float)
    is_long = (np.abs(values) >= least) & (np.abs(values) < 2.0**64) & (values % 1 == 0)
    is_long &= (counts > 1) & (counts < LONG_SHARE * counts.sum())
    is_long[is_long] = ~_is_short(values[is_long])
    return is_long


def _is_short(keys: np.ndarray) -> np.ndarray:
    """Mark the numbers of one or two significant digits, such as a count or a code."""
    values = keys.astype(float)
    rounded = significant(values, 2)
    return np.abs(values - rounded) <= 2e-7 * np.abs(values) * (keys.dtype == np.float32)
