"""The last steps, on rows as the user will get them: repair, check and redraw."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from ..data import Coarsening
from ..nn import Part
from ..rules import Donors, RuleSet

DraftSource = Callable[[np.ndarray], np.ndarray]  # from places among the labels
Test = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Check(Part):
    """Takes drafts: a table's cell indices or positions, or images in the user's own range."""

    fault: ClassVar[str] = ""  # of the rows that it refuses

    def forward(self, drafts: np.ndarray, labels: np.ndarray, donors: Donors) -> np.ndarray | bool:
        """Change the drafts in place if need be, and mark those that may be given out."""
        raise NotImplementedError

    def coarsened(self, coarsening: Coarsening) -> "Check":
        """Return what a fitted sampler may keep of a check on a table's real cells."""
        raise NotImplementedError


class KeepRules(Check):
    rules: RuleSet
    fault = "break a rule in rules_"

    def forward(self, drafts: np.ndarray, labels: np.ndarray, donors: Donors) -> np.ndarray:
        return self.rules.repair(drafts, labels, donors)

    def coarsened(self, coarsening: Coarsening) -> Check:
        return KeepRules(self.rules.coarsened(coarsening))


class Guard(Part):
    checks: Sequence[Check]
    donors: np.ndarray  # drafts that lend cells to repairs; real ones only while they are in hand
    donor_labels: np.ndarray
    n_tries: int = 8
    most_in_vain: int = 2048  # further draws, where a row may not be a copy
    may_copy: bool = False  # whether a donor may stand in for a row that fails every try

    def copying(self, real: np.ndarray, labels: np.ndarray) -> "Guard":
        return dataclasses.replace(self, donors=real, donor_labels=labels, may_copy=True)

    @property
    def rules(self) -> RuleSet:
        keepers = [check.rules for check in self.checks if isinstance(check, KeepRules)]
        return keepers[0] if keepers else RuleSet([], {})

    def screen(
        self,
        drafts: np.ndarray,
        labels: np.ndarray,
        rng: np.random.Generator,
        test: Test | None = None,
        skip: int = 0,
    ) -> np.ndarray:
        """Run the checks but the first ``skip``, and then the user's own test."""
        is_kept = np.ones(len(drafts), dtype=bool)
        for _, marks in self._verdicts(drafts, labels, rng, test, skip):
            is_kept &= marks
        return is_kept

    def faults(
        self, drafts: np.ndarray, labels: np.ndarray, rng: np.random.Generator, test: Test | None
    ) -> list[str]:
        """Say what is wrong with many of these drafts."""
        shares = {
            fault: np.mean(marks) for fault, marks in self._verdicts(drafts, labels, rng, test)
        }
        return [
            fault for fault, share in shares.items() if share < max(0.5, 1.1 * min(shares.values()))
        ]

    def _verdicts(
        self,
        drafts: np.ndarray,
        labels: np.ndarray,
        rng: np.random.Generator,
        test: Test | None,
        skip: int = 0,
    ) -> list[tuple[str, np.ndarray | bool]]:
        donors = Donors(self.donors, self.donor_labels, rng)
        found = [(check.fault, check(drafts, labels, donors)) for check in list(self.checks)[skip:]]
        return [*found, ("break a function in `rules`", test(drafts, labels))] if test else found

    def redraw(
        self,
        draws: Sequence[DraftSource],
        labels: np.ndarray,
        rng: np.random.Generator,
        test: Test | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return drafts, and the places of any that failed every try.

        The tries are shared among ``draws``, which go from the boldest to the safest.
        """
        drafts = draws[0](np.arange(len(labels)))
        left = np.flatnonzero(~self.screen(drafts, labels, rng, test))
        for n_done in range(1, self.n_tries):
            if len(left):
                new = draws[n_done * len(draws) // self.n_tries](left)
                is_kept = self.screen(new, labels[left], rng, test)
                drafts[left], left = new, left[~is_kept]
        return drafts, left

    def copies(self, labels: np.ndarray, rng: np.random.Generator, test: Test | None) -> np.ndarray:
        is_kept = test(self.donors, self.donor_labels) if test and len(self.donors) else slice(None)
        if not np.isin(labels, self.donor_labels[is_kept]).all():
            raise ValueError(
                "A function in `rules` refuses every row of a class, so no row can be added to it."
            )
        return Donors(self.donors[is_kept], self.donor_labels[is_kept], rng).pick(labels)
