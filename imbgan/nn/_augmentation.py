"""Differentiable augmentation (Zhao et al., 2020) of what a critic sees."""

import torch
from torch import Tensor

from ._random import RandomSource
from ._warps import SMALL_MOVE, random_move

CRITIC_MOVE = (*(limit / 2 for limit in SMALL_MOVE[:4]), 0.25, 0.25)


def differentiable_augmentation(images: Tensor, strength: float, random: RandomSource) -> Tensor:
    images = random_move(images, strength, CRITIC_MOVE, random)
    if images.shape[1] == 3:  # elsewhere, brightness is too often what marks a class
        images = random_colour(images, strength, random)
    return cutout(images, min(0.4 * strength, 0.8), random)


def random_colour(images: Tensor, strength: float, random: RandomSource) -> Tensor:
    brightness, saturation, contrast = random.signed(3, len(images), 1, 1, 1) * strength
    images = images.lerp(images.mean(1, keepdim=True), saturation)
    return images.lerp(images.mean((1, 2, 3), keepdim=True), contrast / 2) + brightness / 2


def cutout(images: Tensor, share: float, random: RandomSource) -> Tensor:
    """Blank a box with this share of each side."""
    rows, columns = (
        (torch.arange(side, device=images.device) / side - random.uniform(len(images), 1)).abs()
        for side in images.shape[2:]
    )
    return images * (rows[:, None, :, None].maximum(columns[:, None, None]) >= share / 2)
