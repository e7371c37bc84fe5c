"""What every backbone offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator

from ._part import Part


@dataclass(frozen=True)
class Recipe:
    """A backbone's settings, resolved for the data. What it has no setting for is off."""

    from_data: bool  # the generator corrects a start that is fitted to the rows
    penalty: float | None  # the gradient penalty's weight; None leaves it to the method
    mlp_sizes: tuple[int, ...]  # the hidden layers of a network on flat rows
    critic_moves: float = 0.0
    output_moves: float = 0.0
    n_flips: int = 0  # the reflections to put to the test
    flips: tuple[str, ...] = ()  # those that the user has declared
    is_full_size: bool = False


class Backbone(BaseEstimator, ABC):
    """Builds networks for one kind of data, and carries the user's settings for that kind."""

    width: int

    @abstractmethod
    def recipe(self, layout: Any) -> Recipe: ...

    @abstractmethod
    def encoder(self, layout: Any, n_out: int, n_rows: int = 1) -> Part:
        """Build a network that scores ``n_rows`` rows joined along axis 1."""

    @abstractmethod
    def decoder(self, layout: Any, n_in: int, last_gain: float = 1.0) -> Part:
        """Build a network from latents to unbounded rows."""

    @abstractmethod
    def generator(self, layout: Any, n_classes: int) -> Part:
        """Build ``G(labels, random)``, which makes valid rows from noise alone."""
