"""Build the network that CNNClassifier's settings name."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from ..encoding import ImageLayout, SignalLayout
from ..nn import Down, Dropout, Linear, Pretrained
from ._inputs import ImageInput
from ._pooled import PooledCNN

DROPOUT = 0.3
RELU_GAIN = math.sqrt(2)
LARGEST_SIDE = 32
SMALLEST_SIDE = 4


class SmallCNN(nn.Module):
    """Convolution and pooling blocks until the maps are small, then one hidden layer."""

    def __init__(self, layout: ImageLayout, n_classes: int, width: int, dropout: Dropout) -> None:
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
        self.dropout = dropout
        self.head = Linear(8 * width, n_classes, gain=0.5)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, images: Tensor) -> Tensor:
        images = images.contiguous(memory_format=torch.channels_last)
        return self.head(self.dropout(self.features(images)))


class Residual(nn.Sequential):
    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps)


class SmallResNet(nn.Module):
    """Four widths of batch-normalised convolutions, two of them with a residual block."""

    def __init__(self, layout: ImageLayout, n_classes: int, width: int, dropout: Dropout) -> None:
        super().__init__()
        is_flat, side = isinstance(layout, SignalLayout), max(layout.height, layout.width)

        def unit(n_in: int, n_out: int, stride: int = 1) -> nn.Module:
            norm = nn.BatchNorm2d(n_out, dtype=torch.float32)
            return nn.Sequential(Down(n_in, n_out, stride, RELU_GAIN, is_flat), norm, nn.ReLU(True))

        stride = math.ceil(side / LARGEST_SIDE)
        layers = [unit(layout.channels, width, stride)]
        for level in range(1, 4):
            channels = width * 2**level
            layers.append(unit(channels // 2, channels))
            # Batch norm needs more than one value, even from a last batch of one image.
            if math.ceil(side / stride) >= SMALLEST_SIDE * 2 ** (level - 1):
                layers.append(nn.MaxPool2d(2, ceil_mode=True))
            if level != 2:
                layers.append(Residual(unit(channels, channels)))
        self.features = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.dropout, self.head = dropout, Linear(8 * width, n_classes, gain=0.5)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    forward = SmallCNN.forward


class FeatureHead(nn.Module):
    """A linear layer on frozen features."""

    # A small input keeps the weights from memorising a rare class, which would undo any adjustment.
    length = 4.0

    def __init__(self, n_features: int, n_classes: int, dropout: Dropout) -> None:
        super().__init__()
        self.dropout, self.head = dropout, Linear(n_features, n_classes, gain=0.0)
        self.mean = nn.Buffer(torch.zeros(n_features, dtype=torch.float32))
        self.scale = nn.Buffer(torch.ones(n_features, dtype=torch.float32))

    def standardize(self, features: Tensor) -> None:
        spread = features.std(0, correction=0)
        self.mean.copy_(features.mean(0))
        self.scale.copy_(
            self.length / math.sqrt(len(spread)) / (spread + 0.1 * spread.mean() + 1e-9)
        )

    def forward(self, features: Tensor) -> Tensor:
        return self.head(self.dropout((features - self.mean) * self.scale))


class FineTuned(nn.Module):
    def __init__(self, trunk: Pretrained, n_classes: int, dropout: Dropout) -> None:
        super().__init__()
        n_features = trunk(torch.zeros(1, 3, 8, 8, dtype=torch.float32)).shape[1]
        self.trunk, self.dropout = trunk.requires_grad_(), dropout
        self.head = Linear(n_features, n_classes, gain=0.0)

    def forward(self, images: Tensor) -> Tensor:
        features = self.trunk(images)
        return self.head(self.dropout(nn.functional.layer_norm(features, features.shape[1:]) / 4))


ARCHITECTURES = {"pooled": PooledCNN, "small": SmallCNN, "resnet": SmallResNet}


def is_pooled(cnn: Any) -> bool:
    return cnn.module is None and cnn.pretrained is None and cnn.architecture == "pooled"


def build_network(cnn: Any, inputs: ImageInput, n_outputs: int) -> nn.Module:
    """Return the network that the settings name, with weights yet to be drawn."""
    usual = 0.0 if is_pooled(cnn) else DROPOUT
    dropout = Dropout(usual if cnn.dropout == "auto" else cnn.dropout, cnn.random_)
    if inputs.features is not None:
        return FeatureHead(len(inputs.features.get_feature_names_out()), n_outputs, dropout)
    if cnn.pretrained is not None:
        trunk = inputs.trunk or Pretrained(
            cnn.pretrained, cnn.pretrained_size, cnn.pretrained_revision
        )
        return FineTuned(trunk, n_outputs, dropout)
    return ARCHITECTURES[cnn.architecture](inputs.codec.layout, n_outputs, cnn.width, dropout)
