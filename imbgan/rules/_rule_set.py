"""Find a table's rules, check rows against them, and repair those that break one."""

import itertools
from collections.abc import Sequence

import numpy as np

from .._savable import Savable
from ..data import Inputs, Scale, Table
from ..encoding import Coarsening
from ._constants import find_constants
from ._dependencies import find_dependencies
from ._one_hot import find_one_hot_groups
from ._order import find_orders
from ._pairs import find_pairs
from ._rule import MAX_RULES, Donors, Evidence, RowBatch, Rule
from ._tie_search import TieSearch
from ._ties import Tie


class RuleSet(Savable):
    rules: Sequence[Rule]  # in the order of their repairs
    scales: dict[int, Scale]  # of the columns of amounts among theirs
    n_passes: int = 3  # since one repair can break another rule

    @classmethod
    def find(cls, table: Table, inputs: Inputs) -> "RuleSet":
        """Find what the labelled rows keep, and chance would not explain."""
        real = Evidence(table, inputs.labelled, inputs.class_indices[inputs.labelled])
        class_names = list(map(inputs.labels.name_of, range(len(inputs.counts))))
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

    def work_out(self, cells: np.ndarray, labels: np.ndarray) -> RowBatch:
        """Work out the columns that ties fix."""
        batch = RowBatch(cells, labels, self.scales)
        for rule in self.rules:
            if isinstance(rule, Tie):
                rule.work_out(batch)
        return batch

    def repair(self, cells: np.ndarray, labels: np.ndarray, donors: Donors) -> np.ndarray:
        """Change cells in place, and mark the rows that keep every rule afterwards."""
        self._aim(cells, labels)
        left = np.arange(len(cells))
        for n_done in range(self.n_passes + 1):
            batch = self.work_out(cells[left], labels[left])
            is_broken = np.zeros(len(left), dtype=bool)
            for rule in self.rules:
                if isinstance(rule, Tie):
                    rule.work_out(batch)
                is_broken[rows := np.flatnonzero(rule.breaches(batch))] = True
                if len(rows) and n_done < self.n_passes:
                    rule.repair(batch, rows, donors)
            cells[left] = batch.positions()
            if not len(left := left[is_broken]):
                break
        return ~np.isin(np.arange(len(cells)), left)

    def _aim(self, cells: np.ndarray, labels: np.ndarray) -> None:
        ties = [rule for rule in self.rules if isinstance(rule, Tie)]
        if any(tie.lever is not None for tie in ties):
            batch = RowBatch(cells, labels, self.scales)
            drawn = [batch.amounts(tie.column) for tie in ties]
            for tie, wanted in [*zip(ties, drawn, strict=True)] * self.n_passes:
                tie.aim(batch, wanted)
                tie.work_out(batch)
            cells[:] = batch.positions()
