"""The residual critic of the full-size GAN."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..encoding import ImageLayout
from ._resnet_generator import count_doublings
from ._spectral import SpectralConv, SpectralLinear


class CriticBlock(nn.Module):
    def __init__(self, n_in: int, n_out: int, halves: bool, is_first: bool = False) -> None:
        super().__init__()
        self.halves, self.is_first = halves, is_first
        self.first = SpectralConv(n_in, n_out, 3)
        self.second = SpectralConv(n_out, n_out, 4 if halves else 3)
        self.skip = nn.Identity() if n_in == n_out else SpectralConv(n_in, n_out, 1)

    def forward(self, maps: Tensor) -> Tensor:
        change = self.second(self.first(maps if self.is_first else maps.relu()).relu())
        return change + self.skip(F.avg_pool2d(maps, 2, ceil_mode=True) if self.halves else maps)


class ResNetCritic(nn.Module):
    def __init__(self, layout: ImageLayout, n_out: int, width: int) -> None:
        super().__init__()
        n_halvings = count_doublings(layout)
        widths = [*[math.ceil(width / 2)] * n_halvings, width, 2 * width][-n_halvings:]
        pairs = enumerate(itertools.pairwise([layout.channels, *widths]))
        self.blocks = nn.Sequential(
            *(CriticBlock(*pair, halves=True, is_first=not place) for place, pair in pairs),
            CriticBlock(2 * width, 2 * width, halves=False),
        )
        self.head = SpectralLinear(2 * width, n_out)

    def forward(self, images: Tensor) -> Tensor:
        maps = self.blocks(images.contiguous(memory_format=torch.channels_last))
        return self.head(maps.relu().sum((2, 3))).float()
