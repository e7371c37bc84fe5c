"""Train the finder, cut out the defects, and decide which classes may be pasted."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...encoding import ClassRows, ImageLayout
from ...nn import RandomSource, small_move
from ...synthesis import (
    Anchors,
    Defect,
    ImageAugmenter,
    Paster,
    RealRows,
    Step,
    Synthesizer,
    Transplants,
)
from ...training import Batch, Batches, Method, Settings, Stage, Update
from ._finder import USUAL, Finder, are_sure, outline
from ._locality import SIDE, Rest, find_whole

MAX_DEFECTS, MAX_DEFECT_VALUES = 512, 2**25  # of each class
MAX_BACKGROUNDS, MAX_BACKGROUND_BYTES = 4096, 2**28
N_COMPARED, VALUES_COMPARED = 300, 2**25


class Transplant(Method):
    """It is given the background's index, and the user's regions by their rows."""

    defaults: ClassVar[Mapping[type, Settings]] = {
        ImageLayout: Settings(300, 16, class_balance=1.0, learning_rate=5e-3, betas=(0.8, 0.99))
    }
    plain_defaults: ClassVar[Mapping[type, Settings]] = {}
    real_fractions: ClassVar[Mapping[type, float]] = {ImageLayout: 0.1}
    symmetry_steps = 0  # a flip could turn one kind of defect into another
    layout: ImageLayout

    def build_source(self) -> Transplants:
        layout, limits = self.layout, tuple(2.5 * limit for limit in small_move(self.layout))
        moves = self.recipe.output_moves
        augmenter = ImageAugmenter(layout.channels, moves, limits, discrete=layout.discrete)
        return Transplants(Anchors(RealRows(max_rows=1024, max_bytes=2**27), augmenter))

    def output_steps(self) -> list[Step]:
        return []

    def build_critics(self) -> None:
        self.background, self.given = self.problem.given
        self.finder = Finder(self.layout, self.n_classes, self.background)

    def default_settings(self) -> Settings:
        """A large image has many places to learn from, so fewer of them will do."""
        settings, n_pixels = super().default_settings(), self.layout.height * self.layout.width
        return dataclasses.replace(
            settings, batch_size=int(np.clip(2**20 // n_pixels, 4, settings.batch_size))
        )

    def unused_options(self) -> set[str]:
        return {*super().unused_options(), "gaussian_start", "learn_mirroring", "mirror", "width"}

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        super().prepare(data, random)
        good = data.group(self.background, min_rows=4)
        self.finder.usual_spread.copy_(good.std((1, 2, 3), correction=0).mean())

    def stages(self, n_steps: int) -> list[Stage]:
        update = Update("finder", self.finder, self.finder.loss)
        return [Stage("finding", n_steps, self.inputs, [update])]

    def inputs(self, batch: Batch, batches: Batches, random: RandomSource) -> tuple[Tensor, Tensor]:
        good, n = batches.draw_class(self.background, random), batch.n_labelled
        images = self.finder.disturb(torch.cat([batch.rows[:n], good.rows]), good.rows, random)
        return images, torch.cat([batch.labels[:n], good.labels])

    def finalize(self, averaged: Synthesizer, data: ClassRows, random: RandomSource) -> None:
        self.finder.eval()
        n_good = int(np.clip(VALUES_COMPARED // data.encoded.row_size, 32, N_COMPARED))
        good = self._look_at(data, data.members(self.background, n_good))
        defects, rests = {}, {}
        for label in sorted(set(range(self.n_classes)) - {self.background}):
            rows = data.members(label, MAX_DEFECTS)
            small, evidence = self._look_at(data, rows)
            usual = float(np.quantile(good[1][:, label], USUAL))
            found = (outline(own, usual, self.layout.shape[1:]) for own in evidence[:, label])
            own = list(self._cut(data, label, rows.tolist(), found))
            marks = zip(own, are_sure(evidence[: len(own), label]), strict=True)
            defects[label] = [each for each, is_sure in marks if is_sure or each.row in self.given]
            if not any(row in self.given for row in rows.tolist()):  # else the user has said so
                rests[label] = Rest.of(small[: len(own)], good[0], self._small_masks(own))
        self.finder.train()
        local = sorted(defects.keys() - find_whole(rests, good[0]))
        self._keep(averaged, data, [own for label in local for own in defects[label]])

    def finalize_untrained(self, start: Synthesizer, data: ClassRows, random: RandomSource) -> None:
        defects: list[Defect] = []
        for label in sorted(set(range(self.n_classes)) - {self.background}):
            rows = [
                row for row in data.members(label, data.sizes[label]).tolist() if row in self.given
            ]
            defects += self._cut(data, label, rows[:MAX_DEFECTS], [None] * len(rows))
        self._keep(start, data, defects)

    def _look_at(self, data: ClassRows, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Return small copies, and the finder's evidence."""
        size, parts = self.layout.within(SIDE).shape[1:], []
        for chunk in rows.split(max(1, 2**20 // data.encoded.row_size)):
            images = data.encoded[chunk]
            small = F.adaptive_avg_pool2d(images, size).cpu()  # type: ignore[arg-type]
            parts.append((small, self.finder.evidence(images)))
        small, evidence = map(torch.cat, zip(*parts, strict=True))
        return small, evidence

    def _cut(self, data: ClassRows, label: int, rows: list[int], found: Any) -> Iterator[Defect]:
        n_values = 0
        for row, mask in zip(rows, found, strict=False):
            image = data.encoded[row : row + 1][0].cpu().numpy()
            yield (defect := Defect.cut(row, label, image, self.given.get(row, mask)))
            if (n_values := n_values + defect.pixels.size) > MAX_DEFECT_VALUES:
                return

    def _small_masks(self, defects: list[Defect]) -> Tensor:
        size, small = self.layout.within(SIDE).shape[1:], []
        for defect in defects:
            mask = torch.zeros(1, *self.layout.shape[1:], dtype=torch.float32)
            mask[0][defect.window] = torch.from_numpy(defect.mask).float()
            small.append(F.adaptive_max_pool2d(mask, size))
        return torch.stack(small)

    def _keep(self, synthesizer: Synthesizer, data: ClassRows, defects: list[Defect]) -> None:
        if defects:
            encoded = data.encoded
            limit = np.clip(MAX_BACKGROUND_BYTES // encoded.stored[0].nbytes, 16, MAX_BACKGROUNDS)
            good = encoded.stored_at(data.members(self.background, int(limit)))
            ends = (
                own.expand(self.layout.channels, 1, 1) for own in (encoded.scale, encoded.shift)
            )
            parts: Any = (own.cpu().contiguous().numpy() for own in (good, *ends))
            synthesizer.source.paster = Paster(defects, *parts)
