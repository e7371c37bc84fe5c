"""Whether generated rows keep the table's rules, and belong to their class."""

from typing import Any

import numpy as np

from ..data import Inputs
from ..encoding import Features
from ..rules import RowBatch, RuleSet
from ..synthesis import fit_judges

MAX_JUDGED = 500
MIN_BROKEN = 0.01
BY_CHANCE = 1e-3


class Validity:
    def __init__(self, features: Features, real: Inputs, new_labels: np.ndarray) -> None:
        self.real, self.labels, n_real = real, new_labels, len(real.class_indices)
        codec: Any = features.codec
        table = features.table
        quantized = codec.view(features.rows) if table is None else table.matrix
        self.quantized, self.rules = quantized, RuleSet([], {})
        self.validations = fit_judges(
            codec, quantized[:n_real], real.class_indices, len(real.counts)
        )
        if table is not None:
            self.rules = RuleSet.find(table, real)
            # sample leaves empty the columns that a sampler does not keep.
            is_empty: Any = (quantized[n_real : n_real + len(new_labels)] < 0).all(axis=0)
            self.rules.rules = [r for r in self.rules.rules if not is_empty[list(r.involved)].any()]

    def _new_rows(self, label: int) -> np.ndarray:
        return len(self.real.class_indices) + np.flatnonzero(self.labels == label)

    def foreign(self, label: int) -> float:
        """The share of rows that are of another class, beyond that among the real ones."""
        rows = self._new_rows(label)
        rows = rows[:: max(1, len(rows) // MAX_JUDGED)]
        labels, known = (
            np.full(len(rows), label),
            [v for v in self.validations if v.is_known[label]],
        )
        excesses = [v.excess(v.judge(self.quantized[rows]), labels)[label] for v in known]
        return float(max(0, *excesses)) if known else np.nan

    def broken_rules(self, label: int) -> tuple[float, list[str]]:
        """Return the share of rows that break a rule, and the rules that are broken too often.

        Any rule may fail on the odd new real row, since it was only found from a sample.
        """
        rows = self._new_rows(label)
        if not len(self.rules.rules):
            return 0.0, []
        batch = RowBatch(self.quantized[rows], np.full(len(rows), label), self.rules.scales)
        own = np.flatnonzero(self.real.class_indices == label)
        real = RowBatch(self.quantized[own], np.full(len(own), label), self.rules.scales)
        is_broken, counts = np.zeros(len(rows), dtype=bool), {}
        for rule in self.rules.rules:
            is_broken |= (marks := rule.breaches(batch))
            # Dirty real rows allow for as many among the new ones, and as many again by chance.
            counts[rule.text] = marks.sum() - 2 * len(rows) * rule.breaches(real).mean()
        # Were the new rows real, each breach would be as likely in any row of the class.
        log_share = np.log(len(rows) / (len(rows) + self.real.counts[label]))
        least = max(MIN_BROKEN * len(rows), np.log(BY_CHANCE / len(counts)) / log_share, 1)
        often = sorted((text for text, n in counts.items() if n > least), key=counts.__getitem__)
        return float(is_broken.mean()), often[::-1]
