"""Weigh the models that saw the added rows against those that did not, on held-out real rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ._calibration import Calibration, rarity_of, reweigh

WEIGHTS = np.linspace(0, 1, 101)
NEGLIGIBLE = 0.1


@dataclass(frozen=True)
class Blend:
    """Mixes two models' calibrated probabilities. Scores are (targets, rows, classes)."""

    calibrations: list[tuple[Calibration, Calibration]]  # for each target
    weight: float  # of the first model

    @classmethod
    def fit(
        cls, pair: list[np.ndarray], targets: np.ndarray, weights: np.ndarray, priors: np.ndarray
    ) -> "Blend":
        """Take the weight's posterior mean, which is near a half while the rare rows are few."""
        calibrations, evidence = [], np.zeros(len(WEIGHTS))
        for column, (labels, prior) in enumerate(zip(targets.T, priors, strict=True)):
            even, rows = np.full(len(prior), 1 / len(prior)), np.arange(len(labels))
            first, second = (
                Calibration.fit(scores[column], labels, weights, even, rarity_of(prior))
                for scores in pair
            )
            calibrations.append((first, second))
            with_added, without = first(pair[0][column]), second(pair[1][column])
            mixed = without[rows, labels] + WEIGHTS[:, None] * (with_added - without)[rows, labels]
            evidence += np.log(mixed.clip(min=1e-300)) @ reweigh(labels, weights, even)
        weight = round(float(softmax(evidence) @ WEIGHTS), 2)
        is_settled = min(weight, 1 - weight) < NEGLIGIBLE
        return cls(calibrations, float(round(weight)) if is_settled else weight)

    def __call__(self, with_added: np.ndarray, without: np.ndarray) -> np.ndarray:
        mixed = [
            self.weight * first(one) + (1 - self.weight) * second(other)
            for (first, second), one, other in zip(
                self.calibrations, with_added, without, strict=True
            )
        ]
        return np.log(np.clip(mixed, 1e-300, None))
