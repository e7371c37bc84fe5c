"""Columns that are worked out from others: what sums and products share."""

import dataclasses
import itertools
from collections.abc import Iterator

import numpy as np

from ..data import MAX_DECIMALS, significant
from ..encoding import Coarsening
from ._rule import Donors, Evidence, RowBatch, Rule

MAX_SLACK = 0.02  # of the column's standard deviation


class Tie(Rule):
    """``column`` is worked out from ``terms``, so its value need not be one that was seen."""

    column: int
    terms: tuple[int, ...]
    weights: np.ndarray  # of each term, then a constant
    decimals: int | None
    tolerance: float
    is_writable: bool = True  # otherwise it takes the nearest of its seen values
    pull: float = 1.0  # how far a repair moves the terms towards a donor's
    lever: int | None = None  # the place of a term that varies more widely than the column

    @property
    def involved(self) -> tuple[int, ...]:
        return *self.terms, self.column

    @staticmethod
    def combine(weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    @staticmethod
    def spread(weight: float, amounts: np.ndarray) -> float:
        """How much a term with this weight and these values makes the result vary."""
        raise NotImplementedError

    @staticmethod
    def describe(candidate: "Candidate", weights: np.ndarray) -> str:
        raise NotImplementedError

    def levered(self, terms: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """Return the lever's values that would give the ``wanted`` result."""
        raise NotImplementedError

    def aim(self, batch: RowBatch, wanted: np.ndarray) -> None:
        """A ratio or a difference is drawn better than its terms can give it, so one gives way."""
        if self.lever is not None:
            j, terms = self.terms[self.lever], np.array([batch.amounts(j) for j in self.terms])
            with np.errstate(all="ignore"):
                needed, scale = self.levered(terms, wanted), batch.scales[j]
            is_set = scale.covers(needed) & self.applies(batch)
            batch.place(is_set, j, scale.nearest(needed[is_set]))

    def expected(self, batch: RowBatch) -> np.ndarray:
        terms = np.array([batch.amounts(j) for j in self.terms])
        return _rounded(self.combine(self.weights, terms), self.decimals)

    def work_out(self, batch: RowBatch) -> None:
        """Set the column wherever it is present and its value would be within its seen range."""
        scale, wanted = batch.scales[self.column], self.expected(batch)
        is_set = (batch.cells[:, self.column] >= 0) & self.applies(batch) & scale.covers(wanted)
        batch.place(is_set, self.column, scale.nearest(wanted[is_set]))
        if self.is_writable:
            own = batch.own_amounts(self.column)
            batch.worked_out[self.column] = np.where(is_set, wanted, own)

    def broken(self, batch: RowBatch) -> np.ndarray:
        return np.abs(batch.amounts(self.column) - self.expected(batch)) > self.tolerance

    def repair(self, batch: RowBatch, rows: np.ndarray, donors: Donors) -> None:
        own = batch.positions((rows[:, None], self.involved))
        moved = donors.pick(batch.labels[rows])[:, self.involved]
        if self.pull < 1:
            moved = np.where(np.minimum(own, moved) < 0, own, own + self.pull * (moved - own))
        for j, positions in zip(self.involved, moved.T, strict=True):
            batch.place(rows, j, positions)

    def coarsened(self, coarsening: Coarsening) -> Rule:
        """The same few donors would otherwise come out again and again."""
        return dataclasses.replace(self, is_writable=True, pull=0.6)


class Candidate:
    """A column and its terms, in the rows that have them all."""

    def __init__(self, real: Evidence, column: int, terms: list[int], clean: np.ndarray) -> None:
        """``clean`` names the rows to fit on."""
        self.real, self.column, self.terms = real, column, terms
        self.matrix = np.stack([real.values(j) for j in [*terms, column]])
        self.fitting = self.matrix[:, clean]
        self.precision = 1e-6 if any(map(real.is_single, [*terms, column])) else 1e-13
        self.decimals = [
            _decimals(values, real.is_single(j))
            for j, values in zip([*terms, column], self.fitting, strict=True)
        ]
        # Terms that were rounded after the sum need not add up to the last digit.
        self.units = np.array([10.0**-d if d else 0.0 for d in self.decimals])

    def best(self, kind: type[Tie], choices: Iterator[tuple[np.ndarray, float]]) -> Tie | None:
        """Take the first weights and slack that hardly any more rows break than the best."""
        y, decimals, found = self.matrix[-1], self.decimals[-1], []
        half = 0 if decimals is None else 10.0**-decimals / 2  # which may be rounded either way
        for weights, slack in choices:
            total = kind.combine(weights, self.matrix[:-1])
            found.append((np.abs(y - total) > half + slack, weights, slack))
            if not found[-1][0].any():
                break
        # A looser fit always takes in a few of the dirty rows.
        most = 1.5 * min(choice[0].sum() for choice in found)
        is_broken, weights, self.slack = next(own for own in found if own[0].sum() <= most)
        self.is_dirty = is_broken.any()
        errors = np.abs(y - _rounded(kind.combine(weights, self.matrix[:-1]), decimals))
        tolerance = self.slack + np.nanmax(errors, where=~is_broken, initial=0)
        is_present = ~np.isnan(self.matrix).any(axis=0)
        n_telling = is_present.sum() - np.unique(y[is_present], return_counts=True)[1].max()
        if (exempt := self.real.excuse(is_broken, n_telling)) is None:
            return None
        text = f"{self.real.name(self.column)} = {kind.describe(self, weights)}"
        settings = tuple(self.terms), weights, self.decimals[-1], float(tolerance)
        # A time that only restates another keeps to the pairs that the real rows have.
        is_writable = len(self.terms) > 1 or self.real.table.kinds[self.column] == "number"
        return kind(text, self.column, *settings, is_writable, exempt=exempt)


def _rounded(amounts: np.ndarray, decimals: int | None) -> np.ndarray:
    return amounts if decimals is None else amounts.round(decimals) + 0.0


def simplest_first(fitted: np.ndarray, most_digits: int) -> Iterator[tuple[int, np.ndarray]]:
    for digits in itertools.takewhile(most_digits.__ge__, (1, 2, 3, 4, 6, 17)):
        yield digits, significant(fitted, digits)
        yield digits, 1 / significant(1 / fitted, digits)


def _decimals(values: np.ndarray, is_single: bool) -> int | None:
    error = 2 * np.spacing(np.abs(values).astype(np.float32 if is_single else float))
    fits = (d for d in range(MAX_DECIMALS + 1) if (np.abs(values.round(d) - values) <= error).all())
    return next(fits, None)


def plus_first(term: tuple[int, float]) -> tuple[bool, int]:
    return term[1] < 0, term[0]
