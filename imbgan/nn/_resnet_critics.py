"""Critics for the full-size GAN: a residual one, and small heads on a frozen network."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..data import ImageLayout
from ._pretrained import Pretrained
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


class MapHead(nn.Module):
    def __init__(self, maps: Tensor, n_out: int, width: int, gain: float = 8.0) -> None:
        super().__init__()
        n_halvings = max(1, round(math.log2(maps.shape[2] / 4)))
        halvings = (SpectralConv(width, width, 4) for _ in range(n_halvings))
        self.layers = nn.ModuleList([SpectralConv(maps.shape[1], width, 1), *halvings])
        self.head, self.gain = SpectralLinear(width, n_out), gain

    def forward(self, maps: Tensor) -> Tensor:
        for layer in self.layers:
            maps = F.leaky_relu(layer(maps), 0.2)
        return self.head(maps.mean((2, 3)) * self.gain).float()


class WithFrozenCritic(nn.Module):
    """Gives (images, outputs, heads). A loss takes the mean over the heads."""

    def __init__(self, critic: ResNetCritic, frozen: Pretrained, n_out: int, width: int) -> None:
        super().__init__()
        self.critic, self.frozen = critic, frozen
        probe = frozen.maps(torch.zeros(1, 3, 8, 8, dtype=torch.float32))
        self.heads = nn.ModuleList(MapHead(maps, n_out, width) for maps in probe)
        for layer in frozen.modules():  # keeps its statistics out of checkpoints, like its weights
            for name, buffer in list(layer.named_buffers(recurse=False)):
                layer.register_buffer(name, buffer, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        pairs = zip(self.heads, self.frozen.maps(images), strict=True)
        return torch.stack([self.critic(images), *(head(maps) for head, maps in pairs)], 2)
