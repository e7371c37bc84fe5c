"""The backbone of the full-size image GAN."""

import dataclasses
from dataclasses import dataclass
from typing import Any

from torch import nn

from .._constraints import COUNT, param
from ..encoding import Layout, SignalLayout
from ._backbone import Recipe
from ._conv import ConvBackbone
from ._resnet_critic import ResNetCritic
from ._resnet_generator import ResNetGenerator

SMALLEST_AUTO_SIDE, LARGEST_SIDE = 24, 128
FULL_SIZE_STEPS = 8000


@dataclass(kw_only=True, eq=False, repr=False)
class ResNetBackbone(ConvBackbone):
    """Residual networks that draw images from noise, for MFC-GAN, AC-GAN, FSC-GAN and DCGAN.

    It is meant for a GPU: by default it trains for 8,000 steps, which take hours on a CPU.
    Images may have up to 128 pixels a side. AC-GAN and FSC-GAN tend to collapse with it.

    Parameters
    ----------
    width : int, default=128
        The widest layers have twice this many channels, and the narrowest half as many.
    augmentation : float, default=1.0
        Strength of the moves, colour changes and cutouts of every image that a critic sees.
    image_shape, channel_axis, output_moves, learn_mirroring, mirror, gradient_penalty
        As for :class:`ConvBackbone`.
    """

    width: int = param(128, COUNT)
    gaussian_start: bool = dataclasses.field(default=False, init=False)

    @staticmethod
    def suits(layout: Layout) -> bool:
        """Tell whether rows are images that it takes, and large enough to gain by it."""
        sides = layout.shape[1:]
        return bool(sides) and all(SMALLEST_AUTO_SIDE <= side <= LARGEST_SIDE for side in sides)

    def recipe(self, layout: Any) -> Recipe:
        return dataclasses.replace(super().recipe(layout), is_full_size=True)

    def encoder(self, layout: Any, n_out: int, n_rows: int = 1) -> nn.Module:  # type: ignore[override]
        return ResNetCritic(layout, n_out, self.width)

    def generator(self, layout: Any, n_classes: int) -> ResNetGenerator:  # type: ignore[override]
        if isinstance(layout, SignalLayout):
            raise ValueError("ResNetBackbone is for images, but X holds signals. Use ConvBackbone.")
        if max(layout.shape[1:]) > LARGEST_SIDE:
            raise ValueError(
                f"ResNetBackbone takes images of up to {LARGEST_SIDE} pixels a side, but these are "
                f"{layout.height} by {layout.width}. Use AnchoredGANSampler, which takes any size."
            )
        return ResNetGenerator(layout, n_classes, self.width)
