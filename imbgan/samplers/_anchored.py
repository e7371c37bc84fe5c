"""The anchored GAN: learn how rows of one class vary, and vary the rare class's real rows."""

import dataclasses
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..data import Encoded, Layout
from ..nn import Backbone, Noise, Recipe, Variator, call_fake, call_real
from ..training import Batch, Move, Stage, TrainingSet
from ._base import GANSampler
from ._class_head import Deal
from ._mfcgan import MFCGame
from ._symmetry import SymmetryJudge

JUDGING_STEPS = 200


class AnchoredGenerator(nn.Module):
    """Draws a real row of the class, mirrors it where that is harmless, and varies it."""

    anchors: Tensor
    scale: Tensor
    shift: Tensor
    counts: Tensor
    may_flip: Tensor

    def __init__(self, variator: Variator) -> None:
        super().__init__()
        self.variator = variator
        for name in ("anchors", "scale", "shift", "counts"):
            self.register_buffer(name, torch.empty(0))
        self.register_buffer("may_flip", torch.zeros(variator.n_flips, dtype=torch.bool))

    def keep_anchors(self, data: TrainingSet) -> None:
        members = [data.members(code) for code in range(data.n_classes)]
        self.anchors = data.encoded.stored[torch.cat(members)]
        self.scale, self.shift = data.encoded.scale, data.encoded.shift
        self.counts = data.counts.new_tensor([len(rows) for rows in members])

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        starts = self.counts.cumsum(0) - self.counts
        chosen = starts[labels] + noise.below(self.counts[labels])
        rows = Encoded(self.anchors, self.scale, self.shift)[chosen]
        flips = (noise.uniform(len(rows), len(self.may_flip)) < 0.5) & self.may_flip
        return self.variator(self.variator.flip(rows, flips), noise)


@dataclass(frozen=True)
class PairDeal(Deal):
    """``fake`` varies ``anchors``, and ``real`` holds a classmate of each."""

    anchors: Tensor

    def pairs(self, partners: Tensor) -> Tensor:
        return torch.cat([self.anchors, partners[: len(self.anchors)]], 1)


class AnchoredGame(MFCGame):
    """MFC-GAN keeps variants real and in their class; a pair critic makes them differ."""

    generator: AnchoredGenerator

    def __init__(self, backbone: Backbone, layout: Layout, n_classes: int, noise: Noise) -> None:
        super().__init__(backbone, layout, n_classes, noise)
        self.pair_critic = backbone.discriminator(layout, 1, noise, n_rows=2)
        self.judge = SymmetryJudge(backbone, layout, self.generator.variator, noise)

    def build_generator(self, layout: Layout, noise: Noise) -> AnchoredGenerator:
        return AnchoredGenerator(self.backbone.variator(layout, noise))

    def prepare(self, data: TrainingSet, noise: Noise) -> None:
        self.generator.keep_anchors(data)

    def stages(self, n_steps: int) -> list[Stage]:
        # A half-trained judge would see no asymmetry, so a short fit mirrors nothing.
        n_judging = JUDGING_STEPS if self.judge.n_flips and n_steps >= JUDGING_STEPS else 0
        judging = [Move("symmetry judge", self.judge, self.judge.loss, rate=2.0)]
        (main,) = super().stages(n_steps)
        moves = [Move("pair critic", self.pair_critic, self.pair_loss), *main.moves]
        return [
            Stage("symmetry", n_judging, self.judge.deal, judging, self.allow_flips),
            dataclasses.replace(main, moves=moves),
        ]

    def allow_flips(self, data: TrainingSet) -> None:
        self.generator.may_flip.copy_(self.judge.find_harmless(data))

    def deal(self, batch: Batch, data: TrainingSet, noise: Noise) -> PairDeal:
        variator, n = self.generator.variator, batch.n_labelled
        real = variator.pass_through(data.classmates(batch, noise).rows, noise)
        return PairDeal(real, variator(batch.rows, noise), batch.labels[:n], batch.rows[:n])

    def pair_loss(self, deal: PairDeal) -> Tensor:
        pairs = torch.cat([deal.pairs(deal.real), deal.pairs(deal.fake.detach())])
        on_real, on_fake = self.pair_critic(pairs).chunk(2)
        return call_real(on_real) + call_fake(on_fake)

    def generator_loss(self, deal: PairDeal) -> Tensor:  # type: ignore[override]
        return super().generator_loss(deal) + call_real(self.pair_critic(deal.pairs(deal.fake)))


class AnchoredGANSampler(GANSampler):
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
        return dataclasses.replace(backbone.recipe(), class_balance=0.0)
