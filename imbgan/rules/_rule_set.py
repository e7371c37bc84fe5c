"""Find a table's rules, check rows against them, and repair those that break one."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..data import Table
from ..nn import Part
from ._constants import find_constants
from ._dependencies import find_dependencies
from ._linear import LinearTie, find_linear_ties
from ._one_hot import find_one_hot_groups
from ._order import find_orders
from ._pairs import find_pairs
from ._rule import MAX_RULES, Donors, Draft, Evidence, Rule


class RuleSet(Part):
    rules: Sequence[Rule]  # in the order of their repairs
    n_passes: int = 3  # since one repair can break another rule

    @classmethod
    def find(
        cls, table: Table, rows: np.ndarray, labels: np.ndarray, class_names: list[str]
    ) -> "RuleSet":
        """Find what all of these rows keep, and chance would not explain."""
        real = Evidence(table, rows, labels)
        constants = list(itertools.islice(find_constants(real, class_names), MAX_RULES))
        groups = list(find_one_hot_groups(real))
        ties = find_linear_ties(real, {j for group in groups for j in group.columns})
        # A column that is a copy of another, in any unit, needs no rules of its own.
        copies = {tie.column for tie in ties if len(tie.terms) == 1 and tie.is_one_to_one}
        real.columns = [j for j in real.columns if j not in copies]
        settled = {frozenset((tie.column, *tie.terms)) for tie in ties}
        settled |= {
            frozenset(pair) for g in groups for pair in itertools.combinations(g.columns, 2)
        }
        found = itertools.islice(find_dependencies(real), MAX_RULES)
        dependencies = [d for d in found if frozenset((d.first, d.second)) not in settled]
        settled |= {frozenset((d.first, d.second)) for d in dependencies if d.fixes_value}
        orders = list(find_orders(real, settled))
        settled |= {frozenset((d.first, d.second)) for d in dependencies}
        pairs = list(find_pairs(real, settled))
        return cls([*constants, *groups, *pairs, *orders, *ties, *dependencies])

    def draft(self, cells: np.ndarray, labels: np.ndarray) -> Draft:
        """Work out the columns that linear ties fix."""
        draft = Draft(cells, labels)
        for rule in self.rules:
            if isinstance(rule, LinearTie):
                rule.work_out(draft)
        return draft

    def repair(self, cells: np.ndarray, labels: np.ndarray, donors: Donors) -> np.ndarray:
        """Change cells in place, and mark the rows that keep every rule afterwards."""
        left = np.arange(len(cells))
        for n_done in range(self.n_passes + 1):
            draft = self.draft(np.asfortranarray(cells[left]), labels[left])
            is_broken = np.zeros(len(left), dtype=bool)
            for rule in self.rules:
                if isinstance(rule, LinearTie):
                    rule.work_out(draft)
                is_broken[rows := np.flatnonzero(rule.broken(draft))] = True
                if len(rows) and n_done < self.n_passes:
                    rule.repair(draft, rows, donors)
            cells[left] = draft.cells
            if not len(left := left[is_broken]):
                break
        return ~np.isin(np.arange(len(cells)), left)
