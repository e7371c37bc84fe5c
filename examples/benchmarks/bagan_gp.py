"""BAGAN-GP's training (Huang and Jafari) on BAGAN's networks. It reaches into the package."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from imbgan import GANSampler
from imbgan.data import Layout
from imbgan.nn import (
    MLP,
    Backbone,
    Noise,
    Recipe,
    between,
    call_fake,
    call_real,
    unit_gradient_penalty,
)
from imbgan.samplers._mirrored import MirroredGame
from imbgan.training import Batch, Move, Stage, TrainingSet

CODE_SIZE = 128
PENALTY_WEIGHT = 10
# The paper takes five. Two keep the time within twice BAGAN's.
CRITIC_REPEATS = 2


class Generator(nn.Module):
    def __init__(self, decoder: nn.Module, n_classes: int, noise: Noise) -> None:
        super().__init__()
        self.decoder, self.embeddings = (
            decoder,
            nn.Parameter(noise.normal(n_classes, CODE_SIZE) / 2),
        )

    def decode(self, codes: Tensor, labels: Tensor) -> Tensor:
        return self.decoder(codes * self.embeddings[labels])

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        return self.decode(noise.normal(len(labels), CODE_SIZE), labels)


class Critic(nn.Module):
    def __init__(self, trunk: nn.Module, n_classes: int, noise: Noise) -> None:
        super().__init__()
        self.trunk, self.embeddings = trunk, nn.Parameter(noise.normal(n_classes, CODE_SIZE))
        self.head = MLP([CODE_SIZE, CODE_SIZE, 1], noise)

    def forward(self, rows: Tensor, *label_sets: Tensor) -> list[Tensor]:
        features = self.trunk(rows)
        return [self.head(features * self.embeddings[labels]) for labels in label_sets]


@dataclass(frozen=True)
class Deal:
    real: Tensor
    labels: Tensor
    wrong: Tensor  # never the true label
    fake: Tensor
    asked: Tensor
    mixed: Tensor


class Game(MirroredGame):
    def build_generator(self, layout: Layout, noise: Noise) -> nn.Module:
        decoder = self.backbone.decoder(layout, CODE_SIZE, noise)
        return self.backbone.output(Generator(decoder, self.n_classes, noise), layout)

    def build_critics(self, layout: Layout, noise: Noise) -> None:
        # The critic's trunk is the autoencoder's encoder, so it starts where that left off.
        self.critic = Critic(
            self.backbone.discriminator(layout, CODE_SIZE, noise), self.n_classes, noise
        )

    def prepare(self, data: TrainingSet, noise: Noise) -> None:
        """Everything is learned."""

    def stages(self, n_steps: int) -> list[Stage]:
        maker = self.generator.source.generator

        def loss(batch: Batch) -> Tensor:
            return F.l1_loss(maker.decode(self.critic.trunk(batch.rows), batch.labels), batch.rows)

        move = Move("autoencoder", nn.ModuleList([self.critic.trunk, maker]), loss, rate=2.0)
        first = Stage("autoencoder", 2 * n_steps, lambda batch, *_: batch, [move])
        return [first, *super().stages(n_steps)]

    def moves(self) -> list[Move]:
        return [
            Move("discriminator", self.critic, self.critic_loss, repeats=CRITIC_REPEATS),
            Move("generator", self.generator, self.generator_loss),
        ]

    def deal(self, batch: Batch, data: TrainingSet, noise: Noise) -> Deal:
        n, k, disturb = len(batch.rows), self.n_classes, self.backbone.disturb
        asked, wrong = noise.choice(k, n), (batch.labels + 1 + noise.choice(k - 1, n)) % k
        real, fake = disturb(batch.rows, noise), disturb(self.generator(asked, noise), noise)
        return Deal(real, batch.labels, wrong, fake, asked, between(real, fake, noise))

    def critic_loss(self, deal: Deal) -> Tensor:
        on_real, on_wrong = self.critic(deal.real, deal.labels, deal.wrong)
        (on_fake,) = self.critic(deal.fake.detach(), deal.asked)
        penalty = unit_gradient_penalty(*self.critic(deal.mixed, deal.labels), deal.mixed)
        return (
            call_real(on_real) + call_fake(on_fake) + call_fake(on_wrong) + PENALTY_WEIGHT * penalty
        )

    def generator_loss(self, deal: Deal) -> Tensor:
        return call_real(*self.critic(deal.fake, deal.asked))

    def polish(self, averaged: Any, data: TrainingSet, noise: Noise) -> None:
        averaged.source.match(map(data.group, range(self.n_classes)), noise)


class BAGANGPSampler(GANSampler):
    _game = Game

    def _default_recipe(self, backbone: Backbone) -> Recipe:
        return backbone.recipe("decoder")
