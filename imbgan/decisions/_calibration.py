"""Map a classifier's scores to probabilities, with few numbers, each shrunk towards theory."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

# Prior standard deviations: of the log slope, of the shift of the rarest class against the
# commonest, and of each class's own shift.
SLOPE_SPREAD, SHIFT_SPREAD, OWN_SPREAD = 0.7, 2.0, 0.3


@dataclass(frozen=True)
class Calibration:
    """Scores are log-likelihoods in theory, so the slope is 1 and the offsets are the log prior."""

    slope: float
    offsets: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(log_softmax(self.slope * scores + self.offsets, axis=1))

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        prior: np.ndarray,
        rarity: np.ndarray,
    ) -> "Calibration":
        """Fit held-out rows, as if their classes had the frequencies in ``prior``.

        ``rarity`` runs from 0 to 1. Rare classes tend to err together, so they share one shift.
        """
        is_seen = np.bincount(labels, weights, len(prior)) > 0
        if is_seen.sum() < 2:
            return cls(1.0, np.log(prior))
        weights, scores = reweigh(labels, weights, prior), scores - scores.mean(1, keepdims=True)
        spreads = np.r_[SLOPE_SPREAD, SHIFT_SPREAD, [OWN_SPREAD] * len(prior)]
        rows, absent = np.arange(len(labels)), np.where(is_seen, 0, -1e9)

        def build(numbers: np.ndarray) -> "Calibration":
            return cls(float(np.exp(numbers[0])), np.log(prior) + numbers[1] * rarity + numbers[2:])

        def loss(numbers: np.ndarray) -> tuple[float, np.ndarray]:
            candidate = build(numbers)
            logs = log_softmax(candidate.slope * scores + candidate.offsets + absent, axis=1)
            errors = np.exp(logs)
            errors[rows, labels] -= 1
            by_class = weights @ errors
            by_slope = candidate.slope * weights @ np.einsum("ij,ij->i", errors, scores)
            penalty = np.square(numbers / spreads).sum() / 2
            gradient = np.r_[by_slope, by_class @ rarity, by_class] + numbers / spreads**2
            return penalty - weights @ logs[rows, labels], gradient

        bounds = [(-10, 10), *[(None, None)] * (len(spreads) - 1)]
        options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 200}
        return build(minimize(loss, 0 * spreads, jac=True, bounds=bounds, options=options).x)


def reweigh(labels: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Give the classes those frequencies. The rows count only for their effective number."""
    if (weights % 1).any():  # whole weights are counts of rows; others have no unit
        weights = weights / weights.mean()
    totals = np.bincount(labels, weights, len(prior))
    factors = np.where(totals > 0, prior / totals.clip(min=1e-300), 0)
    return weights * factors[labels] * (totals @ factors) / max(totals @ factors**2, 1e-300)


def rarity_of(prior: np.ndarray) -> np.ndarray:
    surprise = np.log(prior.max() / prior)
    return surprise / max(surprise.max(), 1)
