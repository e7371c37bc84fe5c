"""Find a table's rules, check rows against them, and repair those that break one."""

import itertools
from collections.abc import Sequence

import numpy as np

from ..data import Coarsening, Scale, Table
from ..nn import Part
from ._constants import find_constants
from ._dependencies import find_dependencies
from ._one_hot import find_one_hot_groups
from ._order import find_orders
from ._pairs import find_pairs
from ._rule import MAX_RULES, Donors, Draft, Evidence, Rule
from ._tie_search import TieSearch
from ._ties import Tie


class RuleSet(Part):
    rules: Sequence[Rule]  # in the order of their repairs
    scales: dict[int, Scale]  # of the columns of amounts among theirs
    n_passes: int = 3  # since one repair can break another rule

    @classmethod
    def find(
        cls, table: Table, rows: np.ndarray, labels: np.ndarray, class_names: list[str]
    ) -> "RuleSet":
        """Find what these rows keep, and chance would not explain."""
        real = Evidence(table, rows, labels)
        constants = list(itertools.islice(find_constants(real, class_names), MAX_RULES))
        groups = list(find_one_hot_groups(real))
        ties = TieSearch(real, {j for group in groups for j in group.columns}).run()
        # A column that is a copy of another, in any unit, needs no rules of its own.
        singles = [tie for tie in ties if len(tie.terms) == 1]
        copies = {t.column for t in singles if real.n_values(t.column) == real.n_values(*t.terms)}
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
        rules = [*constants, *groups, *pairs, *orders, *ties, *dependencies]
        measured = {j for rule in rules for j in rule.involved if j in table.forms}
        return cls(rules, {j: Scale.of(real.amounts(j)[:-1]) for j in sorted(measured)})

    def coarsened(self, coarsening: Coarsening) -> "RuleSet":
        """Keep the rules that need no value but those that a fitted estimator may hold."""
        withheld, curves = coarsening.kept.identifiers.keys(), coarsening.kept.curves
        restated = (r.coarsened(coarsening) for r in self.rules if withheld.isdisjoint(r.involved))
        scales = {j: curves[j].scale if j in curves else own for j, own in self.scales.items()}
        return RuleSet(
            [rule for rule in restated if rule is not None],
            {j: scale for j, scale in scales.items() if j not in withheld},
        )

    def draft(self, cells: np.ndarray, labels: np.ndarray) -> Draft:
        """Work out the columns that ties fix."""
        draft = Draft(cells, labels, self.scales)
        for rule in self.rules:
            if isinstance(rule, Tie):
                rule.work_out(draft)
        return draft

    def repair(self, cells: np.ndarray, labels: np.ndarray, donors: Donors) -> np.ndarray:
        """Change cells in place, and mark the rows that keep every rule afterwards."""
        self._aim(cells, labels)
        left = np.arange(len(cells))
        for n_done in range(self.n_passes + 1):
            draft = self.draft(cells[left], labels[left])
            is_broken = np.zeros(len(left), dtype=bool)
            for rule in self.rules:
                if isinstance(rule, Tie):
                    rule.work_out(draft)
                is_broken[rows := np.flatnonzero(rule.breaches(draft))] = True
                if len(rows) and n_done < self.n_passes:
                    rule.repair(draft, rows, donors)
            cells[left] = draft.positions()
            if not len(left := left[is_broken]):
                break
        return ~np.isin(np.arange(len(cells)), left)

    def _aim(self, cells: np.ndarray, labels: np.ndarray) -> None:
        ties = [rule for rule in self.rules if isinstance(rule, Tie)]
        if any(tie.lever is not None for tie in ties):
            draft = Draft(cells, labels, self.scales)
            drawn = [draft.amounts(tie.column) for tie in ties]
            for tie, wanted in [*zip(ties, drawn, strict=True)] * self.n_passes:
                tie.aim(draft, wanted)
                tie.work_out(draft)
            cells[:] = draft.positions()
