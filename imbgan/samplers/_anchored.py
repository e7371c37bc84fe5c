"""The anchored GAN: learn how rows of one class vary, and vary the rare class's real rows."""

from dataclasses import dataclass

import torch
from torch import Tensor

from ..data import Layout
from ..nn import Backbone, Noise, Recipe, call_fake, call_real
from ..training import Batch, Move, TrainingSet
from ._class_head import Deal
from ._mfcgan import MFCGame
from ._varying import AnchoredGenerator, VaryingSampler


@dataclass(frozen=True)
class PairDeal(Deal):
    """``fake`` varies ``anchors``, and ``real`` holds a classmate of each."""

    anchors: Tensor

    def pairs(self, partners: Tensor) -> Tensor:
        return torch.cat([self.anchors, partners[: len(self.anchors)]], 1)


class AnchoredGame(MFCGame):
    """MFC-GAN keeps variants real and in their class; a pair critic makes them differ."""

    def __init__(self, backbone: Backbone, layout: Layout, n_classes: int, noise: Noise) -> None:
        super().__init__(backbone, layout, n_classes, noise)
        self.pair_critic = backbone.discriminator(layout, 1, noise, n_rows=2)

    def build_generator(self, layout: Layout, noise: Noise) -> AnchoredGenerator:
        return AnchoredGenerator(self.backbone.variator(layout, noise))

    def prepare(self, data: TrainingSet, noise: Noise) -> None:
        self.generator.source.keep_anchors(data)

    def moves(self) -> list[Move]:
        return [Move("pair critic", self.pair_critic, self.pair_loss), *super().moves()]

    def deal(self, batch: Batch, data: TrainingSet, noise: Noise) -> PairDeal:
        variator, n = self.generator.source.variator, batch.n_labelled
        real = variator.pass_through(data.classmates(batch, noise).rows, noise)
        return PairDeal(real, variator(batch.rows, noise), batch.labels[:n], batch.rows[:n])

    def pair_loss(self, deal: PairDeal) -> Tensor:
        pairs = torch.cat([deal.pairs(deal.real), deal.pairs(deal.fake.detach())])
        on_real, on_fake = self.pair_critic(pairs).chunk(2)
        return call_real(on_real) + call_fake(on_fake)

    def generator_loss(self, deal: PairDeal) -> Tensor:  # type: ignore[override]
        return super().generator_loss(deal) + call_real(self.pair_critic(deal.pairs(deal.fake)))


class AnchoredGANSampler(VaryingSampler):
    """Over-sample by varying real rows in ways learned from every class. Use it for images.

    The generator moves, bends and re-lights a real image of the class. It learns how far to go,
    and whether images may be mirrored, from the data. A fitted sampler holds real rows.
    See :class:`GANSampler` for the parameters and methods.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from imbgan import AnchoredGANSampler
    >>> digits = load_digits()
    >>> sampler = AnchoredGANSampler(n_steps=50, random_state=0)
    >>> X_res, y_res = sampler.fit_resample(digits.images, digits.target == 0)
    >>> X_res.shape
    (3238, 8, 8)
    """

    _game = AnchoredGame

    def _default_recipe(self, backbone: Backbone) -> Recipe:
        return backbone.recipe("variator")
