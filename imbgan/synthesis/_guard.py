"""The last steps, on rows as the user will get them: repair, check, redraw, and at last copy."""

from collections.abc import Callable, Sequence

import numpy as np

from ..nn import Part
from ..rules import Donors, RuleSet

DraftSource = Callable[[np.ndarray], np.ndarray]  # from places among the labels
Test = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Check(Part):
    """Takes drafts: a table's cell indices, or images in the user's own range."""

    def forward(self, drafts: np.ndarray, labels: np.ndarray, real: Donors) -> np.ndarray | bool:
        """Change the drafts in place if need be, and mark those that may be given out."""
        raise NotImplementedError


class KeepRules(Check):
    rules: RuleSet

    def forward(self, drafts: np.ndarray, labels: np.ndarray, real: Donors) -> np.ndarray:
        return self.rules.repair(drafts, labels, real)


class Guard(Part):
    checks: Sequence[Check]
    real: np.ndarray  # some real rows of each class that can fail a check, as drafts
    real_labels: np.ndarray
    n_tries: int = 8

    def screen(
        self,
        drafts: np.ndarray,
        labels: np.ndarray,
        rng: np.random.Generator,
        test: Test | None = None,
        skip: int = 0,
    ) -> np.ndarray:
        """Run the checks but the first ``skip``, and then the user's own test."""
        is_kept, donors = np.ones(len(drafts), dtype=bool), Donors(self.real, self.real_labels, rng)
        for check in list(self.checks)[skip:]:
            is_kept &= check(drafts, labels, donors)
        return is_kept & test(drafts, labels) if test else is_kept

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
        is_kept = test(self.real, self.real_labels) if test and len(self.real) else slice(None)
        if not np.isin(labels, self.real_labels[is_kept]).all():
            raise ValueError(
                "A function in `rules` refuses every row of a class, so no row can be added to it."
            )
        return Donors(self.real[is_kept], self.real_labels[is_kept], rng).pick(labels)

    def worked_out(self, drafts: np.ndarray, labels: np.ndarray) -> dict[int, np.ndarray]:
        """Return the values of any columns that are sums of others."""
        keepers = [check for check in self.checks if isinstance(check, KeepRules)]
        return keepers[0].rules.draft(drafts, labels).worked_out if keepers else {}
