"""What a codec hands to the networks."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class TableLayout:
    """Standardised numbers, followed by one one-hot block for each category column."""

    n_numbers: int
    category_sizes: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.n_numbers + sum(self.category_sizes),)

    @property
    def cell_sizes(self) -> tuple[int, ...]:
        """How many values each of the user's cells takes."""
        return (1,) * self.n_numbers + self.category_sizes


@dataclass(frozen=True)
class ImageLayout:
    """Channels-first images with values from -1 to 1."""

    channels: int
    height: int
    width: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.channels, self.height, self.width)

    @property
    def cell_sizes(self) -> tuple[int, ...]:
        return (1,) * (self.channels * self.height * self.width)


Layout = TableLayout | ImageLayout


@dataclass(frozen=True)
class Encoded:
    """A data set for the networks. Scaling waits for the batch, so uint8 stays uint8."""

    stored: Tensor
    scale: Tensor
    shift: Tensor
    observed: Tensor | None = None  # False at cells that were missing; None if there are none

    @classmethod
    def from_floats(cls, floats: Tensor, observed: Tensor | None = None) -> "Encoded":
        return cls(floats, floats.new_ones(()), floats.new_zeros(()), observed)

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        return torch.addcmul(self.shift, self.stored[rows], self.scale)

    def to(self, device: torch.device) -> "Encoded":
        observed = None if self.observed is None else self.observed.to(device)
        return Encoded(
            self.stored.to(device), self.scale.to(device), self.shift.to(device), observed
        )
