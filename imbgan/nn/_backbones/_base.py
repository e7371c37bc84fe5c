"""What every backbone offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from sklearn.base import BaseEstimator
from torch import Tensor, nn

from ..._parameters import Rule
from ...data import Codec, Encoded, Rows
from .._mirror import Mirror
from .._noise import Noise
from .._variators import Variator

Network = Literal["generator", "variator", "redrawer", "decoder"]


@dataclass(frozen=True)
class Recipe:
    """The values of the sampler parameters that default to ``"auto"``."""

    n_steps: int
    batch_size: int
    learning_rate: float
    class_balance: float
    real_fraction: float


class Backbone(BaseEstimator, ABC):
    """Everything that differs between tables and images, so that no game has to ask."""

    rules: ClassVar[Mapping[str, Rule]]
    width: int
    gaussian_start: bool
    gradient_penalty: float

    @abstractmethod
    def encode(
        self, rows: Rows, codes: np.ndarray, categorical_features: Any
    ) -> tuple[Codec, Encoded]: ...

    @abstractmethod
    def recipe(self, network: Network = "generator") -> Recipe:
        """The defaults for training the network that the method of this name builds."""

    @abstractmethod
    def generator(self, layout: Any, n_classes: int, noise: Noise) -> Any:
        """Build ``G(labels, noise)``, which also has ``start_from(groups, noise)``."""

    @abstractmethod
    def variator(self, layout: Any, noise: Noise) -> Variator:
        """Build ``G(rows, noise)``, which varies real rows."""

    @abstractmethod
    def redrawer(self, layout: Any, noise: Noise) -> Variator:
        """Build a variator that is an encoder and a decoder."""

    @abstractmethod
    def decoder(self, layout: Any, n_in: int, noise: Noise) -> nn.Module:
        """Build a network from codes to rows, whose categories are not yet one-hot."""

    @abstractmethod
    def output(self, generator: nn.Module, layout: Any) -> nn.Module:
        """Wrap a generator that ends in ``decoder``. The result has ``match(groups, noise)``."""

    @abstractmethod
    def limiter(self, layout: Any) -> Callable[[Tensor], Tensor]:
        """Build a function that makes any floats a valid row, and keeps their gradient."""

    @abstractmethod
    def discriminator(self, layout: Any, n_out: int, noise: Noise, n_rows: int = 1) -> nn.Module:
        """Build a network that scores ``n_rows`` rows joined along axis 1."""

    def mirror(self, layout: Any) -> Mirror:
        """Build the reflections that training may find harmless."""
        return Mirror(0)

    def disturb(self, rows: Tensor, noise: Noise) -> Tensor:
        """Augment what a discriminator is about to see."""
        return rows
