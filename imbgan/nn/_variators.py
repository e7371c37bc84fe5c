"""Networks that turn a real row and noise into a variant of that row.

They see no label, so what the common classes teach them carries over to the rare ones.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..data import ImageLayout, TableLayout
from ._image_networks import clip
from ._layers import MLP, NEAR_ZERO
from ._noise import Noise
from ._table_networks import HardCategories
from ._warps import SMALL_MOVE, affine_grid, resample, shift_within_pixel

THUMBNAIL_SIDE = 14
FIELD_SIDE = 6
LIGHT_SIDE = 4
# Bounds on the elastic field (in half-sides) and on the logs of gain, gamma and lighting.
MAX_BEND = 0.25
MAX_TONE = 0.7
MAX_MOVE = 2.5  # times SMALL_MOVE


class Variator(nn.Module):
    """``n_flips`` counts the reflections that might leave a row as plausible as it was."""

    n_flips = 0

    def flip(self, rows: Tensor, chosen: Tensor) -> Tensor:
        """Apply to each row the reflections that its row of ``chosen`` marks."""
        return rows

    def pass_through(self, rows: Tensor, noise: Noise) -> Tensor:
        """Give real rows any side effect of ``forward``, so that critics cannot go by it."""
        return rows


class ImageVariator(Variator):
    """An affine move, an elastic field, a tone curve and lighting, chosen from a thumbnail.

    Every output pixel is a real pixel, moved and re-lit, so variants are as sharp as their source.
    """

    limits: Tensor

    def __init__(self, layout: ImageLayout, width: int, strength: float, noise: Noise) -> None:
        super().__init__()
        self.strength = strength
        self.n_flips = 3 if layout.height == layout.width else 2
        self.thumbnail = (min(layout.height, THUMBNAIL_SIDE), min(layout.width, THUMBNAIL_SIDE))
        self.sizes = [len(SMALL_MOVE), 2 * FIELD_SIDE**2, 2, layout.channels, LIGHT_SIDE**2]
        limits = [limit * MAX_MOVE for limit in SMALL_MOVE]
        limits += [MAX_BEND] * self.sizes[1] + [MAX_TONE] * 2
        limits += [MAX_TONE / 2] * sum(self.sizes[3:])
        self.register_buffer("limits", torch.tensor(limits, dtype=torch.float32), persistent=False)
        n_in = layout.channels * math.prod(self.thumbnail) + len(limits)
        self.network = MLP([n_in, 8 * width, 8 * width, len(limits)], noise, NEAR_ZERO)
        self.log_spread = nn.Parameter(torch.full((len(limits),), -0.12, dtype=torch.float32))

    def forward(self, images: Tensor, noise: Noise) -> Tensor:
        z = noise.normal(len(images), len(self.limits))
        thumbnails = F.adaptive_avg_pool2d(images, self.thumbnail).flatten(1)
        # The factor of 10 lets Adam change the spreads as fast as the network's output.
        raw = self.network(torch.cat([thumbnails, z], 1)) + (10 * self.log_spread).exp() * z
        out = raw.tanh() * self.limits
        move, bend, tone, tint, light = out.split(self.sizes, 1)
        size = images.shape[2:]
        strength = 1.0 if self.training else self.strength
        grid = affine_grid(move * strength, *size)
        grid = grid + _smooth(bend * strength, FIELD_SIDE, size).permute(0, 2, 3, 1)
        moved = resample(images, grid, sharp=not self.training)
        gamma, gain = tone[:, :1, None, None], tone[:, 1:] + tint
        level = (moved + 1) / 2
        level = level / (level + (1 - level) * gamma.exp())
        return clip(
            level * (gain[..., None, None] + _smooth(light, LIGHT_SIDE, size)).exp() * 2 - 1
        )

    def flip(self, rows: Tensor, chosen: Tensor) -> Tensor:
        for i in range(self.n_flips):
            flipped = rows.flip(3 - i) if i < 2 else rows.transpose(2, 3)
            rows = flipped.where(chosen[:, i, None, None, None], rows)
        return rows

    def pass_through(self, rows: Tensor, noise: Noise) -> Tensor:
        return shift_within_pixel(rows, noise)


def _smooth(knots: Tensor, side: int, size: Sequence[int]) -> Tensor:
    coarse = knots.reshape(len(knots), -1, side, side)
    return F.interpolate(coarse, size, mode="bilinear", align_corners=True)


class TableVariator(Variator):
    """Adds learned noise, and an MLP's correction, to a row."""

    def __init__(self, layout: TableLayout, hidden: Sequence[int], noise: Noise) -> None:
        super().__init__()
        (width,) = layout.shape
        self.network = MLP([2 * width, *hidden, width], noise, NEAR_ZERO)
        self.spread = nn.Parameter(torch.full((width,), 0.3, dtype=torch.float32))
        self.harden = HardCategories(layout)

    def forward(self, rows: Tensor, noise: Noise) -> Tensor:
        z = noise.normal(*rows.shape)
        return self.harden(rows + self.spread * z + self.network(torch.cat([rows, z], 1)))
