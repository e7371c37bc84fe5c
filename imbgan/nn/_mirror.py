"""Reflections that might leave an image as plausible as it was."""

from typing import Any

import torch
from torch import Tensor, nn

from ._noise import Noise


class Mirror(nn.Module):
    """Left-right, up-down and, for squares, across the diagonal. None is allowed at first."""

    allowed: Tensor

    def __init__(self, n_flips: int) -> None:
        super().__init__()
        self.n_flips = n_flips
        self.register_buffer("allowed", torch.zeros(n_flips, dtype=torch.bool))

    def flip(self, rows: Tensor, chosen: Tensor) -> Tensor:
        """Apply to each row the reflections that its row of ``chosen`` marks."""
        for i in range(self.n_flips):
            flipped = rows.flip(3 - i) if i < 2 else rows.transpose(2, 3)
            rows = flipped.where(chosen[:, i, None, None, None], rows)
        return rows

    def forward(self, rows: Tensor, noise: Noise) -> Tensor:
        return self.flip(rows, (noise.uniform(len(rows), self.n_flips) < 0.5) & self.allowed)


class Mirrored(nn.Module):
    """A generator whose output is mirrored at random once it is trained."""

    def __init__(self, source: Any, mirror: Mirror) -> None:
        super().__init__()
        self.source, self.mirror = source, mirror

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        rows = self.source(labels, noise)
        return rows if self.training else self.mirror(rows, noise)
