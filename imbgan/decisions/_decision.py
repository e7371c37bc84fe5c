"""Turn calibrated probabilities into the decision that is best for a score or a cost matrix."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from imblearn.metrics import geometric_mean_score
from scipy.ndimage import gaussian_filter1d
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import UndefinedMetricWarning
from sklearn.metrics import get_scorer, make_scorer

from ._calibration import Calibration, rarity_of
from ._costs import read_costs
from ._operating import OperatingPoint

BALANCED = ("balanced_accuracy", "recall_macro", "g_mean")
LEANS = np.linspace(-2, 3, 51)
SIMULATED_RARE_ROWS, MAX_SIMULATED = 100, 50_000


@dataclass(frozen=True)
class Decision:
    """Its methods take the scores of several estimators, and average their probabilities."""

    natural: Calibration
    deciding: Calibration
    gains: np.ndarray  # for each true class, of each prediction; or, as a vector, of a right one

    @classmethod
    def fit(
        cls,
        scoring: Any,
        classes: np.ndarray,
        held_out: tuple[np.ndarray, np.ndarray, np.ndarray],
        prior: np.ndarray,
        rng: np.random.Generator,
    ) -> "Decision":
        """``held_out`` has real rows' scores, class indices and weights."""
        scores, labels, weights = held_out
        surprise, even = np.log(prior.max() / prior), np.full(len(prior), 1 / len(prior))
        rarity = rarity_of(prior)
        natural = Calibration.fit(scores, labels, weights, prior, rarity)
        scoring = BALANCED[0] if isinstance(scoring, OperatingPoint) else scoring
        if (costs := read_costs(scoring, classes)) is not None:
            return cls(natural, natural, -costs)
        if scoring == "accuracy":
            return cls(natural, natural, even)
        if scoring in BALANCED or not len(labels):
            # Fitted with equal classes, the probabilities are most exact where the decision turns.
            return cls(natural, Calibration.fit(scores, labels, weights, even, rarity), even)
        direction = np.linspace(0, 1, len(prior))
        if surprise.any():
            direction = surprise / min(surprise.max(), 1)
        lean = best_lean(scoring, classes, natural(scores), labels, weights, direction, rng)
        return cls(natural, natural, np.exp(lean * direction))

    def chances(self, scores: np.ndarray) -> np.ndarray:
        return np.mean([self.natural(own) for own in scores], axis=0)

    def worths(self, scores: np.ndarray) -> np.ndarray:
        """The expected gain of each prediction."""
        chances = np.mean([self.deciding(own) for own in scores], axis=0)
        return chances * self.gains if self.gains.ndim == 1 else chances @ self.gains


def as_scorer(scoring: Any) -> Any:
    if scoring == "g_mean":
        return make_scorer(geometric_mean_score, pos_label=None)
    return get_scorer(scoring)


class Decided(ClassifierMixin, BaseEstimator):
    """Lets a scorer score decisions that are already made."""

    def __init__(self, classes: np.ndarray) -> None:
        self.classes = self.classes_ = classes

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.classes_[X]


def check_scoring(scoring: Any, classes: np.ndarray) -> None:
    if isinstance(scoring, OperatingPoint):
        scoring.find_negative(classes, np.ones(len(classes)))
    if isinstance(scoring, OperatingPoint) or read_costs(scoring, classes) is not None:
        return
    every, scorer = np.arange(len(classes)), as_scorer(scoring)
    try:
        with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
            said = [every, *(0 * every + k for k in every[: 2 * (len(every) == 2)])]
            perfect, *constants = (scorer(Decided(classes), own, classes) for own in said)
    except AttributeError as error:
        raise ValueError(
            f"scoring={scoring!r} needs probabilities, so no decision changes it. Give a score of "
            "predicted labels, such as 'balanced_accuracy' or 'f1'."
        ) from error
    if any(score >= perfect for score in constants):
        raise ValueError(
            f"scoring={scoring!r} is perfect when every row gets the same label. Give a score that "
            "counts both kinds of error, such as 'f1', or their costs."
        )


def best_lean(
    scoring: Any,
    classes: np.ndarray,
    chances: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    direction: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Find how far to tilt the probabilities along ``direction`` before taking the largest.

    A few rare rows give a jagged score. So labels drawn from the probabilities, for which theory
    holds, join the real ones, and the curve is smoothed.
    """
    n_rare = max(1, np.bincount(labels, minlength=len(classes)).min())
    n_simulated = min(MAX_SIMULATED, SIMULATED_RARE_ROWS * len(labels) // n_rare)
    simulated = rng.choice(len(labels), n_simulated, p=weights / weights.sum())
    drawn = (chances[simulated].cumsum(axis=1) < rng.random((n_simulated, 1))).sum(axis=1)
    is_even = np.ptp(weights) == 0
    real = (
        np.arange(len(labels))
        if is_even
        else rng.choice(len(labels), len(labels), p=weights / weights.sum())
    )
    rows, truth = np.r_[real, simulated], np.r_[labels[real], drawn.clip(max=len(classes) - 1)]
    scorer, logs = as_scorer(scoring), np.log(chances.clip(min=1e-300))
    with warnings.catch_warnings(action="ignore", category=UndefinedMetricWarning):
        scores = [
            scorer(Decided(classes), (logs + lean * direction).argmax(axis=1)[rows], classes[truth])
            for lean in LEANS
        ]
    smooth = gaussian_filter1d(np.nan_to_num(scores, nan=np.nanmin(scores)), 1, mode="nearest")
    return float(np.median(LEANS[smooth == smooth.max()]))
