"""The rows that ``fit_resample`` adds: generated ones or variants of real ones, then copies."""

import dataclasses

import numpy as np

from .._seeding import resolve_seed
from ..data import Rows, pick_parents, take
from ..nn import RandomSource
from ..synthesis import SpreadCategories
from ._job import Job
from ._making import make_rows
from ._model import Model
from ._own_rules import OwnRules
from ._plans import LooseCopies, Maker, Plan, Variants


def add_rows(
    model: Model,
    job: Job,
    own: OwnRules,
    is_allowed: np.ndarray,
    counts: tuple[np.ndarray, np.ndarray],
    are_exact: bool,
) -> tuple[list[Rows], np.ndarray, np.ndarray]:
    """Return the rows in parts, their labels, and the real row behind each or -1.

    ``counts`` has the rows to add to each class, and the copies among them. ``is_allowed`` marks
    the real rows that keep the user's own rules.
    """
    real, inputs, rng = job.real, job.real.inputs, np.random.default_rng(model.seed)
    labels = inputs.class_indices

    copied = pick_parents(inputs, counts[1], rng, is_allowed)
    spreads = [check for check in model.guard.checks if isinstance(check, SpreadCategories)]
    if not are_exact and any(check.shares[labels[copied]].any() for check in spreads):
        loose = LooseCopies(labels[copied], real, copied)
        copies = make_rows(Maker(model.with_guard(n_tries=1), own, RandomSource(0), rng), loose)
    else:
        copies = [take(inputs.X, copied)]

    n_new = counts[0] - np.bincount(labels[copied], minlength=len(inputs.counts))
    sources = pick_parents(inputs, n_new * model.synthesizer.varies_rows, rng, is_allowed)
    plan: Plan = Variants(labels[sources], real, sources)
    maker = Maker.seeded(model, own, resolve_seed(rng), job.device)
    if len(sources) == n_new.sum():
        maker = dataclasses.replace(maker, rng=rng)
    else:  # the source takes no parents, or a class has none to give
        plan = Plan(np.arange(len(n_new)).repeat(n_new), joined=inputs)
        sources = np.full(n_new.sum(), -1)
    parts = [*make_rows(maker, plan), *copies]
    return parts, np.r_[plan.labels, labels[copied]], np.r_[sources, copied]
