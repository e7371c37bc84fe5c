"""One of a ResampledClassifier's estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._fitting import raw_scores


@dataclass(frozen=True)
class Member:
    estimator: Any
    taught: np.ndarray  # the class frequencies that it saw, for each target
    is_multilabel: bool

    def raw_scores(self, X: Any, classes: np.ndarray) -> tuple[np.ndarray, bool]:
        return raw_scores(self.estimator, X, None if self.is_multilabel else classes)

    def scores(self, raw: tuple[np.ndarray, bool], floor: np.ndarray) -> np.ndarray:
        """Return what are, in theory, log-likelihoods."""
        values, are_chances = raw
        logs = np.log(values.clip(min=floor)) if are_chances else values
        return logs - np.log(self.taught)[:, None]
