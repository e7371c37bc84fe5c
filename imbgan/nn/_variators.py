"""Networks that turn a real row and noise into a variant of that row.

They see no label, so what the common classes teach them carries over to the rare ones.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..data import SPIKE_SHARE, ImageLayout, TableLayout
from ._image_networks import clip
from ._layers import MLP, NEAR_ZERO
from ._noise import Noise
from ._table_networks import HardCategories
from ._warps import SMALL_MOVE, affine_grid, resample, shift_within_pixel

BEND_SIDE = 6
LIGHT_SIDE = 4
# The most that each kind of change can reach. Bends are in half-sides; tones are logarithms.
MAX_MOVE = 2.5  # times SMALL_MOVE
MAX_BEND = 0.15
MAX_TONE = 1.0
MAX_TINT = 0.4
# Lets Adam cross a spread's whole range within a few hundred steps.
SPREAD_SPEED = 20


class Variator(nn.Module):
    """``variator(rows, noise)`` returns one variant of each row."""

    def start_from(self, anchors: Tensor) -> None:
        """Take what is needed from the stored rows, before training."""

    def pass_through(self, rows: Tensor, noise: Noise) -> Tensor:
        """Give real rows any side effect of ``forward``, so that critics cannot go by it."""
        return rows


class ImageVariator(Variator):
    """Moves, bends and re-lights an image at random, and learns how far each change may go.

    The changes do not depend on the image. A network that chooses them pulls images towards the
    class's typical one, which loses the variety that a classifier needs.
    """

    limits: Tensor

    def __init__(self, layout: ImageLayout, strength: float) -> None:
        super().__init__()
        self.strength = strength
        groups = [
            [limit * MAX_MOVE for limit in SMALL_MOVE],
            [MAX_BEND] * 2 * BEND_SIDE**2,
            [MAX_TONE] * 5,
            [MAX_TINT] * layout.channels,
            [MAX_TINT] * LIGHT_SIDE**2,
        ]
        self.sizes = [len(group) for group in groups]
        limits = torch.tensor([limit for group in groups for limit in group], dtype=torch.float32)
        self.register_buffer("limits", limits, persistent=False)
        self.spreads = nn.Parameter(torch.full_like(limits, -0.5 / SPREAD_SPEED))

    def forward(self, images: Tensor, noise: Noise) -> Tensor:
        # A triangular draw favours small changes, and is bounded.
        draws = noise.signed(2, len(images), len(self.limits)).mean(0)
        changes = draws * self.limits * (SPREAD_SPEED * self.spreads).sigmoid()
        move, bend, tones, tint, light = changes.split(self.sizes, 1)
        size, strength = images.shape[2:], 1.0 if self.training else self.strength
        grid = affine_grid(move * strength, *size)
        grid = grid + _smooth(bend * strength, BEND_SIDE, size).permute(0, 2, 3, 1)
        moved = resample(images, grid, sharp=not self.training)
        return _retouch(moved, tones, tint[..., None, None] + _smooth(light, LIGHT_SIDE, size))

    def pass_through(self, rows: Tensor, noise: Noise) -> Tensor:
        return shift_within_pixel(rows, noise)


def _retouch(images: Tensor, tones: Tensor, light: Tensor) -> Tensor:
    focus, saturation, contrast, gamma, gain = tones[..., None, None, None].unbind(1)
    level = (images + 1) / 2
    level = level.lerp(F.avg_pool2d(level, 3, 1, 1, count_include_pad=False), focus)
    level = level.lerp(level.mean(1, keepdim=True), saturation)
    level = level.lerp(level.mean((1, 2, 3), keepdim=True), contrast / 2).clamp(0, 1)
    # A gamma-like curve whose slope stays finite at black.
    level = level / (level + (1 - level) * gamma.exp())
    return clip(level * (gain + light).exp() * 2 - 1)


def _smooth(knots: Tensor, side: int, size: Sequence[int]) -> Tensor:
    coarse = knots.reshape(len(knots), -1, side, side)
    return F.interpolate(coarse, size, mode="bilinear", align_corners=True)


class TableVariator(Variator):
    """Adds learned noise, and an MLP's correction, to a row.

    A cell at its column's spike, such as an amount of zero, stays there.
    """

    spikes: Tensor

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
        return self.harden(rows + change * (rows != self.spikes))
