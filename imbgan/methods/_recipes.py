"""How a GAN is trained with each size of network."""

from dataclasses import dataclass

from torch import Tensor

from ..data import Layout
from ..nn import (
    FULL_SIZE_STEPS,
    Backbone,
    ConvBackbone,
    RandomSource,
    differentiable_augmentation,
    fake_loss,
    hinge_loss,
    random_move,
    real_loss,
    small_move,
)
from ..synthesis import Mirror
from ..training import Settings


@dataclass(frozen=True)
class Recipe:
    """The non-saturating loss, and small moves of what a critic sees."""

    backbone: Backbone
    layout: Layout
    mirrors: list[Mirror]
    judge_rate = 2.0

    def settings(self, usual: Settings) -> Settings:
        return usual

    def judge_backbone(self) -> Backbone:
        return self.backbone

    def critic_loss(self, on_real: Tensor, on_fake: Tensor) -> Tensor:
        return real_loss(on_real) + fake_loss(on_fake)

    def generator_loss(self, on_fake: Tensor) -> Tensor:
        return real_loss(on_fake)

    def augment(self, rows: Tensor, random: RandomSource) -> Tensor:
        strength = self.backbone.augmentation
        return random_move(rows, strength, small_move(self.layout), random) if strength else rows


class FullSizeRecipe(Recipe):
    """The hinge loss and strong augmentation, which a large critic needs with few rare images."""

    judge_rate = 5.0  # the same step as with the small networks

    def settings(self, usual: Settings) -> Settings:
        return Settings(
            n_steps=FULL_SIZE_STEPS,
            batch_size=64,
            class_balance=0.8,
            learning_rate=4e-4,
            betas=(0.0, 0.99),
            averaging=0.05,
            precision="bfloat16 on CUDA",
        )

    def judge_backbone(self) -> Backbone:
        return ConvBackbone()

    def critic_loss(self, on_real: Tensor, on_fake: Tensor) -> Tensor:
        return hinge_loss(on_real, on_fake)

    def generator_loss(self, on_fake: Tensor) -> Tensor:
        return -on_fake.mean()

    def augment(self, rows: Tensor, random: RandomSource) -> Tensor:
        if not (strength := self.backbone.augmentation):
            return rows
        for mirror in self.mirrors:
            is_chosen = random.uniform(len(rows), mirror.n_flips) < 0.5
            rows = mirror.flip(rows, is_chosen & mirror.allowed)
        return differentiable_augmentation(rows, strength, random)
