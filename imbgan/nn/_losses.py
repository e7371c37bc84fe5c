"""Adversarial losses on logits. All are minimised."""

import torch
from torch import Tensor
from torch.nn import functional as F

from ._random import RandomSource


def real_loss(scores: Tensor) -> Tensor:
    """The loss of a network that wants these rows to be judged real."""
    return F.softplus(-scores).mean()


def fake_loss(scores: Tensor) -> Tensor:
    return F.softplus(scores).mean()


def hinge_loss(on_real: Tensor, on_fake: Tensor) -> Tensor:
    return (1 - on_real).relu().mean() + (1 + on_fake).relu().mean()


def gradient_penalty(scores: Tensor, inputs: Tensor) -> Tensor:
    """The mean squared norm of each score's gradient in its own row (the R1 penalty)."""
    return row_gradients(scores, inputs).square().sum(1).mean()


def unit_gradient_penalty(scores: Tensor, inputs: Tensor) -> Tensor:
    """WGAN-GP's penalty: the mean squared distance of that norm from 1."""
    return (row_gradients(scores, inputs).norm(dim=1) - 1).square().mean()


def row_gradients(scores: Tensor, inputs: Tensor) -> Tensor:
    return torch.autograd.grad(scores.sum(), inputs, create_graph=True)[0].flatten(1)


def between(real: Tensor, fake: Tensor, random: RandomSource) -> Tensor:
    """A uniform point on the line between each pair of rows, at which to take a gradient."""
    shares = random.uniform(len(real), *[1] * (real.ndim - 1))
    return real.lerp(fake, shares).detach().requires_grad_()
