"""The augmenter for tables."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..encoding import Encoded
from ..nn import NEAR_ZERO, Backbone, OneHot, Part, RandomSource, fitted
from ._anchors import Augmenter


class TableAugmenter(Augmenter):
    """Adds learned noise, and an MLP's correction, to a row.

    A cell at its column's spike, such as an amount of zero, stays there.
    """

    network: Part
    one_hot: OneHot
    kept: float = 1.0  # the share of each change that a sample gets
    spike_share: float = 0.3
    first_spread: float = 0.3
    spikes: Tensor = fitted()
    knobs = ("change",)

    @classmethod
    def of(cls, backbone: Backbone, layout: Any, kept: float = 1.0) -> Augmenter:
        return cls(backbone.decoder(layout, 2 * layout.shape[0], NEAR_ZERO), OneHot(layout), kept)

    def __post_init__(self) -> None:
        super().__post_init__()
        spread = torch.full(self.one_hot.layout.shape, self.first_spread, dtype=torch.float32)
        self.spread = nn.Parameter(spread)

    def prepare(self, anchors: Encoded) -> None:
        numbers = anchors.stored[:, : self.one_hot.layout.n_numbers]
        modes = numbers.mode(0).values
        is_spike = (numbers == modes).float().mean(0) > self.spike_share
        n_other = len(self.spread) - len(modes)
        self.spikes = F.pad(modes.where(is_spike, torch.inf), (0, n_other), value=torch.inf)

    def forward(self, rows: Tensor, random: RandomSource, kept: Tensor | float = 1.0) -> Tensor:
        z = random.normal(*rows.shape)
        change = self.spread * z + self.network(torch.cat([rows, z], 1))
        return self.one_hot(rows + kept * change * (rows != self.spikes))

    def sample(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        return self(rows, random, self.kept * self.kept_for(labels))
