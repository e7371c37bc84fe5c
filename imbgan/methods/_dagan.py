"""DAGAN: an encoder-decoder that redraws a real row, under a critic of pairs."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor
from torch.nn import functional as F

from ..encoding import ImageLayout, TableLayout
from ..nn import (
    KNOB_OF_MOVE,
    MOVE_KNOBS,
    SMALL_MOVE,
    ConvDecoder,
    ConvEncoder,
    Linear,
    RandomSource,
    affine_grid,
    between,
    clip,
    draw_move,
    resample,
    shift_within_pixel,
    small_move,
    smooth_field,
    unit_gradient_penalty,
)
from ..samplers import VaryingSampler
from ..synthesis import (
    NO_START,
    Anchors,
    Augmenter,
    RealRows,
    Step,
    Synthesizer,
    TableAugmenter,
    output_moves,
)
from ..training import Batch, Batches, Settings, Update
from ._gan import GAN


class UNetAugmenter(Augmenter):
    """The paper's U-Net, from an image and noise to another image."""

    encoder: ConvEncoder
    decoder: ConvDecoder

    def draw(self, images: Tensor, random: RandomSource) -> tuple[Tensor, Tensor, Tensor]:
        latents, maps = self.encoder.features(images)
        z = random.normal(*latents.shape)
        return self.decoder(torch.cat([latents, z], 1), maps).tanh(), latents, z

    def forward(self, images: Tensor, random: RandomSource) -> Tensor:
        return self.draw(images, random)[0]


class BoundedUNetAugmenter(UNetAugmenter):
    """A U-Net that only bends an image and retouches its edges, each with a mean of zero.

    On a short budget a free U-Net wipes out its input before the critic has learned what a pair
    is, and a bounded one with any bias pulls every image the same way.
    """

    strength: float = 1.0  # of the random move that a sample also gets
    move_limits: tuple[float, ...] = SMALL_MOVE
    max_bend: float = 0.1
    max_retouch: float = 0.2  # of the contrast around a pixel
    bend_side: int = 6
    knobs = (*MOVE_KNOBS, "bend", "retouch")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.bender = Linear(self.encoder.n_out, 2 * self.bend_side**2, gain=0.5)

    def forward(self, images: Tensor, random: RandomSource, kept: Tensor | None = None) -> Tensor:
        drawn, latents, z = self.draw(images, random)
        drawn = drawn * random.signed(len(z), 1, 1, 1)
        edges = F.max_pool2d(images, 3, 1, 1) + F.max_pool2d(-images, 3, 1, 1)
        knots = self.bender(z * latents.sigmoid()).tanh() * random.signed(len(z), 1).sign()
        # Bending and moving in one pass keeps thin lines whole.
        size, is_sample = images.shape[2:], kept is not None
        move = draw_move(len(z), self.strength * is_sample, self.move_limits, random)
        if kept is not None:
            move, knots = move * kept[:, KNOB_OF_MOVE], knots * kept[:, -2, None]
            drawn = drawn * kept[:, -1, None, None, None]
        grid = affine_grid(move, *size)
        grid = grid + smooth_field(self.max_bend * knots, self.bend_side, size).permute(0, 2, 3, 1)
        return clip(resample(images + self.max_retouch * edges * drawn, grid, is_sample))

    def sample(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        return self(rows, random, self.kept_for(labels))

    def pass_through(self, rows: Tensor, random: RandomSource) -> Tensor:
        return shift_within_pixel(rows, random)


@dataclass(frozen=True)
class StepInputs:
    """For each anchor: another real row of its class, a variant, and a point between those."""

    anchors: Tensor
    real: Tensor
    fake: Tensor
    mixed: Tensor


class DAGAN(GAN):
    """Labels only form the pairs. Neither network sees one."""

    defaults: ClassVar[Mapping[type, Settings]] = {
        TableLayout: Settings(n_steps=200, batch_size=128, class_balance=1.0),
        ImageLayout: Settings(n_steps=400, batch_size=32, class_balance=0.0),
    }
    plain_defaults: ClassVar[Mapping[type, Settings]] = {
        TableLayout: GAN.plain_defaults[TableLayout]
    }
    real_fractions: ClassVar[Mapping[type, float]] = {ImageLayout: 0.2, TableLayout: 0.5}
    penalty_weights: ClassVar[Mapping[type, float]] = {object: 0.0}
    unit_penalty_weight = 10
    # Together these keep the critic ahead, for less than the five repeats of the paper.
    critic_repeats, generator_rate = 2, 0.3

    def build_source(self) -> Anchors:
        return Anchors(RealRows(), self._build_augmenter())

    def _build_augmenter(self, n_latents: int = 128) -> Augmenter:
        backbone, layout, recipe = self.backbone, self.layout, self.recipe
        if isinstance(layout, TableLayout):
            # With no class head to stop them, whole changes would carry rows out of their class.
            return TableAugmenter.of(backbone, layout, kept=0.4 if recipe.from_data else 1.0)
        encoder: Any = backbone.encoder(layout, n_latents)
        decoder: Any = backbone.decoder(layout, 2 * n_latents)
        if recipe.from_data:
            return BoundedUNetAugmenter(encoder, decoder, recipe.output_moves, small_move(layout))
        return UNetAugmenter(encoder, decoder)

    def output_steps(self) -> list[Step]:
        return [] if self.recipe.from_data else output_moves(self.recipe, self.layout)

    def build_critics(self) -> None:
        self.critic = self.backbone.encoder(self.layout, 1, n_rows=2)

    def unused_options(self) -> set[str]:
        return {"augmentation"}

    def untrained(self) -> Synthesizer:
        if not self.recipe.from_data:
            raise ValueError(NO_START)
        return super().untrained()

    def updates(self) -> list[Update]:
        return [
            Update("pair critic", self.critic, self.critic_loss, repeats=self.critic_repeats),
            Update("generator", self.synthesizer, self.generator_loss, rate=self.generator_rate),
        ]

    def inputs(self, batch: Batch, batches: Batches, random: RandomSource) -> StepInputs:
        augmenter, n = self.synthesizer.source.augmenter, batch.n_labelled
        real = augmenter.pass_through(batches.classmates(batch, random).rows[:n], random)
        anchors, fake = batch.rows[:n], augmenter(batch.rows[:n], random)
        return StepInputs(anchors, real, fake, between(real, fake, random))

    def score(self, inputs: StepInputs, partners: Tensor) -> Tensor:
        return self.critic(torch.cat([inputs.anchors, partners], 1))

    def critic_loss(self, inputs: StepInputs) -> Tensor:
        real = self.watched(inputs.real)
        on_fake, on_real = self.score(inputs, inputs.fake.detach()), self.score(inputs, real)
        unit_penalty = unit_gradient_penalty(self.score(inputs, inputs.mixed), inputs.mixed)
        gap = on_fake.mean() - on_real.mean()
        return gap + self.unit_penalty_weight * unit_penalty + self.penalty(on_real, real)

    def generator_loss(self, inputs: StepInputs) -> Tensor:
        return -self.score(inputs, inputs.fake).mean()


class DAGANSampler(VaryingSampler):
    """Over-sample with DAGAN, which redraws a real row as another row of its class.

    Its networks see no label, so :meth:`vary` also serves classes that it was not trained on.
    A fitted sampler holds real rows. See :class:`GANSampler` for the parameters and methods.
    """

    method = DAGAN
