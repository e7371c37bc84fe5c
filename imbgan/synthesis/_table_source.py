"""The table generator: faithful rows from trees, wide rows from a copula, and their corrections."""

from typing import Any

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score
from torch import Tensor

from ..encoding import ClassRows
from ..nn import NEAR_ZERO, Backbone, RandomSource, fitted, label_vector
from ._copula import Copula
from ._corrected import CorrectedCopula
from ._synthesizer import Critic, Source
from ._trees import TreeSource


class FaithfulOrWide(Source):
    """Samples aim to look real, but a classifier gains more from rows that spread more widely."""

    faithful: Source
    wide: Source
    widens = True

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        self.wide.prepare(data, random)
        self.faithful.prepare(data, random)

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.wide(labels, random)

    def sample(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.faithful.sample(labels, random)

    def oversample(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.wide.sample(labels, random)


class RefinedTrees(FaithfulOrWide):
    """One network corrects both kinds of row. A tree's row keeps its correction only in a class
    where the critic can tell the trees' rows from real ones that it has never seen."""

    wide: CorrectedCopula
    tree_share: float = 0.25  # of the rows that the critic sees
    pool_values: int = 2**20
    min_difference: float = 3.0  # standard errors of the critic's AUC
    is_refined: Tensor = fitted()
    pool: Tensor = fitted()  # trees draw on the host, so training takes their rows from here

    @classmethod
    def of(cls, backbone: Backbone, layout: Any, n_classes: int) -> Source:
        network = backbone.decoder(layout, layout.shape[0] + n_classes + 1, NEAR_ZERO)
        return cls(TreeSource(layout), CorrectedCopula(Copula.of(layout), network, n_classes + 1))

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        super().prepare(data, random)
        n_groups = len(data.sizes)
        size = min(1024, max(16, self.pool_values // (n_groups * data.encoded.row_size)))
        labels = torch.arange(n_groups, device=data.device).repeat_interleave(size)
        self.pool = self.faithful(labels, random).view(n_groups, size, -1)
        self.is_refined = torch.zeros(n_groups, dtype=torch.bool, device=data.device)

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        if not len(self.pool):  # training is over
            return self.oversample(labels, random)
        from_trees = random.uniform(len(labels), 1) < self.tree_share
        pooled = self.pool[labels, random.choice(self.pool.shape[1], len(labels))]
        rows = pooled.where(from_trees, self.wide.start.soft(labels, random))
        return self._correct(rows, labels, from_trees)

    def _correct(
        self, rows: Tensor, labels: Tensor, from_trees: Tensor, kept: Tensor | float = 1.0
    ) -> Tensor:
        condition = torch.cat([label_vector(labels, self.wide.n_classes - 1), from_trees], 1)
        return self.wide.correct(rows, labels, condition, kept)

    def sample(self, labels: Tensor, random: RandomSource) -> Tensor:
        kept = self.is_refined[labels, None]
        return self._correct(self.faithful(labels, random), labels, torch.ones_like(kept), kept)

    def oversample(self, labels: Tensor, random: RandomSource) -> Tensor:
        rows, trust = self.wide.start.soft(labels, random), self.wide.trust[labels, None]
        return self._correct(rows, labels, torch.zeros_like(trust), trust)

    def needs_held_out_rows(self) -> bool:
        return True

    def refine(self, critic: Critic, held_out: ClassRows, random: RandomSource) -> None:
        is_refined = torch.zeros_like(self.is_refined)
        for label in np.flatnonzero(held_out.sizes).tolist():
            real, plain = held_out.group(label), self.pool[label]
            error = ((1 / len(real) + 1 / len(plain)) / 12) ** 0.5
            if _auc(critic(real, label), critic(plain, label)) > 0.5 + self.min_difference * error:
                labels = torch.full((len(plain),), label, device=held_out.device)
                refined = self._correct(plain, labels, torch.ones_like(plain[:, :1]))
                # The correction was trained to fool that critic, so a fresh one has the last word.
                is_refined[label] = _detection(real, refined) < _detection(real, plain) - error
        self.is_refined, self.pool = is_refined, self.pool.new_empty(0)

    def untrained(self) -> Source:
        return FaithfulOrWide(self.faithful, self.wide.start)


def _auc(on_real: Tensor, on_fake: Tensor) -> float:
    return float(((on_real[:, None] - on_fake).sign().mean() + 1) / 2)


def _detection(real: Tensor, fake: Tensor) -> float:
    rows, is_real = (
        torch.cat([real, fake]).cpu().numpy(),
        np.arange(len(real) + len(fake)) < len(real),
    )
    forest = RandomForestClassifier(min_samples_leaf=3, oob_score=True, random_state=0)
    return roc_auc_score(is_real, forest.fit(rows, is_real).oob_decision_function_[:, 1])
