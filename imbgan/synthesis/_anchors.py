"""A source that varies real rows."""

from typing import ClassVar

import torch
from torch import Tensor

from ..encoding import ClassRows, Encoded
from ..nn import RandomSource, fitted
from ._synthesizer import Adjustable, Source


class Augmenter(Adjustable):
    """Makes one variant of each row. A critic sees ``forward``, and users get ``sample``.

    It learns with no label, so what the common classes teach it carries over to the rare ones.
    """

    knobs: ClassVar[tuple[str, ...]] = ()
    takes_any_size: ClassVar[bool] = False

    def prepare(self, anchors: Encoded) -> None:
        """Take what is needed from the stored rows, before training."""

    def sample(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        return self(rows, random)

    def pass_through(self, rows: Tensor, random: RandomSource) -> Tensor:
        """Give real rows any side effect of ``forward``, so that critics cannot go by it."""
        return rows


class RealRows(Source):
    """Draws a real row of the class."""

    max_rows: int = 4096  # of each class
    max_bytes: int = 2**29  # of all the classes, unless that leaves each under 64 rows
    stored: Tensor = fitted()
    scale: Tensor = fitted()
    shift: Tensor = fitted()
    slots: Tensor = fitted()
    counts: Tensor = fitted()

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        n_fitting = self.max_bytes // (data.encoded.stored[0].nbytes * data.n_classes)
        limit = min(self.max_rows, max(n_fitting, 64))
        members = [data.members(label, limit) for label in range(data.n_classes)]
        self.stored = data.encoded.stored_at(torch.cat(members))
        self.scale, self.shift = data.encoded.scale, data.encoded.shift
        if data.encoded.slots is not None:
            self.slots = data.encoded.slots
        self.counts = data.counts.new_tensor([len(rows) for rows in members])

    @property
    def encoded(self) -> Encoded:
        slots = self.slots if len(self.slots) else None
        return Encoded(self.stored, self.scale, self.shift, slots=slots)

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        starts = self.counts.cumsum(0) - self.counts
        return self.encoded[starts[labels] + random.below(self.counts[labels])]


class Anchors(Source):
    """Draws a real row of the class, its anchor, and varies it."""

    rows: RealRows
    augmenter: Augmenter

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        self.rows.prepare(data, random)
        self.augmenter.prepare(self.rows.encoded)

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.augmenter(self.rows(labels, random), random)

    def sample(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.augmenter.sample(self.rows(labels, random), labels, random)

    def untrained(self) -> Source:
        """An augmenter starts with moderate changes, so it needs no training to be of use."""
        return self
