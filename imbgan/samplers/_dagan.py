"""DAGAN: an encoder-decoder that redraws a real row, under a critic of pairs."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..data import Layout
from ..nn import Backbone, Noise, Recipe, between, unit_gradient_penalty
from ..training import Batch, Move, TrainingSet
from ._mirrored import MirroredGame
from ._varying import AnchoredGenerator, VaryingSampler

PENALTY_WEIGHT = 10
# Together these keep the critic ahead, for less than the five repeats of the paper.
CRITIC_REPEATS, GENERATOR_RATE = 2, 0.3


@dataclass(frozen=True)
class Deal:
    """For each anchor: another real row of its class, a variant, and a point between those."""

    anchors: Tensor
    real: Tensor
    fake: Tensor
    mixed: Tensor


class DAGame(MirroredGame):
    """Labels only form the pairs. Neither network sees one."""

    def build_generator(self, layout: Layout, noise: Noise) -> AnchoredGenerator:
        return AnchoredGenerator(self.backbone.redrawer(layout, noise))

    def build_critics(self, layout: Layout, noise: Noise) -> None:
        self.critic = self.backbone.discriminator(layout, 1, noise, n_rows=2)

    def prepare(self, data: TrainingSet, noise: Noise) -> None:
        self.generator.source.keep_anchors(data)

    def moves(self) -> list[Move]:
        return [
            Move("pair critic", self.critic, self.critic_loss, repeats=CRITIC_REPEATS),
            Move("generator", self.generator, self.generator_loss, rate=GENERATOR_RATE),
        ]

    def deal(self, batch: Batch, data: TrainingSet, noise: Noise) -> Deal:
        variator, n = self.generator.source.variator, batch.n_labelled
        real = variator.pass_through(data.classmates(batch, noise).rows[:n], noise)
        anchors, fake = batch.rows[:n], variator(batch.rows[:n], noise)
        return Deal(anchors, real, fake, between(real, fake, noise))

    def score(self, deal: Deal, partners: Tensor) -> Tensor:
        return self.critic(torch.cat([deal.anchors, partners], 1))

    def critic_loss(self, deal: Deal) -> Tensor:
        gap = self.score(deal, deal.fake.detach()).mean() - self.score(deal, deal.real).mean()
        penalty = unit_gradient_penalty(self.score(deal, deal.mixed), deal.mixed)
        return gap + PENALTY_WEIGHT * penalty

    def generator_loss(self, deal: Deal) -> Tensor:
        return -self.score(deal, deal.fake).mean()


class DAGANSampler(VaryingSampler):
    """Over-sample with DAGAN, which redraws a real row as another row of its class.

    Its networks see no label, so :meth:`vary` also serves classes that it was not trained on.
    A fitted sampler holds real rows. See :class:`GANSampler` for the parameters and methods.
    """

    _game = DAGame

    def _default_recipe(self, backbone: Backbone) -> Recipe:
        return backbone.recipe("redrawer")
