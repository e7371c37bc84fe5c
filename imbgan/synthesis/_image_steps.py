"""Output steps for images."""

from torch import Tensor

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
