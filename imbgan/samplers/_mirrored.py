"""The frame of every game whose generator may be mirrored."""

from abc import abstractmethod
from typing import Any

from ..data import Layout
from ..nn import Backbone, Mirrored, Noise
from ..training import Batch, Game, Move, Stage, TrainingSet
from ._symmetry import SymmetryJudge


class MirroredGame(Game):
    """Learns the harmless reflections, then plays. ``generator.source`` is the unmirrored one."""

    def __init__(self, backbone: Backbone, layout: Layout, n_classes: int, noise: Noise) -> None:
        super().__init__(backbone, layout, n_classes, noise)
        self.generator = Mirrored(self.build_generator(layout, noise), backbone.mirror(layout))
        self.build_critics(layout, noise)
        self.judge = SymmetryJudge(backbone, layout, self.generator.mirror, noise)

    @abstractmethod
    def build_generator(self, layout: Layout, noise: Noise) -> Any: ...

    @abstractmethod
    def build_critics(self, layout: Layout, noise: Noise) -> None: ...

    @abstractmethod
    def deal(self, batch: Batch, data: TrainingSet, noise: Noise) -> Any: ...

    @abstractmethod
    def moves(self) -> list[Move]: ...

    def stages(self, n_steps: int) -> list[Stage]:
        return [*self.judge.stages(n_steps), Stage("adversarial", n_steps, self.deal, self.moves())]
