"""BAGAN: a GAN that starts as an autoencoder, with a Gaussian over each class's codes."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..data import Layout
from ..nn import Backbone, ClassGaussians, Noise, Recipe
from ..training import Batch, Move, Stage, TrainingSet
from ._base import GANSampler
from ._mirrored import MirroredGame

CODE_SIZE = 100
PRETRAINING_STEPS = 2  # for each adversarial step
# Times the learning rate. A slow generator keeps what the autoencoder taught it.
PRETRAINING_RATE, GENERATOR_RATE = 2.0, 0.1
# A few rows understate their class's variety, so a trained generator draws more widely.
OUTPUT_SPREAD = 1.2


class CodeGenerator(nn.Module):
    """The class reaches the decoder only through the Gaussian that its code is drawn from."""

    def __init__(self, decoder: nn.Module) -> None:
        super().__init__()
        self.codes, self.decoder = ClassGaussians(CODE_SIZE), decoder

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        return self.decoder(self.codes(labels, noise, 1.0 if self.training else OUTPUT_SPREAD))


@dataclass(frozen=True)
class Deal:
    real: Tensor
    labels: Tensor
    fake: Tensor
    asked: Tensor


class BAGame(MirroredGame):
    """The discriminator has one softmax: the K classes, then "fake"."""

    def build_generator(self, layout: Layout, noise: Noise) -> nn.Module:
        generator = CodeGenerator(self.backbone.decoder(layout, CODE_SIZE, noise))
        return self.backbone.output(generator, layout)

    def build_critics(self, layout: Layout, noise: Noise) -> None:
        self.encoder = self.backbone.discriminator(layout, CODE_SIZE, noise)
        self.discriminator = self.backbone.discriminator(layout, self.n_classes + 1, noise)

    @property
    def maker(self) -> CodeGenerator:
        return self.generator.source.generator

    def prepare(self, data: TrainingSet, noise: Noise) -> None:
        self._fit_codes(self.maker.codes, data)

    def stages(self, n_steps: int) -> list[Stage]:
        both = nn.ModuleList([self.encoder, self.maker.decoder])
        move = Move("autoencoder", both, self.reconstruction_loss, rate=PRETRAINING_RATE)
        n_first = PRETRAINING_STEPS * n_steps
        first = Stage("autoencoder", n_first, lambda batch, *_: batch.rows, [move], self.hand_over)
        return [first, *super().stages(n_steps)]

    def reconstruction_loss(self, rows: Tensor) -> Tensor:
        return F.mse_loss(self.maker.decoder(self.encoder(rows)), rows)

    @torch.no_grad()
    def hand_over(self, data: TrainingSet) -> None:
        """Fit the Gaussians, and give the discriminator all but the encoder's last layer."""
        # The averaged generator shares these buffers, so they are filled and not replaced.
        fitted = self._fit_codes(ClassGaussians(CODE_SIZE), data)
        self.maker.codes.load_state_dict(fitted.state_dict())
        trunks = [list(net.parameters())[:-2] for net in (self.discriminator, self.encoder)]
        for own, learned in zip(*trunks, strict=True):
            own.copy_(learned)

    def moves(self) -> list[Move]:
        return [
            Move("discriminator", self.discriminator, self.discriminator_loss),
            Move("generator", self.generator, self.generator_loss, rate=GENERATOR_RATE),
        ]

    def deal(self, batch: Batch, data: TrainingSet, noise: Noise) -> Deal:
        n, disturb = batch.n_labelled, self.backbone.disturb
        asked = noise.choice(self.n_classes, n + math.ceil(n / self.n_classes))
        fake = disturb(self.generator(asked, noise), noise)
        return Deal(disturb(batch.rows[:n], noise), batch.labels[:n], fake, asked)

    def discriminator_loss(self, deal: Deal) -> Tensor:
        # "Fake" gets as many rows as an average class.
        fake = deal.fake[len(deal.real) :].detach()
        targets = F.pad(deal.labels, (0, len(fake)), value=self.n_classes)
        return F.cross_entropy(self.discriminator(torch.cat([deal.real, fake])), targets)

    def generator_loss(self, deal: Deal) -> Tensor:
        return F.cross_entropy(self.discriminator(deal.fake), deal.asked)

    def polish(self, averaged: Any, data: TrainingSet, noise: Noise) -> None:
        averaged.source.match(map(data.group, range(self.n_classes)), noise)

    @torch.no_grad()
    def _fit_codes(self, gaussians: ClassGaussians, data: TrainingSet) -> ClassGaussians:
        codes = (self.encoder(data.group(code)) for code in range(self.n_classes))
        gaussians.fit(codes, Noise(0, data.order.device))  # at full rank, no noise is drawn
        return gaussians


class BAGANSampler(GANSampler):
    """Over-sample with BAGAN, whose generator and discriminator start as an autoencoder.

    The autoencoder learns from every row, unlabelled ones too, for twice ``n_steps`` steps. Each
    class's rows are then drawn from a Gaussian over its codes, which is sound with any number of
    rows. See :class:`GANSampler` for the parameters and methods.
    """

    _game = BAGame

    def _default_recipe(self, backbone: Backbone) -> Recipe:
        return backbone.recipe("decoder")
