"""Build a trained model's guard from the real rows: donors, rules and the class check."""

import dataclasses
from typing import Any

import numpy as np
import torch

from ..data import Coarsening, Inputs, Table
from ..nn import RandomSource
from ..rules import RuleSet, Tie
from ..synthesis import (
    Check,
    Guard,
    KeepRules,
    MatchedDonors,
    PoolRareValues,
    RefuseRealRows,
    SpreadCategories,
)
from ._job import Job
from ._judging import GetPanel, class_checks, some_rows
from ._model import Model

N_DONORS, MAX_DONOR_CELLS = 256, 2**18  # of each class, and in all


def guard(model: Model, job: Job, get_panel: GetPanel, finds_rules: bool) -> Model:
    """Give the model a guard that holds no real row. Return its twin for the rows in hand."""
    inputs, coarsening, drafts = job.inputs, job.coarsening, job.drafts
    labels, codec = inputs.class_indices, job.exact_codec
    checks = _table_checks(coarsening.table, codec, inputs, finds_rules) if coarsening else []
    rows = some_rows(drafts, labels, len(inputs.counts), n_rows=8192, least=32, most=1024)
    in_hand = Guard(checks, drafts[rows], labels[rows], may_copy=True)
    twin = dataclasses.replace(model, codec=codec, guard=in_hand)
    in_hand.checks = [*checks, *class_checks(twin, job, get_panel)]
    if coarsening:
        model.guard = _coarse_guard(model, in_hand, coarsening)
    else:
        model.guard.checks = [*in_hand.checks, RefuseRealRows.of_images(drafts)]
    return twin


@torch.no_grad()
def _coarse_guard(model: Model, in_hand: Guard, coarsening: Coarsening) -> Guard:
    """Generated rows take the place of real ones as the donors of its repairs."""
    checks = [check.coarsened(coarsening) for check in in_hand.checks]
    n_lenders = sum(isinstance(check, MatchedDonors | SpreadCategories) for check in checks)
    checks.insert(n_lenders, PoolRareValues(coarsening.kept.aliases))
    lending = Guard(checks, coarsening.positions(in_hand.donors), in_hand.donor_labels)
    worked_out = {rule.column for rule in lending.rules.rules if isinstance(rule, Tie)}
    lending.checks = checks = [*checks, RefuseRealRows.of_table(coarsening, worked_out)]
    if not len(lending.rules.rules):
        return Guard(checks, np.empty(0), np.empty(0, dtype=int))
    n_rows = min(
        N_DONORS, max(8, MAX_DONOR_CELLS // (len(model.served) * len(coarsening.table.names)))
    )
    asked, rng = np.repeat(model.served, n_rows), np.random.default_rng(0)
    made = model.draft(model.synthesizer.sample, asked, RandomSource(0), rng)
    is_kept = lending.screen(made, asked, rng)
    is_kept |= not is_kept.any()  # a repair needs some donor
    return Guard(checks, made[is_kept], asked[is_kept])


def describe_rules(in_hand: Model, kept: Model) -> list[str]:
    """``sample`` cannot break a rule on a column that it leaves empty."""
    restated = {rule.text for rule in kept.guard.rules.rules}
    withheld = set(getattr(kept.codec, "identifiers", ()))

    def describe(rule: Any) -> str:
        holds = rule.text in restated or withheld & set(rule.involved)
        return rule.text if holds else f"{rule.text} (not in sample)"

    return list(map(describe, in_hand.guard.rules.rules))


def _table_checks(table: Table, codec: Any, inputs: Inputs, finds_rules: bool) -> list[Check]:
    given = table, list(codec.learned), inputs.class_indices, len(inputs.counts)
    checks = [*MatchedDonors.fit(*given), *SpreadCategories.fit(*given)]
    if finds_rules:
        names = [inputs.labels.name_of(label) for label in range(len(inputs.counts))]
        rules = RuleSet.find(table, inputs.labelled, inputs.class_indices[inputs.labelled], names)
        checks += [KeepRules(rules)] * bool(len(rules.rules))
    return checks
