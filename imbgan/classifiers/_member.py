"""One of a ResampledClassifier's estimators, and how it is fitted."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._parameters import resolve_seed
from . import _fitting
from ._examples import Examples, Resampled
from ._wrapper import seeded_clone


@dataclass(frozen=True)
class Member:
    estimator: Any
    taught: np.ndarray  # the class frequencies that it saw, for each target
    is_multilabel: bool

    def raw_scores(self, X: Any) -> tuple[np.ndarray, bool]:
        return _fitting.raw_scores(self.estimator, X, self.is_multilabel)

    def scores(self, raw: tuple[np.ndarray, bool], floor: float) -> np.ndarray:
        """Return what are, in theory, log-likelihoods."""
        values, are_chances = raw
        logs = np.log(values.clip(min=floor)) if are_chances else values
        return logs - np.log(self.taught)[:, None]


@dataclass(frozen=True)
class Teacher:
    """Resamples some of the rows, and fits a clone of an estimator on the result."""

    data: Examples
    weights: np.ndarray
    groups: Any
    added_weight: float
    rng: np.random.Generator
    is_unseeded: bool

    def fit(self, sampler: Any, estimator: Any, rows: np.ndarray) -> Member:
        data, seed = self.data, None if self.is_unseeded else resolve_seed(self.rng)
        estimator, held_out = seeded_clone(estimator, seed), None
        if sampler is not None:
            if share := _fitting.validation_share(estimator, len(rows)):
                rows, held_out = self._hold_out(rows, share)
            sampler = seeded_clone(sampler, seed)
            _fitting.limit_neighbours(sampler, data.count(data.targets[rows]).min())
        new = data.resample(sampler, rows)
        weights = self._weigh(new, rows)
        if not (taught := data.count(new.targets, weights)).all():
            lacking = data.describe(*np.argwhere(taught == 0)[0])
            raise ValueError(f"The sampler left no row for: {lacking}.")
        given = None if (weights == 1).all() else weights
        _fitting.fit_with_weights(estimator, new.X, data.labels_of(new.targets), given, held_out)
        return Member(estimator, _fitting.taught_frequencies(estimator, taught), data.is_multilabel)

    def _hold_out(self, rows: np.ndarray, share: float) -> tuple[np.ndarray, tuple[Any, ...]]:
        data = self.data
        strata = data.strata[rows]
        usable = rows[data.is_labelled[rows] & (np.bincount(strata)[strata] > 1)]
        n_splits, seed = max(2, round(1 / share)), int(self.rng.integers(2**31))
        held = next(data.split(usable, self.groups, n_splits, seed))[1]
        held_out = data.take(held), data.labels_of(data.targets[held]), self.weights[held]
        return np.setdiff1d(rows, held), held_out

    def _weigh(self, new: Resampled, rows: np.ndarray) -> np.ndarray:
        real = self.data.targets[rows]
        means = self.data.count(real, self.weights[rows]) / self.data.count(real)
        usual = np.take_along_axis(means.T, new.targets, axis=0).mean(axis=1)
        weights = np.where(new.sources < 0, usual, self.weights[new.sources])
        return weights * np.where(new.is_added, self.added_weight, 1)
