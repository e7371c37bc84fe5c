"""A way to make rows: a source, the steps after it, and any training that they need."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import nn

from ..encoding import ClassRows, ImageLayout, Layout, TableLayout, for_layout
from ..nn import FULL_SIZE_STEPS, Backbone, ConvBackbone, RandomSource
from ..synthesis import Mirror, Source, Step, Synthesizer, output_moves
from ._settings import Settings
from ._stage import Stage
from ._symmetry import SYMMETRY_STEPS, SymmetryTest


@dataclass(frozen=True)
class Problem:
    backbone: Backbone
    layout: Layout
    n_classes: int
    wanted: tuple[int, ...]  # the classes that need rows
    given: tuple[Any, ...] = ()  # whatever else the method learns from


FULL_SIZE = Settings(
    n_steps=FULL_SIZE_STEPS,
    batch_size=64,
    class_balance=0.8,
    learning_rate=4e-4,
    betas=(0.0, 0.99),
    averaging=0.05,
    precision="bfloat16 on CUDA",
)


class Method(nn.Module, ABC):
    """By itself it learns only which reflections are harmless. A subclass may add stages.

    Only ``synthesizer`` outlives training, with its weights averaged over the last steps.
    """

    defaults: ClassVar[Mapping[type, Settings]] = {
        # Natural batches let the common classes teach, and keep rare images from being memorised.
        ImageLayout: Settings(n_steps=600, batch_size=32, class_balance=0.0),
        TableLayout: Settings(n_steps=100, batch_size=128, class_balance=1.0),
    }
    plain_defaults: ClassVar[Mapping[type, Settings]] = {  # for a generator that starts from noise
        ImageLayout: Settings(n_steps=2500, batch_size=32, class_balance=1.0),
        TableLayout: Settings(n_steps=1500, batch_size=128, class_balance=1.0),
    }
    real_fractions: ClassVar[Mapping[type, float]] = {ImageLayout: 0.3, TableLayout: 0.5}
    symmetry_steps = SYMMETRY_STEPS  # 0 for no reflections
    takes_resnet: ClassVar[bool] = False  # that backbone has only a generator and a plain critic

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.problem, self.backbone = problem, problem.backbone
        self.layout, self.n_classes = problem.layout, problem.n_classes
        self.recipe = recipe = self.backbone.recipe(self.layout)
        mirror = Mirror.of(recipe.flips, self.layout) if recipe.flips else Mirror(recipe.n_flips)
        mirrors = [mirror] if mirror.n_flips and self.symmetry_steps else []
        self.synthesizer = Synthesizer(self.build_source(), [*self.output_steps(), *mirrors])
        self.build_critics()
        # The test always has a small network, and takes the same size of step.
        small, rate = (ConvBackbone(), 5.0) if recipe.is_full_size else (self.backbone, 2.0)
        is_learned = mirrors and not recipe.flips
        self.symmetry = SymmetryTest(mirror, small, self.seen_layout, rate) if is_learned else None

    @classmethod
    def of(cls, problem: Problem) -> "Method":
        """Override this to choose among variants of the method."""
        return cls(problem)

    @classmethod
    def prefers_resnet(cls, problem: Problem) -> bool:
        """Tell whether ``backbone="auto"`` should take ``ResNetBackbone`` on a GPU.

        Some losses collapse with it, so only a method that has been measured with it says so.
        """
        return False

    @abstractmethod
    def build_source(self) -> Source: ...

    def output_steps(self) -> list[Step]:
        return output_moves(self.recipe, self.layout)

    def build_critics(self) -> None:
        """Build any networks that only training needs."""

    @property
    def seen_layout(self) -> Layout:
        """The form of the rows that those networks see."""
        return self.layout

    def default_settings(self) -> Settings:
        if self.recipe.is_full_size:
            return FULL_SIZE
        plain = {} if self.recipe.from_data else self.plain_defaults
        return for_layout({**self.defaults, **plain}, self.layout)

    def unused_options(self) -> set[str]:
        """Name the user's settings that this method has no use for."""
        return {"augmentation", "gradient_penalty"}

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        """Take what the networks need from the data, before the first step."""
        self.synthesizer.prepare(data, random)

    def rows_to_train_on(self, data: ClassRows) -> ClassRows:
        return data

    def finalize(self, averaged: Synthesizer, data: ClassRows, random: RandomSource) -> None:
        """Adjust the averaged synthesizer, after the last step."""
        averaged.finalize(data, random)

    def finalize_untrained(self, start: Synthesizer, data: ClassRows, random: RandomSource) -> None:
        start.finalize(data, random)

    def stages(self, n_steps: int) -> list[Stage]:
        # A half-trained network would see no asymmetry, so a short fit mirrors nothing.
        if self.symmetry is None or n_steps < self.symmetry_steps:
            return []
        return [self.symmetry.stage(self.symmetry_steps)]

    def untrained(self) -> Synthesizer:
        return self.synthesizer.untrained()
