"""Convolutional generators and discriminators for images of any size."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..data import ImageLayout
from ._gaussians import ClassGaussians
from ._layers import NEAR_ZERO, Down, Linear, Up, activate, label_vector, straight_through
from ._noise import Noise
from ._warps import random_move

CODE_SIZE = 128
MAX_RANK = 64
# The first layer strides down to this side, so only the outer layers grow with the image.
WORKING_SIDE = 16
MAX_STRENGTH = 2.4
OUTPUT_SPREAD = 1.2
PARTLY_CORRECTED = 0.7  # the share of images that get less than the whole correction


class Pyramid:
    """The strides, channels and sizes of three levels of feature maps."""

    def __init__(self, layout: ImageLayout, width: int) -> None:
        first = math.ceil(max(layout.height, layout.width) / WORKING_SIDE)
        self.strides = (first, 2, 2)
        self.channels = (layout.channels, width, 2 * width, 4 * width)
        self.sizes = [(layout.height, layout.width)]
        for stride in self.strides:
            height, breadth = self.sizes[-1]
            self.sizes.append((math.ceil(height / stride), math.ceil(breadth / stride)))
        self.n_coarsest = self.channels[-1] * math.prod(self.sizes[-1])


class Encoder(nn.Module):
    def __init__(self, pyramid: Pyramid, n_out: int, noise: Noise, n_images: int = 1) -> None:
        super().__init__()
        inputs = (n_images * pyramid.channels[0], *pyramid.channels[1:-1])
        levels = zip(inputs, pyramid.channels[1:], pyramid.strides, strict=True)
        self.layers = nn.ModuleList(Down(*level, noise) for level in levels)
        self.head = Linear(pyramid.n_coarsest, n_out, noise)

    def features(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        maps = [images.contiguous(memory_format=torch.channels_last)]
        for layer in self.layers:
            maps.append(activate(layer(maps[-1])))
        return self.head(maps[-1].permute(0, 2, 3, 1).flatten(1)), maps[1:]

    def forward(self, images: Tensor) -> Tensor:
        return self.features(images)[0]


class Decoder(nn.Module):
    def __init__(self, pyramid: Pyramid, n_in: int, noise: Noise, last_gain: float = 1.0) -> None:
        super().__init__()
        self.sizes = pyramid.sizes
        self.stem = Linear(n_in, pyramid.n_coarsest, noise)
        self.layers = nn.ModuleList(
            Up(pyramid.channels[i + 1], pyramid.channels[i], stride, noise, 1.0 if i else last_gain)
            for i, stride in enumerate(pyramid.strides)
        )

    def forward(self, code: Tensor, skips: Sequence[Tensor] = ()) -> Tensor:
        maps = self.stem(code).view(len(code), *self.sizes[-1], -1).permute(0, 3, 1, 2)
        for i in reversed(range(len(self.layers))):
            maps = activate(maps + skips[i] if skips else maps.clone())
            maps = self.layers[i](maps)[:, :, : self.sizes[i][0], : self.sizes[i][1]]
        return maps


class ImageGenerator(nn.Module):
    """A small DCGAN generator, from noise and a label to an image."""

    def __init__(self, layout: ImageLayout, n_classes: int, width: int, noise: Noise) -> None:
        super().__init__()
        self.n_classes = n_classes
        self.decoder = Decoder(Pyramid(layout, width), CODE_SIZE + n_classes, noise)

    def start_from(self, groups: Iterable[Tensor], noise: Noise) -> None:
        """This generator learns everything in training."""

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        # A single 1 would be lost among the noise's many values.
        condition = label_vector(labels, self.n_classes) * math.sqrt(CODE_SIZE) / 2
        return self.decoder(torch.cat([noise.normal(len(labels), CODE_SIZE), condition], 1)).tanh()


class ResidualImageGenerator(nn.Module):
    """Noise shaped by the class's Gaussian, and a U-Net that learns what to add to it.

    The label acts through the Gaussian alone, so what the U-Net learns holds for every class.
    """

    def __init__(self, layout: ImageLayout, n_classes: int, width: int, noise: Noise) -> None:
        super().__init__()
        self.shape = layout.shape
        pyramid = Pyramid(layout, width)
        self.start = ClassGaussians(MAX_RANK)
        self.encoder = Encoder(pyramid, CODE_SIZE, noise)
        self.decoder = Decoder(pyramid, CODE_SIZE, noise, NEAR_ZERO)

    def start_from(self, groups: Iterable[Tensor], noise: Noise) -> None:
        self.start.fit(groups, noise)

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        # A few rows understate their class's variety, so a trained generator draws more widely.
        start = self.start(labels, noise, 1.0 if self.training else OUTPUT_SPREAD)
        start = start.view(-1, *self.shape)
        code, maps = self.encoder.features(start)
        correction = self.decoder(activate(code), maps)
        if not self.training:
            # Varying its share leaves a classifier no single look to take for the class.
            correction = correction * (noise.uniform(len(start), 1, 1, 1) / PARTLY_CORRECTED).clamp(
                max=1
            )
        return clip(start + correction)


class MovedOutput(nn.Module):
    """Gives a trained generator's images small random moves, which it never sees in training."""

    def __init__(self, generator: Any, strength: float) -> None:
        super().__init__()
        self.generator, self.strength = generator, strength

    def start_from(self, groups: Iterable[Tensor], noise: Noise) -> None:
        self.generator.start_from(groups, noise)

    def match(self, groups: Iterable[Tensor], noise: Noise) -> None:
        """Pixels are left as the generator made them."""

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        images = self.generator(labels, noise)
        return images if self.training else move_output(images, self.strength, noise)


def move_output(images: Tensor, strength: float, noise: Noise) -> Tensor:
    # A spread of strengths serves both tightly aligned images and photographs.
    return random_move(images, noise.uniform(len(images)) * MAX_STRENGTH * strength, noise)


def clip(images: Tensor) -> Tensor:
    """Clip to the pixel range; a pixel just outside keeps a gradient, so it can come back."""
    return straight_through(images.clamp(-1, 1), (images / 2).tanh() * 2)


class Clip(nn.Module):
    def forward(self, images: Tensor) -> Tensor:
        return clip(images)
