"""The game of AC-GAN, FSC-GAN and MFC-GAN: a discriminator that also names the class."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from ..data import Layout
from ..nn import Noise, call_fake, call_real, gradient_penalty
from ..training import Batch, Move, TrainingSet
from ._mirrored import MirroredGame


@dataclass(frozen=True)
class Deal:
    """Real rows and fakes of the same labels, as the discriminator is to see them.

    Any rows past ``labels`` are unlabelled, and play only the real-or-fake game.
    """

    real: Tensor
    fake: Tensor
    labels: Tensor


class ClassHeadGame(MirroredGame):
    """The discriminator gives a real-or-fake logit, then the logits of one softmax over slots.

    Slot k means "real, class k". Where there are two slots a class, K + k means "fake, class k".
    """

    slots_per_class: ClassVar[int] = 2
    learns_from_unlabelled: ClassVar[bool] = True

    def build_generator(self, layout: Layout, noise: Noise) -> Any:
        return self.backbone.generator(layout, self.n_classes, noise)

    def build_critics(self, layout: Layout, noise: Noise) -> None:
        n_out = 1 + self.slots_per_class * self.n_classes
        self.discriminator = self.backbone.discriminator(layout, n_out, noise)

    @abstractmethod
    def discriminator_target(self, labels: Tensor) -> Tensor:
        """The slot in which the discriminator should put a fake of each label."""

    @abstractmethod
    def generator_target(self, labels: Tensor) -> Tensor:
        """The slot in which the generator wants its fake of each label to be put."""

    def prepare(self, data: TrainingSet, noise: Noise) -> None:
        n_groups = len(data.sizes) if self.learns_from_unlabelled else self.n_classes
        self.generator.source.start_from(map(data.group, range(n_groups)), noise)

    def moves(self) -> list[Move]:
        return [
            Move("discriminator", self.discriminator, self.discriminator_loss),
            Move("generator", self.generator, self.generator_loss),
        ]

    def deal(self, batch: Batch, data: TrainingSet, noise: Noise) -> Deal:
        used = slice(None if self.learns_from_unlabelled else batch.n_labelled)
        real, fake = batch.rows[used], self.generator(batch.labels[used], noise)
        disturb = self.backbone.disturb
        return Deal(disturb(real, noise), disturb(fake, noise), batch.labels[: batch.n_labelled])

    def discriminator_loss(self, deal: Deal) -> Tensor:
        weight = self.backbone.gradient_penalty
        real = deal.real.detach().requires_grad_(weight > 0)
        on_real, on_fake = self.discriminator(torch.cat([real, deal.fake.detach()])).chunk(2)
        loss = (
            call_real(on_real[:, 0])
            + call_fake(on_fake[:, 0])
            + class_loss(on_real, deal.labels)
            + class_loss(on_fake, self.discriminator_target(deal.labels))
        )
        return loss + weight * gradient_penalty(on_real[:, 0], real) if weight else loss

    def generator_loss(self, deal: Deal) -> Tensor:
        on_fake = self.discriminator(deal.fake)
        return call_real(on_fake[:, 0]) + class_loss(on_fake, self.generator_target(deal.labels))


def class_loss(outputs: Tensor, slots: Tensor) -> Tensor:
    return F.cross_entropy(outputs[: len(slots), 1:], slots)
