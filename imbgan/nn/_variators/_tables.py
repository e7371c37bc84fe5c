"""The variator for tables."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...data import SPIKE_SHARE, TableLayout
from .._layers import MLP, NEAR_ZERO
from .._noise import Noise
from .._table_networks import HardCategories
from ._base import Variator


class TableVariator(Variator):
    """Adds learned noise, and an MLP's correction, to a row.

    A cell at its column's spike, such as an amount of zero, stays there.
    """

    spikes: Tensor
    kept = 1.0  # the share of each change that it makes once trained

    def __init__(self, layout: TableLayout, hidden: Sequence[int], noise: Noise) -> None:
        super().__init__()
        (width,) = layout.shape
        self.network = MLP([2 * width, *hidden, width], noise, NEAR_ZERO)
        self.spread = nn.Parameter(torch.full((width,), 0.3, dtype=torch.float32))
        self.harden = HardCategories(layout)
        self.register_buffer("spikes", torch.empty(0))

    def start_from(self, anchors: Tensor) -> None:
        modes = anchors.mode(0).values
        is_spike = (anchors == modes).float().mean(0) > SPIKE_SHARE
        is_spike[self.harden.n_numbers :] = False
        self.spikes = modes.where(is_spike, torch.inf)

    def forward(self, rows: Tensor, noise: Noise) -> Tensor:
        z = noise.normal(*rows.shape)
        change = self.spread * z + self.network(torch.cat([rows, z], 1))
        change = change if self.training else self.kept * change
        return self.harden(rows + change * (rows != self.spikes))


class BoundedTableVariator(TableVariator):
    """With no class head to stop them, whole changes would carry rows out of their class."""

    kept = 0.4
