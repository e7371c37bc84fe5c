"""Find a table's donors and rules, and restate a guard so that it holds no real row."""

from typing import Any

import numpy as np

from ..encoding import some_rows
from ..nn import RandomSource
from ..rules import RuleSet, Tie
from ..synthesis import (
    Guard,
    KeepRules,
    MatchedDonors,
    PoolRareValues,
    RefuseRealRows,
    SpreadCategories,
    passes,
)
from ._model import Model
from ._training_set import TrainingSet

N_DONORS, MAX_DONOR_CELLS = 256, 2**18  # of each class, and in all


def find_checks(real: TrainingSet, finds_rules: bool) -> Guard:
    """Return a guard that holds real rows, with a table's donors and rules."""
    inputs, labels, checks = real.inputs, real.inputs.class_indices, []
    if coarsening := real.coarsening:
        given = coarsening.table, list(coarsening.exact.learned), labels, len(inputs.counts)
        checks += [*MatchedDonors.fit(*given), *SpreadCategories.fit(*given)]
    if coarsening and finds_rules:
        rules = RuleSet.find(coarsening.table, inputs)
        checks += [KeepRules(rules)] * bool(rules.rules)
    rows = some_rows(real.quantized, labels, len(inputs.counts), n_rows=8192, least=32, most=1024)
    return Guard(checks, real.quantized[rows], labels[rows], may_copy=True)


def without_real_rows(in_hand: Guard, model: Model, real: TrainingSet) -> Guard:
    """Return the guard that ``model`` may keep. Generated rows become the donors of its repairs."""
    if not (coarsening := real.coarsening):
        return Guard.of([*in_hand.checks, RefuseRealRows.of_images(real.quantized)])
    checks = [check.coarsened(coarsening) for check in in_hand.checks]
    n_lenders = sum(isinstance(check, MatchedDonors | SpreadCategories) for check in checks)
    checks.insert(n_lenders, PoolRareValues(coarsening.kept.aliases))
    lending = Guard(checks, coarsening.positions(in_hand.donors), in_hand.donor_labels)
    worked_out = {rule.column for rule in lending.rules.rules if isinstance(rule, Tie)}
    lending.checks = checks = [*checks, RefuseRealRows.of_table(coarsening, worked_out)]
    if not len(lending.rules.rules):
        return Guard.of(checks)
    n_rows = min(
        N_DONORS, max(8, MAX_DONOR_CELLS // (len(model.served) * len(coarsening.table.names)))
    )
    asked, rng = np.repeat(model.served, n_rows), np.random.default_rng(0)
    made = model.draw(model.synthesizer.sample, asked, RandomSource(0), rng)
    is_kept = passes(lending.run(made, asked, rng), len(made))
    is_kept |= not is_kept.any()  # a repair needs some donor
    return Guard(checks, made[is_kept], asked[is_kept])


def describe_rules(in_hand: Model, kept: Model) -> list[str]:
    """``sample`` cannot break a rule on a column that it leaves empty."""
    restated = {rule.text for rule in kept.guard.rules.rules}
    withheld = set(kept.codec.identifiers)

    def describe(rule: Any) -> str:
        holds = rule.text in restated or withheld & set(rule.involved)
        return rule.text if holds else f"{rule.text} (not in sample)"

    return list(map(describe, in_hand.guard.rules.rules))
