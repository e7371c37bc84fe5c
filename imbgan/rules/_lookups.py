"""An amount that fixes another column by its band or by its place in a cycle, as a date does the
month or the weekday. These need none of the amount's own values."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np

from ..encoding import NUMBER_STEPS, TIME_STEPS
from ._rule import DIRTY_TELLING_SHARE

MIN_VALUES = 5  # for each band, or each place in a cycle, on average
NUMBER_CYCLES = [(1, period) for period in range(2, 101)]
DAY, MONTH = 86400, 31 * 86400  # the second stands for the calendar's month, of any length
TIME_CYCLES = [(DAY, 7), (MONTH, 12), (DAY, 31), (3600, 24), (3600, 168), (1800, 336), (60, 60)]


def find_bands(
    amounts: np.ndarray, needed: np.ndarray, is_time: bool
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the roundest amount at which each later band can begin, and each band's state."""
    changes = np.flatnonzero(np.diff(needed)) + 1
    if MIN_VALUES * (len(changes) + 1) > len(amounts):
        return None
    steps = TIME_STEPS[:-1] if is_time else NUMBER_STEPS
    below, above = amounts[changes - 1, None], amounts[changes, None]
    rounded = np.c_[(below + above) / 2, (np.floor(above / steps + 1e-9) * steps).round(9)]
    if is_time:
        rounded = np.c_[rounded, _months(above).astype("M8[s]").astype(np.int64)]
    roundest = ((rounded > below) * np.arange(rounded.shape[1])).argmax(axis=1)
    edges = np.minimum(rounded[np.arange(len(changes)), roundest], above[:, 0])
    return edges, needed[np.r_[0, changes]]


def find_cycle(
    amounts: np.ndarray, needed: np.ndarray, is_time: bool, unseen: int, longest: float
) -> tuple[int, np.ndarray] | None:
    """Return a unit, and the state for each count of it within one cycle."""
    known, indices = np.unique(needed, return_inverse=True)
    n_telling = len(needed) - np.bincount(indices).max()
    for unit, period in TIME_CYCLES if is_time else NUMBER_CYCLES:
        if not len(known) <= period <= longest:
            continue
        counts = np.zeros((period, len(known)), dtype=int)
        np.add.at(counts, (places_in_cycle(amounts, unit, period), indices), 1)
        is_seen, n_dirty = counts.any(axis=1), len(needed) - counts.max(axis=1).sum()
        states = np.where(is_seen, known[counts.argmax(axis=1)], unseen)
        if n_dirty <= DIRTY_TELLING_SHARE * n_telling and MIN_VALUES * is_seen.sum() <= len(needed):
            return unit, states
    return None


def on_the_clock(seconds: np.ndarray, zone: str) -> np.ndarray:
    """Shift times to what the clocks in a zone show, which change only on a quarter of an hour."""
    if not zone:
        return seconds
    quarters, indices = np.unique(np.nan_to_num(seconds) // 900, return_inverse=True)
    clock = ZoneInfo(zone)
    offsets = [datetime.fromtimestamp(900 * q, clock).utcoffset() for q in quarters.tolist()]
    return seconds + np.array(offsets, dtype="m8[s]").astype(float)[indices]


def places_in_cycle(amounts: np.ndarray, unit: int, period: int) -> np.ndarray:
    if unit == MONTH:
        return _months(amounts).astype(np.int64) % period
    if (unit, period) == (DAY, 31):  # the day of the month
        amounts = amounts - _months(amounts).astype("M8[s]").astype(np.int64)
    return (amounts // unit % period).astype(int)


def _months(seconds: np.ndarray) -> np.ndarray:
    return np.floor(seconds).astype(np.int64).astype("M8[s]").astype("M8[M]")
