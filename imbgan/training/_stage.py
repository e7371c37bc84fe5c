"""What the training loop runs: stages of steps, and the updates within a step."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn

from ..encoding import ClassRows
from ..nn import RandomSource
from ._batches import Batch, Batches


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
