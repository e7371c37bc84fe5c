"""Fit ResampledClassifier's estimators: with the sampler, without it, and weigh the two."""

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._seeding import resolve_seed, seeded_clone
from .._warnings import SmallClassWarning, warn
from ._blend import Blend
from ._examples import Fold
from ._fitting import Ensemble, Member
from ._guessing import with_guesses
from ._nesting import parts_of, settings_of
from ._trainer import Trainer

Scored = tuple[Ensemble, np.ndarray]  # with the scores of each fold's held-out rows, end to end


@dataclass(frozen=True)
class CrossFit:
    estimator: Any
    folds: list[Fold]
    rng: np.random.Generator | None  # None leaves the estimators unseeded

    @property
    def held(self) -> np.ndarray:
        return np.concatenate([np.arange(0), *(test for _, test in self.folds)])

    def fit_both(
        self, trainer: Trainer, priors: np.ndarray
    ) -> tuple[list[Ensemble], np.ndarray, Blend | None]:
        """Return the ensembles that count, their held-out scores, and how they were weighed."""
        data, seeds = trainer.data, self.draw_seeds()
        plain = self._fit_plain(trainer)
        has_pool = trainer.weights[~data.is_labelled].any() and data.are_images
        ensemble, scores = self.fit(trainer, seeds, plain[0] if plain and has_pool else None)
        if plain is None:
            return [ensemble], scores, None
        held = self.held
        blend = Blend.fit([scores, plain[1]], data.targets[held], trainer.weights[held], priors)
        if 0 < blend.weight < 1:
            return [ensemble, plain[0]], blend(scores, plain[1]), blend
        return ([ensemble], scores, blend) if blend.weight else ([plain[0]], plain[1], blend)

    def draw_seeds(self) -> list[int | None]:
        return [resolve_seed(self.rng) if self.rng else None for _ in range(1 + len(self.folds))]

    def fit(
        self, trainer: Trainer, seeds: list[int | None], teachers: Ensemble | None = None
    ) -> Scored:
        data, trainers = trainer.data, [trainer] * len(seeds)
        if teachers:  # a fold's only teacher is the one that has not seen its held-out rows
            own = (Ensemble([member], teachers.floor) for member in teachers.members[1:])
            trainers = [with_guesses(trainer, each) for each in (teachers, *own)]
        rows = [np.flatnonzero(trainer.weights), *(train for train, _ in self.folds)]
        fits = map(self._fit_member, trainers, rows, seeds)
        members = [next(fits)]
        with warnings.catch_warnings(action="ignore", category=SmallClassWarning):
            members += fits
        held_out = [data.take(test) for _, test in self.folds]
        totals = data.count(data.targets, trainer.weights)
        return Ensemble.of(members, held_out, data.codec.classes, totals)

    def _fit_plain(self, trainer: Trainer) -> Scored | None:
        """An estimator may need the added rows, as one does that wants several of each class."""
        try:
            return self.fit(dataclasses.replace(trainer, sampler=None), self.draw_seeds())
        except ValueError as error:
            message = f"The estimator cannot do without the sampler, so added_weight_ is 1: {error}"
            warn(message)
            return None

    def _fit_member(self, trainer: Trainer, rows: np.ndarray, seed: int | None) -> Member:
        data, estimator, names = trainer.data, seeded_clone(self.estimator, seed), None
        for part in parts_of(estimator):
            if settings_of(part).get("decision_function_shape") == "ovo":  # a score for each pair
                part.set_params(decision_function_shape="ovr")
            if type(part).__module__.startswith("xgboost") and not data.is_multilabel:
                names = np.arange(len(data.classes))  # it takes no other labels
        priors = dataclasses.replace(trainer, seed=seed, names=names).fit(estimator, rows)
        return Member(estimator, priors, data.is_multilabel)
