"""The amounts that a number column's cells stand for."""

from dataclasses import dataclass

import numpy as np

MAX_DECIMALS = 6


@dataclass(frozen=True)
class Scale:
    """Ascending levels, each one value or a range of evenly spaced ones. Times are in seconds.

    A position is a level's index plus a fraction that picks one of its values, or -1 for a gap.
    """

    lows: np.ndarray
    steps: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Scale":
        """Give each value a level of its own."""
        return cls(values, np.broadcast_to(1.0, len(values)), np.broadcast_to(1.0, len(values)))

    @property
    def highs(self) -> np.ndarray:
        return self._at(slice(None), self.sizes - 1)

    def covers(self, amounts: np.ndarray) -> np.ndarray:
        """Mark the amounts that lie between the lowest value and the highest."""
        highest = self._at(slice(-1, None), self.sizes[-1:] - 1)[0]
        return (amounts >= self.lows[0]) & (amounts <= highest)

    def amounts(self, positions: np.ndarray) -> np.ndarray:
        levels = positions.astype(np.intp)
        points = np.floor((positions - levels) * self.sizes[levels])
        return np.where(positions < 0, np.nan, self._at(levels, points))

    def nearest(self, amounts: np.ndarray) -> np.ndarray:
        levels = np.searchsorted(self.lows[1:] / 2 + self.highs[:-1] / 2, amounts)
        return self._position(levels, ((amounts - self.lows[levels]) / self.steps[levels]).round())

    def least_from(self, amounts: np.ndarray, is_strict: bool) -> np.ndarray:
        """Return the first position that reaches each amount, or passes it; or else the last."""
        levels = np.searchsorted(self.highs, amounts, "right" if is_strict else "left")
        levels = levels.clip(max=len(self.lows) - 1)
        points = ((amounts - self.lows[levels]) / self.steps[levels]).round()
        found = self._at(levels, points)
        return self._position(levels, points + (found <= amounts if is_strict else found < amounts))

    def _position(self, levels: np.ndarray, points: np.ndarray) -> np.ndarray:
        sizes = self.sizes[levels]
        return levels + (points.clip(0, sizes - 1) + 0.5) / sizes

    def _at(self, levels: np.ndarray | slice, points: np.ndarray) -> np.ndarray:
        steps = self.steps[levels]
        amounts = self.lows[levels] + points * steps
        return np.where(points > 0, tidy(amounts, steps), amounts)


def tidy(amounts: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Make 0.1 + 0.2 the number that the text "0.3" is read as."""
    is_decimal = (steps >= 10.0**-MAX_DECIMALS) & (steps < 1)
    return np.where(is_decimal, np.where(is_decimal, amounts, 0).round(MAX_DECIMALS), amounts) + 0.0


def significant(values: np.ndarray, digits: int) -> np.ndarray:
    return np.array([float(f"{value:.{digits}g}") for value in values])
