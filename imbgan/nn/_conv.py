"""Small convolutional networks for images of any size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from .._constraints import (
    AUTO,
    BOOLEAN,
    CHANNEL_AXIS,
    COUNT,
    IMAGE_SHAPE,
    NONE,
    NOT_NEGATIVE,
    param,
)
from ..encoding import ImageLayout, SignalLayout
from ._backbone import Backbone, Recipe
from ._layers import Down, Linear, Up, label_vector
from ._part import Part
from ._random import RandomSource
from ._warps import FLIP_NAMES


class Pyramid(Part):
    """The strides, channels and sizes of three levels of feature maps."""

    layout: ImageLayout
    width: int
    working_side: int = 16  # the first layer strides down to this, so only it grows with the image
    slope: float = 0.2

    def __post_init__(self) -> None:
        first = math.ceil(max(self.layout.shape[1:]) / self.working_side)
        self.is_flat = isinstance(self.layout, SignalLayout)
        self.strides = (first, 2, 2)
        self.channels = (self.layout.channels, self.width, 2 * self.width, 4 * self.width)
        self.sizes = [(self.layout.height, self.layout.width)]
        for stride in self.strides:
            height, breadth = self.sizes[-1]
            self.sizes.append((math.ceil(height / stride), math.ceil(breadth / stride)))
        self.n_coarsest = self.channels[-1] * math.prod(self.sizes[-1])

    def activate(self, maps: Tensor) -> Tensor:
        return F.leaky_relu(maps, self.slope, inplace=True)


class ConvEncoder(Part):
    pyramid: Pyramid
    n_out: int
    n_images: int = 1

    def __post_init__(self) -> None:
        first, *channels = self.pyramid.channels
        levels = zip(
            [self.n_images * first, *channels], channels, self.pyramid.strides, strict=False
        )
        self.layers = [Down(*level, is_flat=self.pyramid.is_flat) for level in levels]
        self.head = Linear(self.pyramid.n_coarsest, self.n_out)

    def features(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        maps = [images.contiguous(memory_format=torch.channels_last)]
        for layer in self.layers:
            maps.append(self.pyramid.activate(layer(maps[-1])))
        return self.head(maps[-1].permute(0, 2, 3, 1).flatten(1)), maps[1:]

    def forward(self, images: Tensor) -> Tensor:
        return self.features(images)[0]


class ConvDecoder(Part):
    pyramid: Pyramid
    n_in: int
    last_gain: float = 1.0

    def __post_init__(self) -> None:
        channels = self.pyramid.channels
        self.stem = Linear(self.n_in, self.pyramid.n_coarsest)
        self.layers = [
            Up(
                channels[i + 1],
                channels[i],
                stride,
                1.0 if i else self.last_gain,
                self.pyramid.is_flat,
            )
            for i, stride in enumerate(self.pyramid.strides)
        ]

    def forward(self, latents: Tensor, skips: Sequence[Tensor] = ()) -> Tensor:
        sizes = self.pyramid.sizes
        maps = self.stem(latents).view(len(latents), *sizes[-1], -1).permute(0, 3, 1, 2)
        for i in reversed(range(len(self.layers))):
            maps = self.pyramid.activate(maps + skips[i] if skips else maps.clone())
            maps = self.layers[i](maps)[:, :, : sizes[i][0], : sizes[i][1]]
        return maps


class ImageGenerator(Part):
    """A small DCGAN generator, from noise and a label to an image."""

    decoder: ConvDecoder
    n_classes: int
    label_size: float = 0.5  # of the noise's length, since a single 1 would be lost in it

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        n_latents = self.decoder.n_in - self.n_classes
        condition = label_vector(labels, self.n_classes) * math.sqrt(n_latents) * self.label_size
        return self.decoder(torch.cat([random.normal(len(labels), n_latents), condition], 1)).tanh()


@dataclass(kw_only=True, eq=False, repr=False)
class ConvBackbone(Backbone):
    """Networks for images and signals.

    Parameters
    ----------
    width : int, default=16
        Channels of the first convolution; the next two have twice and four times as many. The
        anchored GAN's critics have half as many.
    image_shape : tuple of int, default=None
        For flattened images: ``(H, W)``, ``(C, H, W)`` or ``(H, W, C)``.
    channel_axis : {"auto", 1, -1, None}, default="auto"
        Where the channels are in ``X``. For ``X`` of three dimensions, 1 or -1 means signals, and
        ``None`` grey images. ``"auto"`` goes by the shape and the values, and raises if in doubt.
    gaussian_start : bool, default=True
        Shape the generator's noise by each class's mean and covariance, and learn a correction.
        ``False`` gives the papers' plain generator, which needs many more steps. The methods page
        says what it turns off in DAGAN and HexaGAN.
    augmentation : float, default=1.0
        Strength of the random affine moves of every image that a discriminator sees. At 1 they
        reach 14 degrees, 15% in scale and 7% of a side. The anchored GAN, DAGAN and
        HexaGAN do not use them.
    output_moves : float, default=1.0
        Scales the moves of generated images: random ones, on average a little larger than those
        above, or the anchored GAN's learned ones.
    learn_mirroring : bool, default=True
        Spend 200 steps on finding which reflections leave the images as plausible as they were,
        and apply those to generated images. HexaGAN, and fits of fewer steps, skip this. The
        anchored GAN needs only 100.
    mirror : list of str, default=None
        Declare the safe ones, in place of learning them: any of ``"left-right"``, ``"up-down"``,
        ``"diagonal"``, ``"half turn"`` and ``"quarter turn"``. The class check still drops one for
        a class that it harms. HexaGAN does not use them.
    gradient_penalty : float or "auto", default="auto"
        Weight of a zero-centred penalty on the discriminator's gradient at real images, on top of
        any that the paper has. ``"auto"`` is 0.
    """

    width: int = param(16, COUNT)
    image_shape: tuple[int, ...] | None = param(None, IMAGE_SHAPE)
    channel_axis: int | str | None = param("auto", CHANNEL_AXIS)
    gaussian_start: bool = param(True, BOOLEAN)
    augmentation: float = param(1.0, NOT_NEGATIVE)
    output_moves: float = param(1.0, NOT_NEGATIVE)
    learn_mirroring: bool = param(True, BOOLEAN)
    mirror: Sequence[str] | None = param(None, NONE | FLIP_NAMES)
    gradient_penalty: float | str = param("auto", AUTO | NOT_NEGATIVE)

    def recipe(self, layout: Any) -> Recipe:
        return Recipe(
            from_data=bool(self.gaussian_start),
            penalty=None if isinstance(self.gradient_penalty, str) else self.gradient_penalty,
            mlp_sizes=(max(self.width, 64),),  # a convolution's few channels would be too narrow
            critic_moves=self.augmentation,
            output_moves=self.output_moves,
            n_flips=layout.n_flips if self.learn_mirroring and self.mirror is None else 0,
            flips=tuple(self.mirror or ()),
        )

    def encoder(self, layout: Any, n_out: int, n_rows: int = 1) -> ConvEncoder:
        return ConvEncoder(Pyramid(layout, self.width), n_out, n_rows)

    def decoder(self, layout: Any, n_in: int, last_gain: float = 1.0) -> ConvDecoder:
        return ConvDecoder(Pyramid(layout, self.width), n_in, last_gain)

    def generator(self, layout: Any, n_classes: int, n_latents: int = 128) -> ImageGenerator:
        return ImageGenerator(self.decoder(layout, n_latents + n_classes), n_classes)
