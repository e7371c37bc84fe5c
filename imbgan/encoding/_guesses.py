"""An imputer's guesses on the networks' scale, and the expected values that they stand for."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

# Errors are kept as quantiles, which crowd into the tails, where a skewed column has its mean.
_EDGES = np.r_[0, ndtr(np.linspace(-3.75, 3.75, 63)), 1]
ERROR_LEVELS, ERROR_WEIGHTS = (_EDGES[1:] + _EDGES[:-1]) / 2, np.diff(_EDGES)


@dataclass(frozen=True)
class Guesses:
    centres: np.ndarray  # (rows, cells): a number's mean, or a category's index
    spreads: np.ndarray  # (rows, numbers): how much the row's other cells leave open
    errors: np.ndarray  # (numbers, ERROR_LEVELS): errors on known cells, over their spreads

    def mean(self, rows: np.ndarray, cell: int, grid: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Average over the likely errors (Duan's smearing), since the scale compresses tails."""
        centres, spreads = self.centres[rows, cell], self.spreads[rows, cell]
        middle, shift = np.interp(centres, grid, values), np.zeros(len(rows))
        for error, weight in zip(self.errors[cell], ERROR_WEIGHTS, strict=True):
            shift += weight * (np.interp(centres + error * spreads, grid, values) - middle)
        return (middle + shift).clip(values[0], values[-1])
