"""What the papers' GANs share here: augmentation, output steps and one adversarial stage."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor

from ..data import ClassRows, ImageLayout, Layout, TableLayout, for_layout
from ..nn import Backbone, RandomSource, ResNetBackbone, gradient_penalty, small_move
from ..synthesis import Move, Source, Step, Synthesizer
from ..training import Batch, Batches, Method, Problem, Settings, Stage, Update
from ._recipes import FullSizeRecipe, Recipe
from ._symmetry import SymmetryJudge, mirror_steps


def output_moves(backbone: Backbone, layout: Layout) -> list[Step]:
    return [Move(backbone.output_moves, limits=small_move(layout))] if backbone.output_moves else []


class GAN(Method):
    """Learns which reflections are harmless, and then trains the generator against its critics."""

    defaults: ClassVar[Mapping[type, Settings]] = {
        # Natural batches let the common classes teach, and keep rare images from being memorised.
        ImageLayout: Settings(n_steps=600, batch_size=32, class_balance=0.0),
        TableLayout: Settings(n_steps=100, batch_size=128, class_balance=1.0),
    }
    plain_defaults: ClassVar[Mapping[type, Settings]] = {
        ImageLayout: Settings(n_steps=2500, batch_size=32, class_balance=1.0),
        TableLayout: Settings(n_steps=1500, batch_size=128, class_balance=1.0),
    }
    real_fractions: ClassVar[Mapping[type, float]] = {ImageLayout: 0.3, TableLayout: 0.5}
    penalty_weights: ClassVar[Mapping[type, float]] = {ImageLayout: 0.0, TableLayout: 0.1}
    symmetry_steps = 200

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        mirrors = mirror_steps(self.backbone, self.layout)
        is_full_size = isinstance(self.backbone, ResNetBackbone)
        self.recipe = (FullSizeRecipe if is_full_size else Recipe)(
            self.backbone, self.layout, mirrors
        )
        self.synthesizer = Synthesizer(self.build_source(), [*self.output_steps(), *mirrors])
        self.build_critics()
        self.judge = SymmetryJudge(self.recipe, self.seen_layout, *mirrors) if mirrors else None
        given = self.backbone.gradient_penalty
        is_auto = isinstance(given, str)
        self.penalty_weight = for_layout(self.penalty_weights, self.layout) if is_auto else given

    def default_settings(self) -> Settings:
        return self.recipe.settings(super().default_settings())

    @property
    def seen_layout(self) -> Layout:
        """The form of the rows that critics see."""
        return self.layout

    @abstractmethod
    def build_source(self) -> Source: ...

    def output_steps(self) -> list[Step]:
        return output_moves(self.backbone, self.layout)

    @abstractmethod
    def build_critics(self) -> None: ...

    @abstractmethod
    def inputs(self, batch: Batch, batches: Batches, random: RandomSource) -> Any: ...

    @abstractmethod
    def updates(self) -> list[Update]: ...

    def stages(self, n_steps: int) -> list[Stage]:
        symmetry = self.judge.stages(n_steps, self.symmetry_steps) if self.judge else []
        return [*symmetry, Stage("adversarial", n_steps, self.inputs, self.updates())]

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
        return self.recipe.augment(rows, random)

    def watched(self, real: Tensor) -> Tensor:
        """Mark the real rows at which ``penalty`` takes a gradient."""
        return real.detach().requires_grad_(bool(self.penalty_weight))

    def penalty(self, scores: Tensor, real: Tensor) -> Tensor | float:
        weight: Any = self.penalty_weight
        return weight * gradient_penalty(scores, real) if weight else 0.0
