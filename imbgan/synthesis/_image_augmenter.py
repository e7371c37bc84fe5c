"""The augmenters for images and signals."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..nn import (
    KNOB_OF_MOVE,
    MOVE_KNOBS,
    SMALL_MOVE,
    RandomSource,
    affine_grid,
    clip,
    resample,
    shift_within_pixel,
    smooth_field,
)
from ._anchors import Augmenter


class ImageAugmenter(Augmenter):
    """Moves, bends and re-lights an image at random, and learns how far each change may go.

    The changes do not depend on the image. A network that chooses them pulls images towards the
    class's typical one, which loses the variety that a classifier needs.
    """

    channels: int
    strength: float = 1.0  # scales the moves and bends of samples
    # The most that each kind of change can reach. Bends are in half-sides; tones are logarithms.
    max_move: tuple[float, ...] = tuple(2.5 * limit for limit in SMALL_MOVE)
    max_bend: float = 0.15
    max_tone: float = 1.0
    max_tint: float = 0.4
    bend_side: int = 6
    light_side: int = 4
    speed: float = 50  # lets Adam cross a spread's whole range within a hundred steps
    discrete: tuple[int, ...] = ()  # channels that move with the others, but keep their values
    knobs = (*MOVE_KNOBS, "bend", "focus", "colour", "brightness")
    takes_any_size = True

    def __post_init__(self) -> None:
        super().__post_init__()
        groups = [
            list(self.max_move),
            [self.max_bend] * 2 * self.bend_side**2,
            [self.max_tone] * 5,
            [self.max_tint] * self.channels,
            [self.max_tint] * self.light_side**2,
        ]
        self.sizes = [len(group) for group in groups]
        limits = torch.tensor([limit for group in groups for limit in group], dtype=torch.float32)
        self.limits = nn.Buffer(limits, persistent=False)
        smooth = [channel for channel in range(self.channels) if channel not in self.discrete]
        self.smooth = nn.Buffer(torch.tensor(smooth, dtype=torch.long), persistent=False)
        self.spreads = nn.Parameter(torch.full_like(limits, -0.5 / self.speed))
        bend, focus, colour, brightness = range(len(MOVE_KNOBS), len(self.knobs))
        tones = [focus, colour, brightness, brightness, brightness]
        self.knob_of_change = [*KNOB_OF_MOVE, *[bend] * self.sizes[1], *tones]
        self.knob_of_change += [colour] * self.sizes[3] + [brightness] * self.sizes[4]

    def forward(self, images: Tensor, random: RandomSource, kept: Tensor | None = None) -> Tensor:
        # A triangular draw favours small changes, and is bounded.
        draws = random.signed(2, len(images), len(self.limits)).mean(0)
        changes = draws * self.limits * (self.speed * self.spreads).sigmoid()
        strength, size = 1.0, images.shape[2:]
        if kept is not None:
            changes, strength = changes * kept[:, self.knob_of_change], self.strength
        move, bend, tones, tint, light = changes.split(self.sizes, 1)
        grid = affine_grid(move * strength, *size)
        grid = grid + smooth_field(bend * strength, self.bend_side, size).permute(0, 2, 3, 1)
        moved = resample(images, grid, sharp=kept is not None)
        tint, light = tint[..., None, None], smooth_field(light, self.light_side, size)
        if not self.discrete:
            return self.retouch(moved, tones, tint, light)
        smooth, tint = (part.index_select(1, self.smooth) for part in (moved, tint))
        retouched = self.retouch(smooth, tones, tint, light) if len(self.smooth) else smooth
        return clip(moved).index_copy(1, self.smooth, retouched)

    def retouch(self, images: Tensor, tones: Tensor, tint: Tensor, light: Tensor) -> Tensor:
        focus, saturation, contrast, gamma, gain = tones[..., None, None, None].unbind(1)
        level = (images + 1) / 2
        level = level.lerp(F.avg_pool2d(level, 3, 1, 1, count_include_pad=False), focus)
        level = level.lerp(level.mean(1, keepdim=True), saturation)
        level = level.lerp(level.mean((1, 2, 3), keepdim=True), contrast / 2).clamp(0, 1)
        # A gamma-like curve whose slope stays finite at black.
        level = level / (level + (1 - level) * gamma.exp())
        return clip(level * (gain + (tint + light)).exp() * 2 - 1)

    def sample(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        return self(rows, random, self.kept_for(labels))

    def pass_through(self, rows: Tensor, random: RandomSource) -> Tensor:
        return shift_within_pixel(rows, random)


class SignalAugmenter(ImageAugmenter):
    """Shifts, stretches and warps time, and scales each channel about its own mean."""

    def retouch(self, images: Tensor, tones: Tensor, tint: Tensor, light: Tensor) -> Tensor:
        focus, _, size, _, offset = tones[..., None, None, None].unbind(1)
        smooth = F.avg_pool2d(images, (1, 3), 1, (0, 1), count_include_pad=False)
        mean, spread = (
            images.mean(3, keepdim=True),
            images.detach().std(3, correction=0, keepdim=True),
        )
        swing = (images.lerp(smooth, focus) - mean) * (size / 2 + tint + light).exp()
        return clip(mean + swing + offset * spread / 2)
