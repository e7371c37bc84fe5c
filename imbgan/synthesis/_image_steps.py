"""Output steps for images."""

import torch
from torch import Tensor, nn

from ..nn import SMALL_MOVE, RandomSource, clip, random_move
from ._synthesizer import Step


class Clip(Step):
    def forward(self, rows: Tensor, *_: object) -> Tensor:
        return clip(rows)


class Move(Step):
    """A random affine move. A spread of strengths serves both aligned images and photographs."""

    strength: float = 1.0
    max_strength: float = 2.4
    limits: tuple[float, ...] = SMALL_MOVE

    def forward(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        strengths = random.uniform(len(rows)) * self.max_strength * self.strength
        return random_move(rows, strengths, self.limits, random)


class Mirror(Step):
    """Left-right, up-down and, for squares, across the diagonal. None is allowed at first."""

    n_flips: int

    def __post_init__(self) -> None:
        self.allowed = nn.Buffer(torch.zeros(self.n_flips, dtype=torch.bool))

    def flip(self, rows: Tensor, chosen: Tensor) -> Tensor:
        """Apply to each row the reflections that its row of ``chosen`` marks."""
        for i in range(self.n_flips):
            flipped = rows.flip(3 - i) if i < 2 else rows.transpose(2, 3)
            rows = flipped.where(chosen[:, i, None, None, None], rows)
        return rows

    def forward(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        return self.flip(rows, (random.uniform(len(rows), self.n_flips) < 0.5) & self.allowed)
