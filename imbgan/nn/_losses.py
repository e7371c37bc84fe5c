"""Adversarial losses on logits. All are minimised."""

import torch
from torch import Tensor
from torch.nn import functional as F


def call_real(scores: Tensor) -> Tensor:
    """The loss of a player who wants these rows to be judged real."""
    return F.softplus(-scores).mean()


def call_fake(scores: Tensor) -> Tensor:
    return F.softplus(scores).mean()


def gradient_penalty(scores: Tensor, inputs: Tensor) -> Tensor:
    """The mean squared norm of each score's gradient in its own row (the R1 penalty)."""
    (gradient,) = torch.autograd.grad(scores.sum(), inputs, create_graph=True)
    return gradient.flatten(1).square().sum(1).mean()
