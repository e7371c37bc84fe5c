"""What a method tells the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor, nn

from ..data import ClassRows, Layout, for_layout
from ..nn import Backbone, RandomSource
from ..synthesis import Synthesizer
from ._batches import Batch, Batches
from ._settings import Settings


@dataclass(frozen=True)
class Update:
    """One network takes an optimiser step on one loss; each repeat gets new inputs."""

    name: str
    network: nn.Module
    loss: Callable[[Any], Tensor]
    repeats: int = 1
    rate: float = 1.0  # times the learning rate


@dataclass(frozen=True)
class Stage:
    """A run of steps. Each turns a batch into inputs, which all its updates then share.

    Sharing saves a generator pass. The inputs may hold the generator's graph, so the generator's
    update comes last. A step must not read a tensor's value, or any Python value that changes.
    """

    name: str
    n_steps: int
    inputs: Callable[[Batch, Batches, RandomSource], Any]
    updates: Sequence[Update]
    conclude: Callable[[ClassRows], None] | None = None  # runs after the last step


@dataclass(frozen=True)
class Problem:
    backbone: Backbone
    layout: Layout
    n_classes: int
    wanted: tuple[int, ...]  # the classes that need rows


class Method(nn.Module, ABC):
    """One paper: its networks, its losses and its defaults.

    Only ``synthesizer`` outlives training, with its weights averaged over the last steps. Weights
    that need no gradient are frozen: they are never updated, averaged or put in a checkpoint.
    """

    synthesizer: Synthesizer
    defaults: ClassVar[Mapping[type, Settings]]
    plain_defaults: ClassVar[Mapping[type, Settings]] = {}  # where there is no Gaussian start
    real_fractions: ClassVar[Mapping[type, float]]
    takes_resnet: ClassVar[bool] = False  # that backbone has only a generator and a plain critic

    def __init__(self, problem: Problem) -> None:
        super().__init__()
        self.problem, self.backbone = problem, problem.backbone
        self.layout, self.n_classes = problem.layout, problem.n_classes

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

    def default_settings(self) -> Settings:
        plain = {} if self.backbone.gaussian_start else self.plain_defaults
        return for_layout({**self.defaults, **plain}, self.layout)

    def unused_options(self) -> set[str]:
        """Name the user's settings that this method has no use for."""
        return set()

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        """Take what the networks need from the data, before the first step."""
        self.synthesizer.prepare(data, random)

    def rows_to_train_on(self, data: ClassRows) -> ClassRows:
        return data

    def finalize(self, averaged: Synthesizer, data: ClassRows, random: RandomSource) -> None:
        """Adjust the averaged synthesizer, after the last step."""
        averaged.finalize(data, random)

    @abstractmethod
    def stages(self, n_steps: int) -> Sequence[Stage]: ...

    def untrained(self) -> Synthesizer:
        return self.synthesizer.untrained()
