"""What a method tells the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from ..data import Layout
from ..nn import Backbone, Noise
from ._batches import Batch, TrainingSet


@dataclass(frozen=True)
class Move:
    """One player takes an optimiser step on one loss; each repeat gets a new deal."""

    name: str
    player: nn.Module
    loss: Callable[[Any], Tensor]
    repeats: int = 1
    rate: float = 1.0  # times the learning rate


@dataclass(frozen=True)
class Stage:
    """A run of steps. Each turns a batch into a deal, which all its moves then share.

    Sharing saves a generator pass. A deal may hold the generator's graph, so the generator's
    move comes last.
    """

    name: str
    n_steps: int
    deal: Callable[[Batch, TrainingSet, Noise], Any]
    moves: Sequence[Move]
    conclude: Callable[[TrainingSet], None] | None = None  # runs after the last step


class Game(nn.Module, ABC):
    """One method: its players, its losses and how it generates.

    Only ``generator(labels, noise)`` outlives training, with its weights averaged over the last
    steps.
    """

    generator: Any

    def __init__(self, backbone: Backbone, layout: Layout, n_classes: int, noise: Noise) -> None:
        """Build the players, with weights drawn from ``noise``."""
        super().__init__()
        self.backbone, self.n_classes = backbone, n_classes

    @abstractmethod
    def prepare(self, data: TrainingSet, noise: Noise) -> None:
        """Take what the players need from the data, before the first step."""

    @abstractmethod
    def stages(self, n_steps: int) -> Sequence[Stage]: ...

    def polish(self, averaged: Any, data: TrainingSet, noise: Noise) -> None:
        """Adjust the averaged generator, after the last step."""
