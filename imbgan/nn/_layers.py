"""Layers whose weights come from a private generator, unlike torch's own."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ._noise import Noise

SLOPE = 0.2
# Output layers of residual networks start this small, so that training begins at their input.
NEAR_ZERO = 0.02


class _Seeded(nn.Module):
    weight: Tensor
    bias: Any

    def reset_parameters(self) -> None:
        """Skip torch's initialisation, which draws from the global generator."""

    def _initialize(self, noise: Noise, fan_in: float, gain: float) -> None:
        self.weight = nn.Parameter(noise.normal(*self.weight.shape) * gain / math.sqrt(fan_in))
        self.bias = nn.Parameter(torch.zeros_like(self.bias, dtype=torch.float32))


class Linear(_Seeded, nn.Linear):
    def __init__(self, n_in: int, n_out: int, noise: Noise, gain: float = 1.0) -> None:
        super().__init__(n_in, n_out)
        self._initialize(noise, n_in, gain)


class Down(_Seeded, nn.Conv2d):
    """A convolution that divides each side by ``stride``, rounding up."""

    def __init__(self, n_in: int, n_out: int, stride: int, noise: Noise, gain: float = 1.0) -> None:
        size = max(3, stride + 1 + stride % 2)  # odd, and larger than the stride
        super().__init__(n_in, n_out, size, stride, padding=size // 2)
        self._initialize(noise, n_in * size**2, gain)


class Up(_Seeded, nn.ConvTranspose2d):
    """A transposed convolution that multiplies each side by at least ``stride``."""

    def __init__(self, n_in: int, n_out: int, stride: int, noise: Noise, gain: float = 1.0) -> None:
        # A kernel of twice the stride overlaps evenly, which avoids a chequerboard.
        size = 2 * stride if stride > 1 else 3
        super().__init__(n_in, n_out, size, stride, padding=(size - stride) // 2)
        self._initialize(noise, n_in * (size / stride) ** 2, gain)


class MLP(nn.Sequential):
    def __init__(self, sizes: Sequence[int], noise: Noise, last_gain: float = 1.0) -> None:
        super().__init__()
        for n_in, n_out in itertools.pairwise(sizes[:-1]):
            self.extend([Linear(n_in, n_out, noise), nn.LeakyReLU(SLOPE, inplace=True)])
        self.append(Linear(sizes[-2], sizes[-1], noise, last_gain))


def activate(x: Tensor) -> Tensor:
    return F.leaky_relu(x, SLOPE, inplace=True)


def label_vector(labels: Tensor, n_classes: int) -> Tensor:
    """One-hot labels, with all zeros for a row that has no label."""
    return (labels[:, None] == torch.arange(n_classes, device=labels.device)).float()


def straight_through(forward: Tensor, backward: Tensor) -> Tensor:
    """Return the value of ``forward`` with the gradient of ``backward``."""
    return forward.detach() + (backward - backward.detach())
