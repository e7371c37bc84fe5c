"""Reflections and turns of images."""

from collections.abc import Collection
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..nn import FLIPS, RandomSource
from ._synthesizer import Adjustable, Step


class Mirror(Step, Adjustable):
    """Has the first ``n_flips`` of ``FLIPS``. None is allowed at first."""

    n_flips: int

    def __post_init__(self) -> None:
        super().__post_init__()
        self.allowed = nn.Buffer(torch.zeros(self.n_flips, dtype=torch.bool))
        choices = torch.tensor(list(FLIPS.values())[: self.n_flips], dtype=torch.bool)
        self.choices = nn.Buffer(choices, persistent=False)

    @classmethod
    def of(cls, names: Collection[str], layout: Any) -> "Mirror":
        """Allow the named ones."""
        if impossible := [name for name in names if name not in possible_flips(layout)]:
            kind = "square images" if layout.n_flips else "images, not signals"
            raise ValueError(f"mirror={impossible[0]!r} is for {kind}.")
        is_named = [name in names for name in FLIPS]
        is_named[3] |= is_named[4]  # two quarter turns
        mirror = cls(1 + max(np.flatnonzero(is_named).tolist(), default=0))
        mirror.allowed.copy_(torch.tensor(is_named[: mirror.n_flips]))
        return mirror

    @property
    def knobs(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(FLIPS)[: max(3, self.n_flips)]

    def reflections(self, chosen: Tensor) -> Tensor:
        """Turn each row's marks among ``FLIPS`` into marks among the first three."""
        return (chosen[..., None] & self.choices).sum(1) % 2 > 0

    def flip(self, rows: Tensor, chosen: Tensor) -> Tensor:
        """Apply to each row what its row of ``chosen`` marks."""
        marks = self.reflections(chosen)[..., None, None, None]
        for i in range(min(self.n_flips, 2 + (rows.shape[2] == rows.shape[3]))):
            rows = (rows.flip(3 - i) if i < 2 else rows.transpose(2, 3)).where(marks[:, i], rows)
        return rows

    def draw(self, n_rows: int, random: RandomSource) -> Tensor:
        """Give half of the rows each one that is allowed."""
        return (random.uniform(n_rows, self.n_flips) < 0.5) & self.allowed

    def randomly(self, rows: Tensor, random: RandomSource) -> Tensor:
        return self.flip(rows, self.draw(len(rows), random))

    def forward(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        is_kept = self.kept_for(labels)[:, : self.n_flips] == 1
        return self.flip(rows, self.draw(len(rows), random) & is_kept)


def possible_flips(layout: Any) -> list[str]:
    """A signal can only be reversed in time."""
    return [name for name, marks in FLIPS.items() if layout.n_flips >= 2 + marks[2]] or [
        "left-right"
    ]
