"""What the papers' GANs share: one adversarial stage, its objective and a gradient penalty."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor

from ..encoding import ClassRows, ImageLayout, Layout, TableLayout, for_layout
from ..nn import (
    RandomSource,
    differentiable_augmentation,
    fake_loss,
    gradient_penalty,
    hinge_loss,
    random_move,
    real_loss,
    small_move,
)
from ..synthesis import Mirror, Synthesizer
from ..training import Batch, Batches, Method, Problem, Stage, Update


@dataclass(frozen=True)
class Objective:
    """The non-saturating loss, and small moves of what a critic sees."""

    strength: float
    layout: Layout
    mirror: Mirror | None

    def critic_loss(self, on_real: Tensor, on_fake: Tensor) -> Tensor:
        return real_loss(on_real) + fake_loss(on_fake)

    def generator_loss(self, on_fake: Tensor) -> Tensor:
        return real_loss(on_fake)

    def augment(self, rows: Tensor, random: RandomSource) -> Tensor:
        return random_move(rows, self.strength, small_move(self.layout), random)


class FullSizeObjective(Objective):
    """The hinge loss and strong augmentation, which a large critic needs with few rare images."""

    def critic_loss(self, on_real: Tensor, on_fake: Tensor) -> Tensor:
        return hinge_loss(on_real, on_fake)

    def generator_loss(self, on_fake: Tensor) -> Tensor:
        return -on_fake.mean()

    def augment(self, rows: Tensor, random: RandomSource) -> Tensor:
        rows = self.mirror.randomly(rows, random) if self.mirror else rows
        return differentiable_augmentation(rows, self.strength, random)


class GAN(Method):
    """Trains the source against its critics."""

    penalty_weights: ClassVar[Mapping[type, float]] = {ImageLayout: 0.0, TableLayout: 0.1}

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        recipe, steps = self.recipe, self.synthesizer.steps
        mirror = next((step for step in steps if isinstance(step, Mirror)), None)
        kind = FullSizeObjective if recipe.is_full_size else Objective
        self.objective = kind(recipe.critic_moves, self.layout, mirror)
        usual = for_layout(self.penalty_weights, self.layout)
        self.penalty_weight = usual if recipe.penalty is None else recipe.penalty

    def unused_options(self) -> set[str]:
        return set()

    @abstractmethod
    def inputs(self, batch: Batch, batches: Batches, random: RandomSource) -> Any: ...

    @abstractmethod
    def updates(self) -> list[Update]: ...

    def stages(self, n_steps: int) -> list[Stage]:
        adversarial = Stage("adversarial", n_steps, self.inputs, self.updates())
        return [*super().stages(n_steps), adversarial]

    def realness(self, rows: Tensor, label: int) -> Tensor:
        """The critic's score for rows of one class. Only a source that holds out rows asks."""
        raise NotImplementedError

    def rows_to_train_on(self, data: ClassRows) -> ClassRows:
        return data.hold_out()[0] if self.synthesizer.source.needs_held_out_rows() else data

    def finalize(self, averaged: Synthesizer, data: ClassRows, random: RandomSource) -> None:
        if averaged.source.needs_held_out_rows():
            averaged.source.refine(self.realness, data.hold_out()[1], random)
        super().finalize(averaged, data, random)

    def augment(self, rows: Tensor, random: RandomSource) -> Tensor:
        """Change what a critic is about to see."""
        return self.objective.augment(rows, random) if self.objective.strength else rows

    def watched(self, real: Tensor) -> Tensor:
        """Mark the real rows at which ``penalty`` takes a gradient."""
        return real.detach().requires_grad_(bool(self.penalty_weight))

    def penalty(self, scores: Tensor, real: Tensor) -> Tensor | float:
        weight = self.penalty_weight
        return weight * gradient_penalty(scores, real) if weight else 0.0
