"""Output steps for images."""

import torch
from torch import Tensor, nn

from ..encoding import Layout
from ..nn import (
    KNOB_OF_MOVE,
    MOVE_KNOBS,
    SMALL_MOVE,
    RandomSource,
    Recipe,
    affine_grid,
    clip,
    draw_move,
    resample,
    small_move,
)
from ._synthesizer import Adjustable, Step


class Clip(Step):
    def forward(self, rows: Tensor, *_: object) -> Tensor:
        return clip(rows)


class Move(Step, Adjustable):
    """A random affine move. A spread of strengths serves both aligned images and photographs."""

    strength: float = 1.0
    max_strength: float = 2.4
    limits: tuple[float, ...] = SMALL_MOVE
    knobs = MOVE_KNOBS

    def forward(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        strengths = random.uniform(len(rows)) * self.max_strength * self.strength
        move = draw_move(len(rows), strengths, self.limits, random)
        move = move * self.kept_for(labels)[:, KNOB_OF_MOVE]
        return resample(rows, affine_grid(move, *rows.shape[2:]), sharp=True)


def output_moves(recipe: Recipe, layout: Layout) -> list[Step]:
    return [Move(recipe.output_moves, limits=small_move(layout))] if recipe.output_moves else []


class Mirror(Step, Adjustable):
    """Left-right, up-down and, for squares, across the diagonal. None is allowed at first."""

    n_flips: int
    knobs = ("left-right", "up-down", "diagonal")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.allowed = nn.Buffer(torch.zeros(self.n_flips, dtype=torch.bool))

    def flip(self, rows: Tensor, chosen: Tensor) -> Tensor:
        """Apply to each row the reflections that its row of ``chosen`` marks."""
        for i in range(min(self.n_flips, 2 + (rows.shape[2] == rows.shape[3]))):
            flipped = rows.flip(3 - i) if i < 2 else rows.transpose(2, 3)
            rows = flipped.where(chosen[:, i, None, None, None], rows)
        return rows

    def randomly(self, rows: Tensor, random: RandomSource, kept: Tensor | bool = True) -> Tensor:
        """Give half of the rows each allowed reflection."""
        is_chosen = random.uniform(len(rows), self.n_flips) < 0.5
        return self.flip(rows, is_chosen & self.allowed & kept)

    def forward(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        return self.randomly(rows, random, self.kept_for(labels)[:, : self.n_flips] == 1)
