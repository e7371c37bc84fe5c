"""The small CNN inside CNNClassifier."""

import math

import torch
from torch import Tensor, nn

from ..data import ImageLayout, SignalLayout
from ..nn import Down, Linear, RandomSource, initialize

RELU_GAIN = math.sqrt(2)
LARGEST_SIDE = 32
SMALLEST_SIDE = 4


class Dropout(nn.Module):
    """Dropout that draws from a private generator."""

    def __init__(self, rate: float, random: RandomSource) -> None:
        super().__init__()
        self.rate, self.random = rate, random

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        kept = self.random.uniform(*x.shape) >= self.rate
        return x * kept.to(x.device) / (1 - self.rate)


class SmallCNN(nn.Module):
    """Convolution and pooling blocks until the maps are small, then one hidden layer."""

    def __init__(
        self, layout: ImageLayout, n_classes: int, width: int, dropout: float, random: RandomSource
    ) -> None:
        super().__init__()
        is_flat = isinstance(layout, SignalLayout)
        stride = math.ceil(max(layout.height, layout.width) / LARGEST_SIDE)
        sides = [math.ceil(side / stride) for side in (layout.height, layout.width)]
        layers: list[nn.Module] = [Down(layout.channels, width, stride, RELU_GAIN, is_flat)]
        channels = width
        while max(sides) > 2 * SMALLEST_SIDE:
            layers += [nn.MaxPool2d(2, ceil_mode=True), nn.ReLU(inplace=True)]
            layers.append(Down(channels, 2 * width, 1, RELU_GAIN, is_flat))
            sides, channels = [math.ceil(side / 2) for side in sides], 2 * width
        n_features = channels * math.prod(math.ceil(side / 2) for side in sides)
        self.features = nn.Sequential(
            *layers,
            nn.MaxPool2d(2, ceil_mode=True),
            nn.ReLU(inplace=True),
            nn.Flatten(),
            Linear(n_features, 8 * width, RELU_GAIN),
            nn.ReLU(inplace=True),
        )
        self.dropout = Dropout(dropout, random)
        self.head = Linear(8 * width, n_classes, gain=0.5)
        initialize(self, random)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor) -> Tensor:
        images = images.contiguous(memory_format=torch.channels_last)
        return self.head(self.dropout(self.features(images)))
