"""A residual generator whose batch norms take their gain and bias from the noise and the label."""

import itertools
import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..encoding import ImageLayout
from ._layers import Down, Linear, Pointwise, label_vector
from ._part import Part, load_tensors
from ._random import RandomSource

GAIN = 3**-0.5


def count_doublings(layout: ImageLayout, smallest_side: int = 4) -> int:
    return max(1, math.ceil(math.log2(max(layout.height, layout.width) / smallest_side)))


class ConditionalNorm(nn.Module):
    def __init__(self, channels: int, n_conditions: int) -> None:
        super().__init__()
        self.norm = nn.BatchNorm2d(channels, affine=False, dtype=torch.float32)
        self.modulation = Linear(n_conditions, 2 * channels, gain=0.14)

    def forward(self, maps: Tensor, condition: Tensor) -> Tensor:
        gain, bias = self.modulation(condition)[..., None, None].chunk(2, 1)
        return torch.addcmul(bias, self.norm(maps), 1 + gain).relu()


class Doubling(nn.Module):
    def __init__(self, n_in: int, n_out: int, n_conditions: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(ConditionalNorm(n, n_conditions) for n in (n_in, n_out))
        self.first, self.second = Down(n_in, n_out, 1, GAIN), Down(n_out, n_out, 1, GAIN)
        self.skip = Pointwise(n_in, n_out, GAIN)

    def forward(self, maps: Tensor, condition: Tensor) -> Tensor:
        change = self.first(_double(self.norms[0](maps, condition)))
        return self.second(self.norms[1](change, condition)) + _double(self.skip(maps))


class ResNetGenerator(Part):
    layout: ImageLayout
    n_classes: int
    width: int
    n_latents: int = 128
    n_embedded: int = 64

    def __post_init__(self) -> None:
        n_blocks, narrow = count_doublings(self.layout), math.ceil(self.width / 2)
        channels = [2 * self.width, 2 * self.width, self.width, *[narrow] * n_blocks]
        self.stem_size = [max(2, math.ceil(side / 2**n_blocks)) for side in self.layout.shape[1:]]
        self.embedding = Linear(self.n_classes, self.n_embedded, gain=self.n_classes**0.5)
        self.stem = Linear(self.n_latents, channels[0] * math.prod(self.stem_size), GAIN)
        self.blocks = [
            Doubling(n_in, n_out, self.n_latents + self.n_embedded)
            for n_in, n_out in itertools.pairwise(channels[: n_blocks + 1])
        ]
        self.last_norm = nn.BatchNorm2d(channels[n_blocks], dtype=torch.float32)
        self.to_pixels = Down(channels[n_blocks], self.layout.channels, 1, GAIN)
        self.label_counts = nn.Buffer(torch.ones(self.n_classes, dtype=torch.float32))

    def refresh_statistics(self, random: RandomSource, n_batches: int = 16, size: int = 64) -> None:
        """Fit the batch norms to the averaged weights, over the mix of classes seen in training."""
        load_tensors(self, {name: buffer.clone() for name, buffer in self.named_buffers()})
        for layer in self.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.reset_running_stats()
                layer.train().momentum = None
        for _ in range(n_batches):
            self(
                torch.multinomial(self.label_counts, size, True, generator=random.generator), random
            )
        self.eval()

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        noise, one_hot = (
            random.normal(len(labels), self.n_latents),
            label_vector(labels, self.n_classes),
        )
        if self.training:
            self.label_counts.add_(one_hot.sum(0))
        condition = torch.cat([noise, self.embedding(one_hot)], 1)
        maps = self.stem(noise).view(len(labels), *self.stem_size, -1).permute(0, 3, 1, 2)
        for block in self.blocks:
            maps = block(maps, condition)
        images = self.to_pixels(self.last_norm(maps).relu())
        for axis, side in enumerate(self.layout.shape[1:], start=2):
            images = images.narrow(axis, (images.shape[axis] - side) // 2, side)
        return images.float().tanh()


def _double(maps: Tensor) -> Tensor:
    with torch.autocast("cuda", enabled=False):  # it would widen the maps to float32
        return F.interpolate(maps, scale_factor=2.0)
