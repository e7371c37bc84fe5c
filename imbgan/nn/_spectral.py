"""Spectrally normalised layers. torch's own cannot be pickled, or copied after a pass."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ._layers import Seeded
from ._random import RandomSource


class Spectral(Seeded):
    """Divides its weight by the largest singular value, found by one power iteration a pass."""

    def __init__(self, n_out: int, *shape: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.empty(n_out, *shape, dtype=torch.float32))
        self.bias = nn.Parameter(torch.empty(n_out, dtype=torch.float32))
        self.left = nn.Buffer(torch.empty(n_out, dtype=torch.float32))
        self.gain, self.fan_in = 3**-0.5, math.prod(shape)

    def draw_weights(self, random: RandomSource) -> None:
        super().draw_weights(random)
        self.left.copy_(random.normal(len(self.left)))

    def normalised(self) -> Tensor:
        matrix = self.weight.movedim(1, -1).flatten(1)  # on CUDA, a view
        with torch.autocast("cuda", enabled=False):  # casts would cost more than these products
            product = matrix @ F.normalize(self.left @ matrix.detach(), dim=0)
        largest = product.norm()
        with torch.no_grad():
            torch.div(product, largest, out=self.left)
        return self.weight / largest


class SpectralLinear(Spectral):
    def __init__(self, n_in: int, n_out: int) -> None:
        super().__init__(n_out, n_in)

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(features, self.normalised(), self.bias)


class SpectralConv(Spectral):
    """A kernel of 4 halves each side, rounding up. Any other keeps the size."""

    def __init__(self, n_in: int, n_out: int, kernel: int) -> None:
        super().__init__(n_out, n_in, kernel, kernel)
        self.stride, self.padding = 1 + (kernel == 4), min(1, kernel // 2)

    def forward(self, maps: Tensor) -> Tensor:
        if any(odd := [side % self.stride for side in maps.shape[2:]]):
            maps = F.pad(maps, (0, odd[1], 0, odd[0]))
        return F.conv2d(maps, self.normalised(), self.bias, self.stride, self.padding)
