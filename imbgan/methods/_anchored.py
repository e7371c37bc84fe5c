"""The anchored GAN: learn how rows of one class vary, and vary the rare class's real rows."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from sklearn.base import clone
from torch import Tensor, nn
from torch.nn import functional as F

from ..data import ClassRows, ImageLayout, Layout, SignalLayout, TableLayout, for_layout
from ..nn import (
    KNOB_OF_MOVE,
    MOVE_KNOBS,
    SMALL_MOVE,
    Backbone,
    RandomSource,
    affine_grid,
    clip,
    fake_loss,
    real_loss,
    resample,
    shift_within_pixel,
    small_move,
    smooth_field,
)
from ..samplers import VaryingSampler
from ..synthesis import Anchors, Augmenter, RealRows, Step, TableAugmenter
from ..training import Batch, Batches, Problem, Settings, Update
from ._class_head import StepInputs
from ._mfcgan import MFCGAN


class ImageAugmenter(Augmenter):
    """Moves, bends and re-lights an image at random, and learns how far each change may go.

    The changes do not depend on the image. A network that chooses them pulls images towards the
    class's typical one, which loses the variety that a classifier needs.
    """

    channels: int
    strength: float = 1.0  # scales the moves and bends of samples
    # The most that each kind of change can reach. Bends are in half-sides; tones are logarithms.
    max_move: tuple[float, ...] = tuple(2.5 * limit for limit in SMALL_MOVE)
    max_bend: float = 0.15
    max_tone: float = 1.0
    max_tint: float = 0.4
    bend_side: int = 6
    light_side: int = 4
    speed: float = 50  # lets Adam cross a spread's whole range within a hundred steps
    discrete: tuple[int, ...] = ()  # channels that move with the others, but keep their values
    knobs = (*MOVE_KNOBS, "bend", "focus", "colour", "brightness")
    takes_any_size = True

    @classmethod
    def of(cls, backbone: Backbone, layout: ImageLayout) -> Augmenter:
        return cls(
            layout.channels,
            backbone.output_moves,
            tuple(2.5 * limit for limit in small_move(layout)),
            discrete=layout.discrete,
        )

    def __post_init__(self) -> None:
        super().__post_init__()
        groups = [
            list(self.max_move),
            [self.max_bend] * 2 * self.bend_side**2,
            [self.max_tone] * 5,
            [self.max_tint] * self.channels,
            [self.max_tint] * self.light_side**2,
        ]
        self.sizes = [len(group) for group in groups]
        limits = torch.tensor([limit for group in groups for limit in group], dtype=torch.float32)
        self.limits = nn.Buffer(limits, persistent=False)
        smooth = [channel for channel in range(self.channels) if channel not in self.discrete]
        self.smooth = nn.Buffer(torch.tensor(smooth, dtype=torch.long), persistent=False)
        self.spreads = nn.Parameter(torch.full_like(limits, -0.5 / self.speed))
        bend, focus, colour, brightness = range(len(MOVE_KNOBS), len(self.knobs))
        tones = [focus, colour, brightness, brightness, brightness]
        self.knob_of_change = [*KNOB_OF_MOVE, *[bend] * self.sizes[1], *tones]
        self.knob_of_change += [colour] * self.sizes[3] + [brightness] * self.sizes[4]

    def forward(self, images: Tensor, random: RandomSource, kept: Tensor | None = None) -> Tensor:
        # A triangular draw favours small changes, and is bounded.
        draws = random.signed(2, len(images), len(self.limits)).mean(0)
        changes = draws * self.limits * (self.speed * self.spreads).sigmoid()
        strength, size = 1.0, images.shape[2:]
        if kept is not None:
            changes, strength = changes * kept[:, self.knob_of_change], self.strength
        move, bend, tones, tint, light = changes.split(self.sizes, 1)
        grid = affine_grid(move * strength, *size)
        grid = grid + smooth_field(bend * strength, self.bend_side, size).permute(0, 2, 3, 1)
        moved = resample(images, grid, sharp=kept is not None)
        tint, light = tint[..., None, None], smooth_field(light, self.light_side, size)
        if not self.discrete:
            return self.retouch(moved, tones, tint, light)
        smooth, tint = (part.index_select(1, self.smooth) for part in (moved, tint))
        retouched = self.retouch(smooth, tones, tint, light) if len(self.smooth) else smooth
        return clip(moved).index_copy(1, self.smooth, retouched)

    def retouch(self, images: Tensor, tones: Tensor, tint: Tensor, light: Tensor) -> Tensor:
        focus, saturation, contrast, gamma, gain = tones[..., None, None, None].unbind(1)
        level = (images + 1) / 2
        level = level.lerp(F.avg_pool2d(level, 3, 1, 1, count_include_pad=False), focus)
        level = level.lerp(level.mean(1, keepdim=True), saturation)
        level = level.lerp(level.mean((1, 2, 3), keepdim=True), contrast / 2).clamp(0, 1)
        # A gamma-like curve whose slope stays finite at black.
        level = level / (level + (1 - level) * gamma.exp())
        return clip(level * (gain + (tint + light)).exp() * 2 - 1)

    def sample(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        return self(rows, random, self.kept_for(labels))

    def pass_through(self, rows: Tensor, random: RandomSource) -> Tensor:
        return shift_within_pixel(rows, random)


class SignalAugmenter(ImageAugmenter):
    """Shifts, stretches and warps time, and scales each channel about its own mean."""

    def retouch(self, images: Tensor, tones: Tensor, tint: Tensor, light: Tensor) -> Tensor:
        focus, _, size, _, offset = tones[..., None, None, None].unbind(1)
        smooth = F.avg_pool2d(images, (1, 3), 1, (0, 1), count_include_pad=False)
        mean, spread = (
            images.mean(3, keepdim=True),
            images.detach().std(3, correction=0, keepdim=True),
        )
        swing = (images.lerp(smooth, focus) - mean) * (size / 2 + tint + light).exp()
        return clip(mean + swing + offset * spread / 2)


@dataclass(frozen=True)
class PairInputs(StepInputs):
    """``fake`` varies ``anchors``, and ``real`` holds a classmate of each."""

    anchors: Tensor

    def pairs(self, partners: Tensor) -> Tensor:
        return torch.cat([self.anchors, partners[: len(self.anchors)]], 1)


class AnchoredGAN(MFCGAN):
    """MFC-GAN keeps variants real and in their class; a pair critic makes them differ."""

    augmenters: ClassVar[Mapping[type, Any]] = {
        SignalLayout: SignalAugmenter,
        ImageLayout: ImageAugmenter,
        TableLayout: TableAugmenter,
    }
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
        augmenter = for_layout(self.augmenters, self.layout).of(self.backbone, self.layout)
        return Anchors(RealRows(), augmenter)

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
