"""One small codec for each kind of table column.

Each maps floats to a position among the column's seen values. A classifier would take any other
value as the mark of an added row, and learn that mark in place of the class.
"""

from dataclasses import dataclass

import numpy as np

# Values within about this many typical deviations of the median keep their spacing.
LINEAR_RANGE = 3.0
SPIKE_SHARE = 0.3
RANK_SHARE = 0.02


@dataclass(frozen=True)
class NumberColumn:
    """Numbers, times and two-valued columns: one float, read back as the nearest seen value."""

    grid: np.ndarray
    width = 1

    @classmethod
    def fit(cls, keys: np.ndarray, indices: np.ndarray) -> "NumberColumn":
        present = indices[indices >= 0]
        grid = offsets(keys if keys[-1] > keys[0] else np.arange(len(keys)))
        grid = grid - np.median(grid[present])
        deviations = np.abs(grid[present])
        grid = np.arcsinh(grid / (LINEAR_RANGE * np.median(deviations[deviations > 0])))
        grid = 3 * np.arcsinh(grid / 3)  # again, for fill values such as 1e36
        # A little of the rank keeps far values apart, which float32 would otherwise merge.
        grid = grid + RANK_SHARE * grid[present].std() * np.linspace(0, 1, len(grid))
        counts = np.bincount(present)
        if counts.max() > SPIKE_SHARE * len(present):
            # A gap around a spike, such as an amount of zero, lets small errors fall back into it.
            gap = max(0.0, grid[present].std() / 2 - _nearest_step(grid, int(counts.argmax())))
            grid = grid + gap * np.sign(np.arange(len(grid)) - counts.argmax())
        return cls((grid - grid[present].mean()) / grid[present].std())

    def encode(self, indices: np.ndarray) -> np.ndarray:
        return self.grid[indices]

    def decode(self, floats: np.ndarray) -> np.ndarray:
        return np.searchsorted((self.grid[1:] + self.grid[:-1]) / 2, floats[:, 0])


@dataclass(frozen=True)
class CategoryColumn:
    """One float for each category, read back as the largest."""

    width: int

    def encode(self, indices: np.ndarray) -> np.ndarray:
        """Return the indices, which become one-hot in each batch."""
        return indices

    def decode(self, floats: np.ndarray) -> np.ndarray:
        return floats.argmax(axis=1)


def offsets(keys: np.ndarray) -> np.ndarray:
    """Place ascending keys on 0 to 1, without losing large integers or overflowing."""
    if keys.dtype.kind == "f":
        places = keys.astype(float) / 2 - float(keys[0]) / 2
    else:
        wrapped = keys.astype(np.int64).view(np.uint64)
        places = (wrapped - wrapped[0]).astype(float)
    return places / places[-1]


def _nearest_step(grid: np.ndarray, position: int) -> float:
    return float(np.diff(grid[max(position - 1, 0) : position + 2]).min())
