"""The anchored GAN: learn how rows of one class vary, and vary the rare class's real rows."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import torch
from sklearn.base import clone
from torch import Tensor

from ..encoding import ClassRows, ImageLayout, Layout, SignalLayout, TableLayout
from ..nn import RandomSource, fake_loss, real_loss, small_move
from ..samplers import VaryingSampler
from ..synthesis import Anchors, ImageAugmenter, RealRows, SignalAugmenter, Step, TableAugmenter
from ..training import Batch, Batches, Problem, Settings, Update
from ._class_head import StepInputs
from ._mfcgan import MFCGAN


@dataclass(frozen=True)
class PairInputs(StepInputs):
    """``fake`` varies ``anchors``, and ``real`` holds a classmate of each."""

    anchors: Tensor

    def pairs(self, partners: Tensor) -> Tensor:
        return torch.cat([self.anchors, partners[: len(self.anchors)]], 1)


class AnchoredGAN(MFCGAN):
    """MFC-GAN keeps variants real and in their class; a pair critic makes them differ."""

    defaults: ClassVar[Mapping[type, Settings]] = {
        TableLayout: Settings(n_steps=200, batch_size=128, class_balance=1.0),
        ImageLayout: Settings(n_steps=100, batch_size=32, class_balance=0.0, learning_rate=2e-3),
    }
    plain_defaults: ClassVar[Mapping[type, Settings]] = {}
    real_fractions: ClassVar[Mapping[type, float]] = {ImageLayout: 0.2, TableLayout: 0.5}

    # The changes are shares of a side, so small copies teach them as well as large images do.
    training_side, training_rows = 24, 4096
    symmetry_steps, takes_resnet = 100, False

    @classmethod
    def of(cls, problem: Problem) -> "AnchoredGAN":
        """With only a few dozen numbers to teach, critics of images need half the usual width."""
        backbone = clone(problem.backbone)
        if isinstance(problem.layout, ImageLayout):
            backbone.set_params(width=math.ceil(backbone.width / 2))
        return cls(dataclasses.replace(problem, backbone=backbone))

    @property
    def seen_layout(self) -> Layout:
        return self.layout.within(self.training_side)

    def rows_to_train_on(self, data: ClassRows) -> ClassRows:
        if self.seen_layout == self.layout:
            return data
        return data.shrunk(self.seen_layout.shape[1:], self.training_rows)

    def build_source(self) -> Anchors:
        if isinstance(layout := self.layout, TableLayout):
            return Anchors(RealRows(), TableAugmenter.of(self.backbone, layout))
        kind = SignalAugmenter if isinstance(layout, SignalLayout) else ImageAugmenter
        limits = tuple(2.5 * limit for limit in small_move(layout))
        moves = self.recipe.output_moves
        return Anchors(RealRows(), kind(layout.channels, moves, limits, discrete=layout.discrete))

    def output_steps(self) -> list[Step]:
        return []

    def build_critics(self) -> None:
        super().build_critics()
        self.pair_critic = self.backbone.encoder(self.seen_layout, 1, n_rows=2)

    def unused_options(self) -> set[str]:
        return {"augmentation", "gaussian_start"}

    def updates(self) -> list[Update]:
        return [Update("pair critic", self.pair_critic, self.pair_loss), *super().updates()]

    def inputs(self, batch: Batch, batches: Batches, random: RandomSource) -> PairInputs:
        augmenter, n = self.synthesizer.source.augmenter, batch.n_labelled
        real = augmenter.pass_through(batches.classmates(batch, random).rows, random)
        return PairInputs(real, augmenter(batch.rows, random), batch.labels[:n], batch.rows[:n])

    def pair_loss(self, inputs: PairInputs) -> Tensor:
        pairs = torch.cat([inputs.pairs(inputs.real), inputs.pairs(inputs.fake.detach())])
        on_real, on_fake = self.pair_critic(pairs).chunk(2)
        return real_loss(on_real) + fake_loss(on_fake)

    def generator_loss(self, inputs: PairInputs) -> Tensor:  # type: ignore[override]
        on_pairs = self.pair_critic(inputs.pairs(inputs.fake))
        return super().generator_loss(inputs) + real_loss(on_pairs)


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

    method = AnchoredGAN
