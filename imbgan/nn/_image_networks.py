"""Convolutional generators and discriminators for images of any size."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from ..data import ImageLayout
from ._gaussians import ClassGaussians
from ._layers import NEAR_ZERO, Down, Linear, Up, activate, label_vector, straight_through
from ._noise import Noise
from ._warps import random_move

CODE_SIZE = 128
MAX_RANK = 64
# The first layer strides down to this side, so large images cost little more than small ones.
WORKING_SIDE = 16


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
        condition = _loud_label(labels, self.n_classes)
        return self.decoder(torch.cat([noise.normal(len(labels), CODE_SIZE), condition], 1)).tanh()


class ResidualImageGenerator(nn.Module):
    """Noise shaped by the class's Gaussian, and a U-Net that learns what to add to it."""

    def __init__(self, layout: ImageLayout, n_classes: int, width: int, noise: Noise) -> None:
        super().__init__()
        self.n_classes, self.shape = n_classes, layout.shape
        pyramid = Pyramid(layout, width)
        self.start = ClassGaussians(MAX_RANK)
        self.encoder = Encoder(pyramid, CODE_SIZE, noise)
        self.decoder = Decoder(pyramid, CODE_SIZE + n_classes, noise, NEAR_ZERO)

    def start_from(self, groups: Iterable[Tensor], noise: Noise) -> None:
        self.start.fit(groups, noise)

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        start = self.start(labels, noise).view(-1, *self.shape)
        code, maps = self.encoder.features(start)
        code = torch.cat([activate(code), _loud_label(labels, self.n_classes)], 1)
        return clip(start + self.decoder(code, maps))


class MovedOutput(nn.Module):
    """Gives a trained generator's images small random moves, which it never sees in training."""

    def __init__(self, generator: ImageGenerator | ResidualImageGenerator, strength: float) -> None:
        super().__init__()
        self.generator, self.strength = generator, strength

    def start_from(self, groups: Iterable[Tensor], noise: Noise) -> None:
        self.generator.start_from(groups, noise)

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        images = self.generator(labels, noise)
        return images if self.training else random_move(images, self.strength, noise)


def _loud_label(labels: Tensor, n_classes: int) -> Tensor:
    # A single 1 would be lost among the code's many values.
    return label_vector(labels, n_classes) * math.sqrt(CODE_SIZE) / 2


def clip(images: Tensor) -> Tensor:
    """Clip to the pixel range; a pixel just outside keeps a gradient, so it can come back."""
    return straight_through(images.clamp(-1, 1), (images / 2).tanh() * 2)
