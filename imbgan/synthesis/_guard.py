"""The last steps, on rows as the user will get them: repair them and check them."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from .._savable import Savable
from ..encoding import Coarsening
from ..rules import Donors, RuleSet


class Check(Savable):
    """Repairs or refuses quantised rows."""

    fault: ClassVar[str] = ""  # of the rows that it refuses

    def __call__(
        self, quantized: np.ndarray, labels: np.ndarray, donors: Donors
    ) -> np.ndarray | bool:
        """Change the rows in place if need be, and mark those that may be given out."""
        raise NotImplementedError

    def coarsened(self, coarsening: Coarsening) -> "Check":
        """Return what a fitted sampler may keep of a check on a table's real cells."""
        raise NotImplementedError


class KeepRules(Check):
    rules: RuleSet
    fault = "break a rule in rules_"

    def __call__(self, quantized: np.ndarray, labels: np.ndarray, donors: Donors) -> np.ndarray:
        return self.rules.repair(quantized, labels, donors)

    def coarsened(self, coarsening: Coarsening) -> Check:
        return KeepRules(self.rules.coarsened(coarsening))


class Guard(Savable):
    checks: Sequence[Check]
    donors: np.ndarray  # rows that lend cells to repairs; real ones only while they are in hand
    donor_labels: np.ndarray
    n_tries: int = 8
    most_in_vain: int = 2048  # further draws, where a row may not be a copy
    may_copy: bool = False  # whether a donor may stand in for a row that fails every try

    @classmethod
    def of(cls, checks: Sequence[Check]) -> "Guard":
        """With no donors."""
        return cls(checks, np.empty(0), np.empty(0, dtype=int))

    @property
    def rules(self) -> RuleSet:
        keepers = [check.rules for check in self.checks if isinstance(check, KeepRules)]
        return keepers[0] if keepers else RuleSet([], {})

    def run(
        self, quantized: np.ndarray, labels: np.ndarray, rng: np.random.Generator, skipped: Any = ()
    ) -> list[tuple[str, np.ndarray | bool]]:
        """Run the checks but those of the ``skipped`` kinds. Return each one's fault and marks."""
        donors = Donors(self.donors, self.donor_labels, rng)
        checks = (check for check in self.checks if not isinstance(check, skipped))
        return [(check.fault, check(quantized, labels, donors)) for check in checks]


def passes(results: list[tuple[str, np.ndarray | bool]], n_rows: int) -> np.ndarray:
    return functools.reduce(np.logical_and, (marks for _, marks in results), np.ones(n_rows, bool))
