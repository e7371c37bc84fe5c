"""Fit any classifier on resampled rows, so that no added row reaches its own validation."""

import dataclasses
import functools
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse

from .._seeding import seeded_clone
from ..data import concatenate
from ._examples import Examples, Resampled
from ._fitting import fit_with_weights, training_priors
from ._nesting import (
    has_folds,
    is_relay,
    is_search,
    parts_of,
    settings_of,
    split_pipeline,
    takes_weights,
)
from ._relaying import ByRow, fit_relay
from ._stopping import Split, Stopping
from ._tracing import limit_neighbours

N_INNER_FOLDS = 5  # as for scikit-learn's cv=None


@dataclass(frozen=True)
class Trainer:
    data: Examples
    sampler: Any
    weights: np.ndarray
    groups: Any
    added_weight: float
    seed: int | None
    front: Sequence[Any] = ()  # fitted steps that every row passes through, after the sampler
    names: np.ndarray | None = None  # what the estimator calls each class, if not by its label
    cache: dict[Any, Resampled] | None = None  # a search fits the same rows many times

    def fit(self, estimator: Any, rows: np.ndarray, refits: bool = False) -> np.ndarray:
        """Fit in place, and return the class frequencies that the estimator's scores reflect.

        With ``refits``, one that stops early is fitted again on all the rows, for as long.
        """
        front, last = split_pipeline(estimator)
        has_samplers = any(hasattr(step, "fit_resample") for step in front)
        selectors = self._validating(front)
        if has_samplers or not (selectors or self._needs_relay(last)):
            return self._fit_plain(estimator, rows, refits, has_samplers)
        with ExitStack() as stack:
            for selector in selectors:
                stack.enter_context(self._own_folds(selector, rows))
            if front:
                _fit_steps(front, self._real(rows))
        after = dataclasses.replace(self, front=[*self.front, *front])
        if self._needs_relay(last):
            return after._fit_relay(last, rows)
        return after._fit_plain(last, rows, refits)

    def _validating(self, front: list[Any]) -> list[Any]:
        """Return the steps that choose features by cross-validation, which need real rows."""
        found = [part for step in front for part in parts_of(step) if has_folds(part)]
        selectors = [part for part in found if hasattr(part, "get_support")]
        if self.sampler is None:
            return selectors if self.groups is not None else []
        if others := [part for part in found if not hasattr(part, "get_support")]:
            _refuse(others[0], "Put that step in front of the whole model, in a pipeline.")
        return selectors

    def _needs_relay(self, last: Any) -> bool:
        parts = list(parts_of(last))
        stoppings = [own for part in parts if (own := Stopping.of(part, len(self.data)))]
        has_splits = any(map(has_folds, parts))
        return is_relay(last) and (
            (self.sampler is not None and (has_splits or bool(stoppings)))
            or (self.groups is not None and has_splits)
            or any(stopping.needs_rows for stopping in stoppings)
            or (self._is_weighted and not takes_weights(last))
        )

    @property
    def _is_weighted(self) -> bool:
        return bool((self.weights[self.weights > 0] != 1).any() or self.added_weight != 1)

    def _fit_relay(self, relay: Any, rows: np.ndarray) -> np.ndarray:
        data = self.data
        inner = dataclasses.replace(self, cache={} if self.cache is None else self.cache)
        labelled, unlabelled = rows[data.is_labelled[rows]], rows[~data.is_labelled[rows]]
        n_refitted = len(labelled) if is_search(relay) else None
        fit = functools.partial(inner._fit_member, unlabelled, n_refitted)
        stand_in = functools.partial(ByRow, fit_inner=fit, take=self._take)
        y, weights = self._labels(data.targets[labelled]), self.weights[labelled]
        options = {"sample_weight": weights} if (weights != 1).any() else {}
        with self._own_folds(relay, rows):
            priors = fit_relay(relay, stand_in, labelled, y, **options)
        # One that learns from its members' held-out scores has learned the real frequencies.
        if settings_of(relay).keys() & {"final_estimator", "method"} or not priors:
            return training_priors(None, data.count(data.targets[labelled], weights))
        return np.mean(priors, axis=0)

    def _fit_member(
        self, unlabelled: np.ndarray, n_refitted: int | None, member: Any, rows: np.ndarray, y: Any
    ) -> np.ndarray:
        names = None
        if not self.data.is_multilabel:  # an ensemble numbers the classes for its members
            names = np.zeros(len(self.data.classes), np.asarray(y).dtype)
            names[self.data.targets[rows, 0]] = y
        trainer = dataclasses.replace(self, names=names)
        return trainer.fit(member, np.r_[rows, unlabelled], len(rows) == n_refitted)

    @contextmanager
    def _own_folds(self, owner: Any, rows: np.ndarray) -> Iterator[None]:
        """Give an inner splitter the real X and the groups, by splitting for it."""
        data, cv = self.data, settings_of(owner).get("cv", "none")
        rows = rows[data.is_labelled[rows]]
        if not isinstance(cv, str) and hasattr(cv, "split"):
            folds = data.split_by(cv, rows, self.groups)
        elif self.groups is not None and (cv is None or isinstance(cv, Integral)):
            folds = list(data.split(rows, self.groups, int(cv or N_INNER_FOLDS), self._split_seed))
        else:
            yield
            return
        places = np.empty(len(data), dtype=int)
        places[rows] = np.arange(len(rows))
        owner.cv = [(places[train], places[test]) for train, test in folds]
        yield
        owner.cv = cv

    def _fit_plain(
        self, estimator: Any, rows: np.ndarray, refits: bool, is_opaque: bool = False
    ) -> np.ndarray:
        """``is_opaque`` marks a pipeline with samplers of its own, which must be fitted whole."""
        front, last = split_pipeline(estimator)
        if self._is_weighted and not takes_weights(last):
            raise ValueError(f"{last!r} takes no sample_weight for its rows.")
        self._shield([p for p in parts_of(estimator) if p is not last or is_opaque], len(rows))
        stopping = None if is_opaque else self._stopping(last, len(rows))
        held = self._validation_rows(last, stopping, rows)
        is_direct = not (front or self.front or len(held))
        on_demand = is_direct and getattr(estimator, "_takes_fresh_images", False)
        train, counts = self._training_split(rows, held, on_demand)
        if not len(held):
            with self._own_folds(last, rows):
                fit_with_weights(estimator, train.X, train.y, train.weights)
            return training_priors(last, counts)

        train, valid = _fit_steps(front, train), self._real(held)
        valid = dataclasses.replace(valid, X=_transform(front, valid.X))
        if not stopping:
            _fit_on_one_fold(last, train, valid)
            return training_priors(last, counts + self.data.count(self.data.targets[held]))
        stopping.fit(train, valid)
        if refits and (n_rounds := stopping.n_rounds()):
            stopping.turn_off(n_rounds)
            return self._fit_plain(estimator, rows, refits=False)
        return training_priors(last, counts)

    def _validation_rows(
        self, last: Any, stopping: Stopping | None, rows: np.ndarray
    ) -> np.ndarray:
        """Hold out real rows for a classifier that stops early or has folds of its own."""
        has_own_folds = has_folds(last) and self.sampler is not None
        if has_own_folds and "estimators" in settings_of(last):
            _refuse(last, "Set passthrough=False.")
        held = self._hold_out(rows, stopping.share if stopping else has_own_folds / N_INNER_FOLDS)
        if stopping and not len(held):
            stopping.give_up()
        if has_own_folds and not len(held):
            _refuse(last, "There are too few rows or groups to hold any out for it.")
        return held

    def _training_split(
        self, rows: np.ndarray, held: np.ndarray, on_demand: bool
    ) -> tuple[Split, np.ndarray]:
        """Resample the rows that are not held out. Also return each class's weight."""
        data = self.data
        new = self._resample(np.setdiff1d(rows, held) if len(held) else rows, on_demand)
        counts = data.count(new.targets, weights := self._weigh(new, rows))
        for lacking in np.argwhere((counts == 0) & (data.count(data.targets[rows]) > 0)):
            raise ValueError(f"The sampler left no row for: {data.describe(*lacking)}.")
        return self._rows(new.X, new.targets, weights), counts

    def _stopping(self, estimator: Any, n_rows: int) -> Stopping | None:
        stopping = Stopping.of(estimator, n_rows)
        return stopping if stopping and (self.sampler is not None or stopping.needs_rows) else None

    def _shield(self, parts: list[Any], n_rows: int) -> None:
        """These lie where no real rows can be handed to them."""
        for part in parts:
            if stopping := self._stopping(part, n_rows):
                stopping.give_up()
            if has_folds(part) and self.sampler is not None:
                _refuse(part, "Make it the outermost part of the estimator, or end its pipeline.")

    def _hold_out(self, rows: np.ndarray, share: float) -> np.ndarray:
        data, strata = self.data, self.data.strata[rows]
        usable = rows[data.is_labelled[rows] & (np.bincount(strata)[strata] > 1)]
        n_splits = max(2, round(1 / share)) if share else 0
        for _, held in data.split(usable, self.groups, n_splits, self._split_seed):
            rest, present = np.setdiff1d(rows, held), data.count(data.targets[rows]) > 0
            if len(held) and data.count(data.targets[rest])[present].all():
                return held
        return rows[:0]

    @property
    def _split_seed(self) -> int:
        return (self.seed or 0) % 2**31

    def _resample(self, rows: np.ndarray, on_demand: bool) -> Resampled:
        data, cache = self.data, {} if self.cache is None else self.cache
        if (key := (rows.tobytes(), on_demand)) not in cache:
            sampler = None if self.sampler is None else seeded_clone(self.sampler, self.seed)
            counts = data.count(data.targets[rows])
            if limit_neighbours(sampler, counts.min()) and not data.is_multilabel:
                # A row that is alone in its class can only be its own neighbour.
                is_alone = np.isin(data.targets[rows, 0], np.flatnonzero(counts[0] == 1))
                rows = np.r_[rows, rows[is_alone]]
            cache[key] = data.resample(sampler, rows, on_demand)
        return cache[key]

    def _weigh(self, new: Resampled, rows: np.ndarray) -> np.ndarray:
        if new.is_added.all() and self._is_weighted:
            raise ValueError(
                f"{type(self.sampler).__name__} returns none of the real rows as they were, so "
                "neither sample_weight nor added_weight can follow them."
            )
        weights = self.data.weigh(new, rows, self.weights)
        return weights * np.where(new.is_added, self.added_weight, 1)

    def _real(self, rows: np.ndarray) -> Split:
        rows = rows[self.data.is_labelled[rows]]
        return self._rows(self.data.take(rows), self.data.targets[rows], self.weights[rows])

    def _rows(self, X: Any, targets: np.ndarray, weights: np.ndarray) -> Split:
        given = None if (weights == 1).all() else weights
        return Split(_transform(self.front, X), self._labels(targets), given)

    def _take(self, rows: np.ndarray) -> Any:
        return _transform(self.front, self.data.take(rows))

    def _labels(self, targets: np.ndarray) -> np.ndarray:
        return self.data.labels_of(targets) if self.names is None else self.names[targets[:, 0]]


def _fit_steps(steps: list[Any], rows: Split) -> Split:
    X = rows.X
    for step in steps:
        is_joint = hasattr(step, "fit_transform")
        X = step.fit_transform(X, rows.y) if is_joint else step.fit(X, rows.y).transform(X)
    return dataclasses.replace(rows, X=X)


def _transform(steps: Sequence[Any], X: Any) -> Any:
    return functools.reduce(lambda rows, step: step.transform(rows), steps, X)


def _fit_on_one_fold(estimator: Any, train: Split, held: Split) -> None:
    """For one such as LogisticRegressionCV, which has no inner classifier to stand in for."""
    stack = sparse.vstack if sparse.issparse(train.X) else concatenate
    n_train, y = len(train.y), np.concatenate([train.y, held.y])
    weights = None
    if train.weights is not None or held.weights is not None:
        own = (np.ones(len(r.y)) if r.weights is None else r.weights for r in (train, held))
        weights = np.concatenate(list(own))
    cv, estimator.cv = estimator.cv, [(np.arange(n_train), np.arange(n_train, len(y)))]
    fit_with_weights(estimator, stack([train.X, held.X]), y, weights).cv = cv


def _refuse(part: Any, advice: str) -> None:
    raise ValueError(
        f"{type(part).__name__} would cross-validate on added rows, which are made from the real "
        f"rows of its other folds. {advice}"
    )
