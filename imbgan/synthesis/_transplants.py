"""A source that pastes some classes' defects on good images, and varies the other classes."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ..encoding import ClassRows
from ..nn import RandomSource
from ._anchors import Anchors
from ._defect import Defect
from ._paster import Paster
from ._synthesizer import Source


class Transplants(Source):
    anchors: Anchors
    paster: Paster | None = None

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        self.anchors.prepare(data, random)

    @property
    def defects(self) -> list[Defect]:
        return self.paster.defects if self.paster else []

    def is_judged(self, label: int) -> bool:
        """A judge of whole images would go by a paste's background."""
        return not (self.paster and label in self.paster.reaches)

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        asked, chances = labels.tolist(), random.uniform(len(labels)).tolist()
        pools = {k: [own for own in self.defects if own.label == k] for k in set(asked)}
        defects = [
            pools[k][int(chance * len(pools[k]))] if pools[k] else None
            for k, chance in zip(asked, chances, strict=True)
        ]
        return self.paste(defects, self.anchors.rows(labels, random), labels, random)

    def paste(
        self, defects: Sequence[Defect | None], real: Tensor, labels: Tensor, random: RandomSource
    ) -> Tensor:
        """Vary the real image where there is no defect, or no place for it."""
        rng = np.random.default_rng(int(random.choice(2**62, 1)))
        pastes = [self.paster(own, rng) if own and self.paster else None for own in defects]
        is_varied, made = np.array([own is None for own in pastes]), torch.empty_like(real)
        if (~is_varied).any():
            made[~is_varied] = torch.from_numpy(np.stack([p for p in pastes if p is not None])).to(
                made
            )
        if is_varied.any():
            made[is_varied] = self.anchors.augmenter.sample(
                real[is_varied], labels[is_varied], random
            )
        return made

    def untrained(self) -> Source:
        return self
