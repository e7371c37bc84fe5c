"""Each threshold's rates on a set of real rows, with intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import beta

RATES = ("false_alarms", "recall", "precision", "flagged")
TAIL = 0.025


class Rate(NamedTuple):
    """A rate, and the ends of its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return "{:.1%} ({:.1%} to {:.1%})".format(*self)


@dataclass(frozen=True)
class Curve:
    """A row is flagged if its risk is above the threshold. The thresholds fall."""

    negative: int  # the class that should not be flagged
    thresholds: np.ndarray
    false_alarms: np.ndarray
    recall: np.ndarray
    n_negatives: float  # with weights, the effective number
    n_positives: float
    prevalence: float

    @classmethod
    def of(
        cls,
        risks: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        negative: int,
        prevalence: float | None = None,
    ) -> "Curve":
        levels, places = np.unique(-risks, return_inverse=True)
        # Between two rows' risks, rounding cannot move a row across.
        ends = np.r_[1.0, -levels, -1.0]
        thresholds, rates, sizes = (ends[1:] + ends[:-1]) / 2, [], []
        for own in (weights * (labels == negative), weights * (labels != negative)):
            totals = np.bincount(places, own).cumsum()
            rates.append(np.r_[0, totals / totals[-1]])
            sizes.append(float(own.sum() ** 2 / (own @ own)))
        if prevalence is None:
            prevalence = float(np.average(labels != negative, weights=weights))
        return cls(negative, thresholds, rates[0], rates[1], sizes[0], sizes[1], prevalence)

    def rates(self, false_alarms: np.ndarray, recall: np.ndarray) -> dict[str, np.ndarray]:
        hits = self.prevalence * recall
        flagged = hits + (1 - self.prevalence) * false_alarms
        precision = hits / np.maximum(flagged, 1e-300)
        return dict(zip(RATES, (false_alarms, recall, precision, flagged), strict=True))

    def seen(self) -> dict[str, np.ndarray]:
        return self.rates(self.false_alarms, self.recall)

    def expected(self) -> dict[str, np.ndarray]:
        """On new rows. One is as likely to rank first among its kind as any of those seen."""
        n, m = self.n_negatives, self.n_positives
        return self.rates((self.false_alarms * n + 1) / (n + 1), self.recall * m / (m + 1))

    def at(self, place: int) -> dict[str, Rate]:
        alarms = _interval(self.false_alarms[place], self.n_negatives)
        recall = _interval(self.recall[place], self.n_positives)
        found = self.rates(alarms, recall)
        found["precision"] = self.rates(alarms[[0, 2, 1]], recall)["precision"]
        return {name: Rate(*own.tolist()) for name, own in found.items()}


def _interval(rate: float, n_rows: float) -> np.ndarray:
    """The rate, and Clopper and Pearson's interval."""
    k, rest = rate * n_rows, (1 - rate) * n_rows
    low = beta.ppf(TAIL, k, rest + 1) if k > 0 else 0.0
    return np.array([rate, low, beta.isf(TAIL, k + 1, rest) if rest > 0 else 1.0])


def risks_of(chances: np.ndarray, negative: int) -> np.ndarray:
    """A sum, since 1 less a probability near 1 would lose the small risks' order."""
    return np.delete(chances, negative, axis=1).sum(axis=1)
