"""Differentiable geometric moves of images."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

from .._constraints import list_of, one_of
from ..encoding import Layout, SignalLayout, for_layout
from ._random import RandomSource

# Rotation, log scale in x and y, shear, and shift in x and y (in half-sides).
SMALL_MOVE = (0.25, 0.15, 0.15, 0.2, 0.14, 0.14)
SMALL_MOVE_IN_TIME = (0.0, 0.15, 0.0, 0.0, 0.14, 0.0)
MOVE_KNOBS, KNOB_OF_MOVE = ("turn", "move across", "move up and down"), [0, 1, 2, 0, 1, 2]

# Each as a choice among the first three, which together give the eight symmetries of a square.
FLIPS = {
    "left-right": (1, 0, 0),
    "up-down": (0, 1, 0),
    "diagonal": (0, 0, 1),
    "half turn": (1, 1, 0),
    "quarter turn": (1, 0, 1),
}
FLIP_NAMES = list_of(one_of(*FLIPS), f"a list of some of {list(FLIPS)}")


def small_move(layout: Layout) -> tuple[float, ...]:
    return for_layout({SignalLayout: SMALL_MOVE_IN_TIME, object: SMALL_MOVE}, layout)


def affine_grid(move: Tensor, height: int, width: int) -> Tensor:
    """Return where each pixel is read from. ``move`` has the six columns of ``SMALL_MOVE``."""
    angle, zoom_x, zoom_y, shear, shift_x, shift_y = move.unbind(1)
    cos, sin, scale_x, scale_y = angle.cos(), angle.sin(), zoom_x.exp(), zoom_y.exp()
    aspect = height / width
    along_x = torch.stack([scale_x * cos, scale_x * sin / aspect], 1)[:, None, None]
    along_y = torch.stack([(shear - scale_y * sin) * aspect, scale_y * cos], 1)[:, None, None]
    shift = torch.stack([shift_x, shift_y], 1)[:, None, None]
    xs, ys = (_centres(side, move.device) for side in (width, height))
    return xs[:, None] * along_x + (ys[:, None, None] * along_y + shift)


def resample(images: Tensor, grid: Tensor, sharp: bool = False) -> Tensor:
    """``sharp`` takes the nearest pixel, since a classifier would learn blur as a class's mark."""
    wide, mode = _repeatable(images), "nearest" if sharp else "bilinear"
    return F.grid_sample(wide, grid.to(wide.dtype), mode, "reflection", False).float()


def draw_move(
    n_images: int, strength: Tensor | float, limits: Sequence[float], random: RandomSource
) -> Tensor:
    draws = random.signed(len(limits), n_images)
    return (draws * _constant(tuple(limits), draws.device)[:, None] * strength).T


def random_move(
    images: Tensor, strength: Tensor | float, limits: Sequence[float], random: RandomSource
) -> Tensor:
    move = draw_move(len(images), strength, limits, random)
    return resample(images, affine_grid(move, *images.shape[2:]), sharp=True)


def smooth_field(knots: Tensor, side: int, size: Sequence[int]) -> Tensor:
    """Stretch a ``side`` by ``side`` grid of values, for each channel, over the image."""
    coarse = _repeatable(knots.reshape(len(knots), -1, side, side))
    return F.interpolate(coarse, size, mode="bilinear", align_corners=True).float()


def shift_within_pixel(images: Tensor, random: RandomSource) -> Tensor:
    """Blur images just as any bilinear move would."""
    height, width = images.shape[2:]
    shift = torch.stack([random.signed(len(images)) / side for side in (width, height)], 1)
    return resample(images, affine_grid(F.pad(shift, (4, 0)), height, width))


def _repeatable(values: Tensor) -> Tensor:
    """CUDA sums these gradients in any order. In float64, that hardly ever shows in float32."""
    return values.double() if values.is_cuda and values.requires_grad else values.float()


# These two are kept for good, since a CUDA graph goes on reading their memory. Training could
# not use one that was first made in inference mode.
@functools.cache
@torch.inference_mode(False)
def _constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device)


@functools.cache
@torch.inference_mode(False)
def _centres(side: int, device: torch.device) -> Tensor:
    return ((torch.arange(side, dtype=torch.float32) * 2 + 1) / side - 1).to(device)
