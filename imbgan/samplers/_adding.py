"""The rows that ``fit_resample`` adds: generated ones or variants of real ones, then copies."""

from dataclasses import dataclass

import numpy as np
import torch

from .._parameters import resolve_seed
from ..data import Rows, split_columns, take
from ..nn import RandomSource
from ..synthesis import Anchors, SpreadCategories
from ._job import Job
from ._model import Model
from ._own_rules import OwnRules


@dataclass(frozen=True)
class Added:
    parts: list[Rows]
    labels: np.ndarray
    sources: np.ndarray  # the real row behind each, or -1

    def __add__(self, other: "Added") -> "Added":
        labels, sources = np.r_[self.labels, other.labels], np.r_[self.sources, other.sources]
        return Added(self.parts + other.parts, labels, sources)


class Adder:
    def __init__(self, model: Model, job: Job, own: OwnRules, is_allowed: np.ndarray) -> None:
        """``is_allowed`` marks the real rows that keep the user's own rules."""
        self.model, self.job, self.own, self.is_allowed = model, job, own, is_allowed
        self.real, self.rng = job.inputs, np.random.default_rng(model.seed)
        self.test = model.test_of(own, self.real)

    def add(self, n_added: np.ndarray, n_copies: np.ndarray, are_exact: bool) -> Added:
        copies = self._copy(self.real.cycle_through(n_copies, self.rng, self.is_allowed), are_exact)
        n_new = n_added - np.bincount(copies.labels, minlength=len(n_added))
        if isinstance(self.model.synthesizer.source, Anchors):
            anchors = self.real.cycle_through(n_new, self.rng, self.is_allowed)
            if len(anchors) == n_new.sum():
                return self._vary(anchors) + copies
        labels, seed = np.arange(len(n_new)).repeat(n_new), resolve_seed(self.rng)
        parts = self.model.generate(labels, seed, self.job.device, self.own, self.real)
        return Added(parts, labels, np.full(len(labels), -1)) + copies

    def _copy(self, rows: np.ndarray, are_exact: bool) -> Added:
        """Unless copies must be exact, any category that could mark their class is redrawn."""
        guard, labels = self.model.guard, self.real.class_indices[rows]
        for place, check in enumerate(guard.checks):
            if isinstance(check, SpreadCategories) and not are_exact and check.shares[labels].any():
                loose = self.job.drafts[rows]
                is_kept = guard.screen(loose, labels, self.rng, self.test, skip=place)
                loose[~is_kept] = self.job.drafts[rows[~is_kept]]
                return Added([self._write(loose, rows)], labels, rows)
        return Added([take(self.real.X, rows)], labels, rows)

    def _vary(self, anchors: np.ndarray) -> Added:
        model, labels, device = self.model, self.real.class_indices, self.job.device
        synthesizer, parts = model.synthesizer_on(device), []
        random = RandomSource(resolve_seed(self.rng), device)
        for rows in (anchors[chunk] for chunk in model.chunks(len(anchors))):
            chosen = self.job.encoded[torch.from_numpy(rows)].to(device)
            drafts, refused = model.vary(
                synthesizer, chosen, labels[rows], random, self.rng, self.test
            )
            drafts[refused] = self.job.drafts[rows[refused]]
            parts.append(self._write(drafts, rows))
        return Added(parts, labels[anchors], anchors)

    def _write(self, drafts: np.ndarray, rows: np.ndarray) -> Rows:
        """Each draft gets the identifiers of the real row behind it."""
        hidden = getattr(self.model.codec, "identifiers", ())
        own = {j: take(split_columns(self.real.X)[j], rows) for j in hidden}
        return self.model.write(drafts, self.real.class_indices[rows], own)
