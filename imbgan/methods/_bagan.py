"""BAGAN: a GAN that starts as an autoencoder, with a Gaussian over each class's latents."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..encoding import ClassRows, ImageLayout, TableLayout, for_layout
from ..nn import OneHot, Part, RandomSource, clip
from ..samplers import GANSampler
from ..synthesis import (
    Clip,
    Gaussians,
    Marginals,
    MatchRanks,
    PickCategories,
    Source,
    Step,
    Synthesizer,
    conditional_source,
    output_moves,
)
from ..training import Batch, Batches, Problem, Settings, Stage, Update
from ._gan import GAN


class DecodedGaussians(Source):
    """The class reaches the decoder only through the Gaussian that its latents are drawn from."""

    latents: Gaussians
    decoder: Part
    limit: Part  # makes valid rows for a critic; samples get that from the output steps

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.limit(self.decoder(self.latents(labels, random)))

    def sample(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.decoder(self.latents.sample(labels, random))


@dataclass(frozen=True)
class StepInputs:
    real: Tensor
    labels: Tensor
    fake: Tensor
    asked: Tensor


class BAGAN(GAN):
    """The discriminator has one softmax: the K classes, then "fake"."""

    defaults: ClassVar[Mapping[type, Settings]] = {
        ImageLayout: Settings(n_steps=600, batch_size=32, class_balance=0.5),
        TableLayout: Settings(n_steps=300, batch_size=128, class_balance=1.0),
    }
    plain_defaults: ClassVar[Mapping[type, Settings]] = {}
    penalty_weights: ClassVar[Mapping[type, float]] = {object: 0.0}
    n_latents = 100
    pretraining_steps = 2  # for each adversarial step
    # Times the learning rate. A slow generator keeps what the autoencoder taught it.
    pretraining_rate, generator_rate = 2.0, 0.1

    @classmethod
    def of(cls, problem: Problem) -> "BAGAN":
        variants: dict[type, Any] = {ImageLayout: ImageBAGAN, TableLayout: TableBAGAN}
        return for_layout(variants, problem.layout)(problem)

    @abstractmethod
    def limit(self) -> Part: ...

    def build_source(self) -> DecodedGaussians:
        decoder = self.backbone.decoder(self.layout, self.n_latents)
        latents = Gaussians((self.n_latents,), self.n_latents)
        return DecodedGaussians(latents, decoder, self.limit())

    def build_critics(self) -> None:
        self.encoder = self.backbone.encoder(self.layout, self.n_latents)
        self.discriminator = self.backbone.encoder(self.layout, self.n_classes + 1)

    def untrained(self) -> Synthesizer:
        """With no autoencoder, the Gaussians are over the rows themselves."""
        start = conditional_source(self.backbone, self.layout, self.n_classes).untrained()
        return Synthesizer(start, output_moves(self.recipe, self.layout))

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        self._fit_latents(data)

    def stages(self, n_steps: int) -> list[Stage]:
        both = nn.ModuleList([self.encoder, self.synthesizer])
        update = Update("autoencoder", both, self.reconstruction_loss, rate=self.pretraining_rate)
        n_first = self.pretraining_steps * n_steps
        first = Stage(
            "autoencoder", n_first, lambda batch, *_: batch.rows, [update], self.hand_over
        )
        return [first, *super().stages(n_steps)]

    def reconstruct(self, rows: Tensor) -> Tensor:
        return self.synthesizer.source.decoder(self.encoder(rows))

    def reconstruction_loss(self, rows: Tensor) -> Tensor:
        return F.mse_loss(self.reconstruct(rows), rows)

    @torch.no_grad()
    def hand_over(self, data: ClassRows) -> None:
        """Fit the Gaussians, and give the discriminator all but the encoder's last layer."""
        self._fit_latents(data)
        trunks = [list(net.parameters())[:-2] for net in (self.discriminator, self.encoder)]
        for own, learned in zip(*trunks, strict=True):
            own.copy_(learned)

    def updates(self) -> list[Update]:
        return [
            Update("discriminator", self.discriminator, self.discriminator_loss),
            Update("generator", self.synthesizer, self.generator_loss, rate=self.generator_rate),
        ]

    def inputs(self, batch: Batch, batches: Batches, random: RandomSource) -> StepInputs:
        n = batch.n_labelled
        asked = random.choice(self.n_classes, n + math.ceil(n / self.n_classes))
        fake = self.augment(self.synthesizer(asked, random), random)
        return StepInputs(self.augment(batch.rows[:n], random), batch.labels[:n], fake, asked)

    def discriminator_loss(self, inputs: StepInputs) -> Tensor:
        # "Fake" gets as many rows as an average class.
        real, fake = self.watched(inputs.real), inputs.fake[len(inputs.real) :].detach()
        logits = self.discriminator(torch.cat([real, fake]))
        targets = F.pad(inputs.labels, (0, len(fake)), value=self.n_classes)
        real_or_fake = logits[: len(real), :-1].logsumexp(1) - logits[: len(real), -1]
        return F.cross_entropy(logits, targets) + self.penalty(real_or_fake, real)

    def generator_loss(self, inputs: StepInputs) -> Tensor:
        return F.cross_entropy(self.discriminator(inputs.fake), inputs.asked)

    @torch.no_grad()
    def _fit_latents(self, data: ClassRows) -> None:
        groups = map(self.encoder, data.labelled.groups())
        unused = RandomSource(0, data.device)  # at full rank, nothing is drawn
        self.synthesizer.source.latents.fit(groups, data.labelled.sizes, unused)


class ImageBAGAN(BAGAN):
    def limit(self) -> Part:
        return Clip()

    def reconstruct(self, rows: Tensor) -> Tensor:
        return clip(super().reconstruct(rows))

    def output_steps(self) -> list[Step]:
        return [Clip(), *super().output_steps()]

    def unused_options(self) -> set[str]:
        return {"gaussian_start"}


class TableBAGAN(BAGAN):
    layout: TableLayout

    def limit(self) -> OneHot:
        return OneHot(self.layout)

    def output_steps(self) -> list[Step]:
        matching = [MatchRanks(Marginals(self.layout))] if self.recipe.from_data else []
        return [*matching, PickCategories(self.limit())]


class BAGANSampler(GANSampler):
    """Over-sample with BAGAN, whose generator and discriminator start as an autoencoder.

    The autoencoder learns from every row, unlabelled ones too, for twice ``n_steps`` steps. Each
    class's rows are then drawn from a Gaussian over its latents, which is sound with any number of
    rows. See :class:`GANSampler` for the parameters and methods.
    """

    method = BAGAN
