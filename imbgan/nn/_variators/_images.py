"""Variators for images."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...data import ImageLayout
from .._image_networks import CODE_SIZE, Decoder, Encoder, Pyramid, clip, move_output
from .._layers import Linear
from .._noise import Noise
from .._warps import SMALL_MOVE, affine_grid, draw_move, resample, shift_within_pixel
from ._base import Variator

BEND_SIDE = 6
LIGHT_SIDE = 4
# The most that each kind of change can reach. Bends are in half-sides; tones are logarithms.
MAX_MOVE = 2.5  # times SMALL_MOVE
MAX_BEND = 0.15
MAX_TONE = 1.0
MAX_TINT = 0.4
MAX_REDRAWN_BEND = 0.1
MAX_RETOUCH = 0.2  # of the contrast around a pixel
# Lets Adam cross a spread's whole range within a few hundred steps.
SPREAD_SPEED = 20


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


class ImageRedrawer(Variator):
    """A U-Net from an image and noise to another image."""

    def __init__(self, layout: ImageLayout, width: int, strength: float, noise: Noise) -> None:
        super().__init__()
        self.strength, pyramid = strength, Pyramid(layout, width)
        self.encoder = Encoder(pyramid, CODE_SIZE, noise)
        self.decoder = Decoder(pyramid, 2 * CODE_SIZE, noise)

    def forward(self, images: Tensor, noise: Noise) -> Tensor:
        code, maps = self.encoder.features(images)
        drawn = self.decoder(torch.cat([code, noise.normal(*code.shape)], 1), maps).tanh()
        return drawn if self.training else move_output(drawn, self.strength, noise)


class BoundedImageRedrawer(ImageRedrawer):
    """A U-Net that only bends an image and retouches its edges, each with a mean of zero.

    On a short budget a free U-Net wipes out its input before the critic has learned what a pair
    is, and a bounded one with any bias pulls every image the same way.
    """

    def __init__(self, layout: ImageLayout, width: int, strength: float, noise: Noise) -> None:
        super().__init__(layout, width, strength, noise)
        self.bender = Linear(CODE_SIZE, 2 * BEND_SIDE**2, noise, gain=0.5)

    def forward(self, images: Tensor, noise: Noise) -> Tensor:
        code, maps = self.encoder.features(images)
        z = noise.normal(*code.shape)
        drawn = self.decoder(torch.cat([code, z], 1), maps).tanh() * noise.signed(len(z), 1, 1, 1)
        edges = F.max_pool2d(images, 3, 1, 1) + F.max_pool2d(-images, 3, 1, 1)
        knots = self.bender(z * code.sigmoid()).tanh() * noise.signed(len(z), 1).sign()
        # Bending and moving in one pass keeps thin lines whole.
        size, strength = images.shape[2:], 0 if self.training else self.strength
        grid = affine_grid(draw_move(len(z), strength, noise), *size)
        grid = grid + _smooth(MAX_REDRAWN_BEND * knots, BEND_SIDE, size).permute(0, 2, 3, 1)
        return clip(resample(images + MAX_RETOUCH * edges * drawn, grid, not self.training))

    def pass_through(self, rows: Tensor, noise: Noise) -> Tensor:
        return shift_within_pixel(rows, noise)
