"""The backbone of the full-size image GAN."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, ClassVar

from torch import nn

from .._parameters import NONE, PRETRAINED, Rule
from ..data import Layout, SignalLayout
from ._conv import ConvBackbone
from ._pretrained import Pretrained, check_channels
from ._resnet_critics import ResNetCritic, WithFrozenCritic
from ._resnet_generator import ResNetGenerator

SMALLEST_AUTO_SIDE, LARGEST_SIDE = 24, 128
FULL_SIZE_STEPS = 8000


class ResNetBackbone(ConvBackbone):
    """Residual networks that draw images from noise, for MFC-GAN, AC-GAN, FSC-GAN and DCGAN.

    It is meant for a GPU: by default it trains for 8,000 steps, which take hours on a CPU.
    Images may have up to 128 pixels a side. AC-GAN and FSC-GAN tend to collapse with it.

    Parameters
    ----------
    width : int, default=128
        The widest layers have twice this many channels, and the narrowest half as many.
    pretrained : str or path, default=None
        A frozen network, as for :class:`PretrainedFeatures`, whose feature maps a second critic
        judges. It is not stored in files, and sampling does not need it. It is experimental, and
        can make a class collapse to one image.
    augmentation : float, default=1.0
        Strength of the moves, colour changes and cutouts of every image that a critic sees.
    image_shape, channel_axis, output_moves, learn_mirroring, gradient_penalty
        As for :class:`ConvBackbone`.
    """

    rules: ClassVar[Mapping[str, Rule]] = {
        **{name: rule for name, rule in ConvBackbone.rules.items() if name != "gaussian_start"},
        "pretrained": NONE | PRETRAINED,
    }

    def __init__(
        self,
        *,
        width: int = 128,
        pretrained: str | PathLike[str] | None = None,
        image_shape: tuple[int, ...] | None = None,
        channel_axis: int | str | None = "auto",
        augmentation: float = 1.0,
        output_moves: float = 1.0,
        learn_mirroring: bool = True,
        gradient_penalty: float | str = "auto",
    ) -> None:
        super().__init__(
            width=width,
            image_shape=image_shape,
            channel_axis=channel_axis,
            gaussian_start=False,
            augmentation=augmentation,
            output_moves=output_moves,
            learn_mirroring=learn_mirroring,
            gradient_penalty=gradient_penalty,
        )
        self.pretrained = pretrained

    @staticmethod
    def suits(layout: Layout) -> bool:
        """Tell whether rows are images that it takes, and large enough to gain by it."""
        sides = layout.shape[1:]
        return bool(sides) and all(SMALLEST_AUTO_SIDE <= side <= LARGEST_SIDE for side in sides)

    def encoder(self, layout: Any, n_out: int, n_rows: int = 1) -> nn.Module:  # type: ignore[override]
        critic = ResNetCritic(layout, n_out, self.width)
        if self.pretrained is None:
            return critic
        check_channels(layout.channels)
        if not hasattr(self, "_frozen"):  # each fit has its own clone, whose critics share this
            self._frozen = Pretrained(self.pretrained, max(64, *layout.shape[1:]))
        return WithFrozenCritic(critic, self._frozen, n_out, self.width)

    def generator(self, layout: Any, n_classes: int) -> ResNetGenerator:  # type: ignore[override]
        if isinstance(layout, SignalLayout):
            raise ValueError("ResNetBackbone is for images, but X holds signals. Use ConvBackbone.")
        if max(layout.shape[1:]) > LARGEST_SIDE:
            raise ValueError(
                f"ResNetBackbone takes images of up to {LARGEST_SIDE} pixels a side, but these are "
                f"{layout.height} by {layout.width}. Use AnchoredGANSampler, which takes any size."
            )
        return ResNetGenerator(layout, n_classes, self.width)
