"""The rows that ``fit_resample`` adds: generated ones or variants of real ones, then copies."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._seeding import resolve_seed
from ..data import Inputs, Rows, WithAdded, concatenate, pick_parents, take
from ..nn import RandomSource
from ..synthesis import SpreadCategories
from ._job import Job
from ._making import make_rows
from ._model import Model
from ._own_rules import OwnRules
from ._plans import LooseCopies, Maker, Plan, Variants


@dataclass(frozen=True)
class Addition:
    """Rows that are planned, and not yet made."""

    maker: Maker
    plan: Plan
    copied: np.ndarray
    copies: list[Rows] | None  # None where they are exact
    labels: np.ndarray
    sources: np.ndarray  # the real row behind each, or -1

    def make(self, inputs: Inputs) -> list[Rows]:
        return [*make_rows(self.maker, self.plan), *(self.copies or [take(inputs.X, self.copied)])]

    def on_demand(self, inputs: Inputs) -> WithAdded:
        places = np.r_[inputs.labelled, np.full(len(self.plan.labels), -1), self.copied]
        return WithAdded(inputs.X, places, len(inputs.labelled), self._make_anew)

    def _make_anew(self, places: np.ndarray, seed: int) -> Rows:
        maker = Maker.seeded(self.maker.model, self.maker.own, seed, self.maker.random.device)
        return concatenate(make_rows(maker, self.plan, places))


def plan_addition(
    model: Model,
    job: Job,
    own: OwnRules,
    is_allowed: np.ndarray,
    counts: tuple[np.ndarray, np.ndarray],
    are_exact: bool,
    parents: tuple[type[Variants], Any],
) -> Addition:
    """``counts`` has the rows to add to each class, and the copies among them.

    ``is_allowed`` marks the real rows that keep the user's own rules.
    """
    real, inputs, rng = job.real, job.real.inputs, np.random.default_rng(model.seed)
    labels = inputs.class_indices

    copied, copies = pick_parents(inputs, counts[1], rng, is_allowed), None
    spreads = [check for check in model.guard.checks if isinstance(check, SpreadCategories)]
    if not are_exact and any(check.shares[labels[copied]].any() for check in spreads):
        loose = LooseCopies(labels[copied], real, copied)
        copies = make_rows(Maker(model.with_guard(n_tries=1), own, RandomSource(0), rng), loose)

    n_new = counts[0] - np.bincount(labels[copied], minlength=len(inputs.counts))
    sources = pick_parents(inputs, n_new, rng, is_allowed & parents[1])
    plan: Plan = parents[0](labels[sources], real, sources)
    maker = Maker.seeded(model, own, resolve_seed(rng), job.device)
    if len(sources) == n_new.sum():
        maker = dataclasses.replace(maker, rng=rng)
    else:  # the source takes no parents, or a class has none to give
        plan = Plan(np.arange(len(n_new)).repeat(n_new), joined=inputs)
        sources = np.full(n_new.sum(), -1)
    all_labels = np.r_[plan.labels, labels[copied]]
    return Addition(maker, plan, copied, copies, all_labels, np.r_[sources, copied])
