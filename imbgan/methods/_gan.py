"""What the papers' GANs share here: augmentation, output steps and one adversarial stage."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor

from ..data import ImageLayout, TableLayout, for_layout
from ..nn import SMALL_MOVE, Backbone, RandomSource, gradient_penalty, random_move
from ..synthesis import Move, Source, Step, Synthesizer
from ..training import Batch, Batches, Method, Problem, Settings, Stage, Update
from ._symmetry import SymmetryJudge, mirror_steps


def output_moves(backbone: Backbone) -> list[Step]:
    return [Move(backbone.output_moves)] if backbone.output_moves else []


class GAN(Method):
    """Learns which reflections are harmless, and then trains the generator against its critics."""

    defaults: ClassVar[Mapping[type, Settings]] = {
        # Natural batches let the common classes teach, and keep rare images from being memorised.
        ImageLayout: Settings(n_steps=600, batch_size=32, class_balance=0.0),
        TableLayout: Settings(n_steps=200, batch_size=128, class_balance=1.0),
    }
    plain_defaults: ClassVar[Mapping[type, Settings]] = {
        ImageLayout: Settings(n_steps=2500, batch_size=32, class_balance=1.0),
        TableLayout: Settings(n_steps=1500, batch_size=128, class_balance=1.0),
    }
    real_fractions: ClassVar[Mapping[type, float]] = {ImageLayout: 0.3, TableLayout: 0.5}
    penalty_weights: ClassVar[Mapping[type, float]] = {ImageLayout: 0.0, TableLayout: 0.1}

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        mirrors = mirror_steps(self.backbone, self.layout)
        self.synthesizer = Synthesizer(self.build_source(), [*self.output_steps(), *mirrors])
        self.build_critics()
        self.judge = SymmetryJudge(self.backbone, self.layout, *mirrors) if mirrors else None
        given = self.backbone.gradient_penalty
        is_auto = isinstance(given, str)
        self.penalty_weight = for_layout(self.penalty_weights, self.layout) if is_auto else given

    @abstractmethod
    def build_source(self) -> Source: ...

    def output_steps(self) -> list[Step]:
        return output_moves(self.backbone)

    @abstractmethod
    def build_critics(self) -> None: ...

    @abstractmethod
    def inputs(self, batch: Batch, batches: Batches, random: RandomSource) -> Any: ...

    @abstractmethod
    def updates(self) -> list[Update]: ...

    def stages(self, n_steps: int) -> list[Stage]:
        symmetry = self.judge.stages(n_steps) if self.judge else []
        return [*symmetry, Stage("adversarial", n_steps, self.inputs, self.updates())]

    def augment(self, rows: Tensor, random: RandomSource) -> Tensor:
        """Change what a critic is about to see."""
        strength = self.backbone.augmentation
        return random_move(rows, strength, SMALL_MOVE, random) if strength else rows

    def watched(self, real: Tensor) -> Tensor:
        """Mark the real rows at which ``penalty`` takes a gradient."""
        return real.detach().requires_grad_(bool(self.penalty_weight))

    def penalty(self, scores: Tensor, real: Tensor) -> Tensor | float:
        weight: Any = self.penalty_weight
        return weight * gradient_penalty(scores, real) if weight else 0.0
