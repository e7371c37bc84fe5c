"""What a codec hands to the networks."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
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
    def cell_sizes(self) -> np.ndarray:
        """How many values each of the user's cells takes."""
        return np.array((1,) * self.n_numbers + self.category_sizes)

    def within(self, side: int) -> "TableLayout":
        return self

    def slots(self) -> Tensor:
        """For each value of a row: its cell, and the category that it marks, or -1 for a number."""
        sizes = self.cell_sizes
        cells = np.arange(len(sizes)).repeat(sizes)
        categories = np.arange(len(cells)) - (sizes.cumsum() - sizes)[cells]
        return torch.tensor(np.stack([cells, np.where(cells < self.n_numbers, -1, categories)]))


@dataclass(frozen=True)
class ImageLayout:
    """Channels-first images with values from -1 to 1."""

    channels: int
    height: int
    width: int
    discrete: tuple[int, ...] = ()  # channels of a few levels, among others of many

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.channels, self.height, self.width)

    @property
    def n_flips(self) -> int:
        """Left to right, top to bottom and, for a square, across the diagonal."""
        return 2 + (self.height == self.width)

    def within(self, side: int) -> "ImageLayout":
        """Return the layout of copies that are shrunk to fit this side."""
        longest = max(side, self.height, self.width)
        height, width = (-(-own * side // longest) for own in (self.height, self.width))
        return ImageLayout(self.channels, height, width, self.discrete)

    @property
    def cell_sizes(self) -> np.ndarray:
        return np.ones(self.channels * self.height * self.width, dtype=int)


@dataclass(frozen=True)
class SignalLayout(ImageLayout):
    """Signals are images one pixel high, so that nothing can move a value to another channel."""

    n_flips = 0

    def within(self, side: int) -> ImageLayout:
        return self  # averaging would wipe out the fast waves


Layout = TableLayout | ImageLayout
Choice = TypeVar("Choice")


def for_layout(choices: Mapping[type, Choice], layout: Layout) -> Choice:
    """Look up what suits this kind of data."""
    return next(choices[kind] for kind in type(layout).__mro__ if kind in choices)


@dataclass(frozen=True)
class Encoded:
    """A data set for the networks. Scaling and one-hot coding wait for the batch.

    So uint8 pixels stay uint8, and a category takes one value, whatever its column's width.
    """

    stored: Tensor
    scale: Tensor
    shift: Tensor
    observed: Tensor | None = None  # False at cells that were missing; None if there are none
    slots: Tensor | None = None  # from TableLayout.slots, if any cell is a category's index

    @classmethod
    def from_floats(cls, floats: Tensor, observed: Tensor | None = None) -> "Encoded":
        return cls(floats, floats.new_ones(()), floats.new_zeros(()), observed)

    @classmethod
    def from_cells(cls, cells: np.ndarray, observed: np.ndarray, layout: TableLayout) -> "Encoded":
        mask = None if observed.all() else torch.from_numpy(observed)
        encoded = cls.from_floats(torch.from_numpy(cells), mask)
        return dataclasses.replace(encoded, slots=layout.slots() if layout.category_sizes else None)

    def __len__(self) -> int:
        return len(self.stored)

    def __getitem__(self, rows: Tensor | slice) -> Tensor:
        if self.slots is None:
            return torch.addcmul(self.shift, self.stored_at(rows), self.scale)
        cells, categories = self.slots
        values = self.stored_at(rows).index_select(1, cells)
        return values.where(categories < 0, values == categories)

    @property
    def is_host_fed(self) -> bool:
        return self.stored.device != self.scale.device

    def stored_at(self, rows: Tensor | slice) -> Tensor:
        if not self.is_host_fed:
            return self.stored[rows]
        return self.stored[rows.cpu() if isinstance(rows, Tensor) else rows].to(self.scale.device)

    @property
    def row_size(self) -> int:
        """The number of values in a row of a batch."""
        return self.stored[0].numel() if self.slots is None else self.slots.shape[1]

    def observed_at(self, rows: Tensor | slice) -> Tensor:
        if self.observed is None:
            return torch.ones_like(self[rows], dtype=torch.bool)
        return self.observed[rows] if self.slots is None else self.observed[rows][:, self.slots[0]]

    def fits_on(self, device: torch.device) -> bool:
        """Half of a card's free memory is left for the networks."""
        return device.type != "cuda" or self.stored.nbytes < torch.cuda.mem_get_info(device)[0] / 2

    def to(self, device: torch.device) -> "Encoded":
        """Rows too large for the card stay on the host, and each batch is sent as it is drawn."""
        tensors = {name: part for name, part in vars(self).items() if part is not None}
        if not self.fits_on(device):
            del tensors["stored"]
        return dataclasses.replace(self, **{k: part.to(device) for k, part in tensors.items()})
