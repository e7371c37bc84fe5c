"""What every backbone offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from .._parameters import Rule
from ._part import Part


class Backbone(BaseEstimator, ABC):
    """Builds networks for one kind of data, and carries the user's settings for that kind.

    A setting that a kind lacks is off, so a method can read any of them from any backbone.
    """

    rules: ClassVar[Mapping[str, Rule]]
    width: int
    gradient_penalty: float | str
    gaussian_start: bool = False
    augmentation: float = 0.0
    output_moves: float = 0.0
    learn_mirroring: bool = False

    @abstractmethod
    def encoder(self, layout: Any, n_out: int, n_rows: int = 1) -> Part:
        """Build a network that scores ``n_rows`` rows joined along axis 1."""

    @abstractmethod
    def decoder(self, layout: Any, n_in: int, last_gain: float = 1.0) -> Part:
        """Build a network from latents to unbounded rows."""

    @abstractmethod
    def generator(self, layout: Any, n_classes: int) -> Part:
        """Build ``G(labels, random)``, which makes valid rows from noise alone."""
