"""The losses of AC-GAN, FSC-GAN and MFC-GAN: a discriminator that also names the class."""

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from ..encoding import ClassRows, ImageLayout
from ..nn import RandomSource
from ..synthesis import Source, conditional_source
from ..training import Batch, Batches, Settings, Update
from ._gan import GAN


@dataclass(frozen=True)
class StepInputs:
    """Real rows and fakes of the same labels, as the discriminator is to see them.

    Any rows past ``labels`` are unlabelled, and count only as real or fake.
    """

    real: Tensor
    fake: Tensor
    labels: Tensor


class ClassHeadGAN(GAN):
    """The discriminator gives a real-or-fake logit, then the logits of one softmax over slots.

    Slot k means "real, class k". Where there are two slots a class, K + k means "fake, class k".
    """

    # These start near the data, and more steps did nothing for a classifier.
    defaults: ClassVar[Mapping[type, Settings]] = {
        **GAN.defaults,
        ImageLayout: Settings(n_steps=200, batch_size=32, class_balance=0.0),
    }
    takes_resnet = True
    slots_per_class: ClassVar[int] = 2
    learns_from_unlabelled: ClassVar[bool] = True

    def build_source(self) -> Source:
        return conditional_source(self.backbone, self.layout, self.n_classes)

    def build_critics(self) -> None:
        n_out = 1 + self.slots_per_class * self.n_classes
        self.discriminator = self.backbone.encoder(self.seen_layout, n_out)

    @abstractmethod
    def discriminator_target(self, labels: Tensor) -> Tensor:
        """The slot in which the discriminator should put a fake of each label."""

    @abstractmethod
    def generator_target(self, labels: Tensor) -> Tensor:
        """The slot in which the generator wants its fake of each label to be put."""

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        super().prepare(data if self.learns_from_unlabelled else data.labelled, random)

    def updates(self) -> list[Update]:
        return [
            Update("discriminator", self.discriminator, self.discriminator_loss),
            Update("generator", self.synthesizer, self.generator_loss),
        ]

    def inputs(self, batch: Batch, batches: Batches, random: RandomSource) -> StepInputs:
        used = slice(None if self.learns_from_unlabelled else batch.n_labelled)
        real, fake = batch.rows[used], self.synthesizer(batch.labels[used], random)
        labels = batch.labels[: batch.n_labelled]
        return StepInputs(self.augment(real, random), self.augment(fake, random), labels)

    def realness(self, rows: Tensor, label: int) -> Tensor:
        return self.discriminator(rows)[:, 0]

    def discriminator_loss(self, inputs: StepInputs) -> Tensor:
        real = self.watched(inputs.real)
        on_real, on_fake = self.discriminator(torch.cat([real, inputs.fake.detach()])).chunk(2)
        return (
            self.objective.critic_loss(on_real[:, 0], on_fake[:, 0])
            + class_loss(on_real, inputs.labels)
            + class_loss(on_fake, self.discriminator_target(inputs.labels))
            + self.penalty(on_real[:, 0], real)
        )

    def generator_loss(self, inputs: StepInputs) -> Tensor:
        on_fake = self.discriminator(inputs.fake)
        adversarial = self.objective.generator_loss(on_fake[:, 0])
        return adversarial + class_loss(on_fake, self.generator_target(inputs.labels))


def class_loss(outputs: Tensor, slots: Tensor) -> Tensor:
    return F.cross_entropy(outputs[: len(slots), 1:], slots)
