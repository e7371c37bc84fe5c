"""Layers whose weights come from a private generator, unlike torch's own."""

import math

import torch
from torch import Tensor, nn

from ._random import RandomSource

# Output layers of residual networks start this small, so that training begins at their input.
NEAR_ZERO = 0.02


class Seeded(nn.Module):
    """Has no values until :func:`initialize` draws them, or a file gives them."""

    weight: Tensor
    gain: float
    fan_in: float

    def reset_parameters(self) -> None:
        """Skip torch's initialisation, which draws from the global generator."""

    @torch.no_grad()
    def draw_weights(self, random: RandomSource) -> None:
        self.weight.copy_(random.normal(*self.weight.shape) * self.gain / math.sqrt(self.fan_in))
        if isinstance(bias := getattr(self, "bias", None), Tensor):
            bias.zero_()


def initialize(network: nn.Module, random: RandomSource) -> None:
    for layer in network.modules():
        if isinstance(layer, Seeded):
            layer.draw_weights(random)


class Linear(Seeded, nn.Linear):
    def __init__(self, n_in: int, n_out: int, gain: float = 1.0) -> None:
        super().__init__(n_in, n_out, dtype=torch.float32)
        self.gain, self.fan_in = gain, n_in


class Down(Seeded, nn.Conv2d):
    """A convolution that divides each side by ``stride``, rounding up."""

    def __init__(
        self, n_in: int, n_out: int, stride: int, gain: float = 1.0, is_flat: bool = False
    ) -> None:
        size = max(3, stride + 1 + stride % 2)  # odd, and larger than the stride
        kernel = (1 if is_flat else size, size)
        super().__init__(
            n_in, n_out, kernel, stride, (kernel[0] // 2, size // 2), dtype=torch.float32
        )
        self.gain, self.fan_in = gain, n_in * math.prod(kernel)


class Pointwise(Seeded, nn.Conv2d):
    def __init__(self, n_in: int, n_out: int, gain: float = 1.0) -> None:
        super().__init__(n_in, n_out, 1, dtype=torch.float32)
        self.gain, self.fan_in = gain, n_in


class Up(Seeded, nn.ConvTranspose2d):
    """A transposed convolution that multiplies each side by at least ``stride``."""

    def __init__(
        self, n_in: int, n_out: int, stride: int, gain: float = 1.0, is_flat: bool = False
    ) -> None:
        # A kernel of twice the stride overlaps evenly, which avoids a chequerboard.
        size = 2 * stride if stride > 1 else 3
        margin = (size - stride) // 2
        kernel, padding = ((1, size), (0, margin)) if is_flat else ((size, size), (margin, margin))
        super().__init__(n_in, n_out, kernel, stride, padding, dtype=torch.float32)
        self.gain, self.fan_in = gain, n_in * (size / stride) ** (1 if is_flat else 2)


def label_vector(labels: Tensor, n_classes: int) -> Tensor:
    """One-hot labels, with all zeros for a row that has no label."""
    return (labels[:, None] == torch.arange(n_classes, device=labels.device)).float()


def straight_through(forward: Tensor, backward: Tensor) -> Tensor:
    """Return the value of ``forward`` with the gradient of ``backward``."""
    return forward.detach() + (backward - backward.detach())


def clip(images: Tensor) -> Tensor:
    """Clip to the pixel range; a pixel just outside keeps a gradient, so it can come back."""
    return straight_through(images.clamp(-1, 1), (images / 2).tanh() * 2)


class Dropout(nn.Module):
    """Dropout that draws from a private generator."""

    def __init__(self, rate: float, random: RandomSource) -> None:
        super().__init__()
        self.rate, self.random = rate, random

    def forward(self, x: Tensor) -> Tensor:
        if not self.training:
            return x
        return x * (self.random.uniform(*x.shape) >= self.rate) / (1 - self.rate)
