"""A source of rows, and the steps that its rows pass through on their way out."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ..encoding import ClassRows
from ..nn import Part, RandomSource, ResNetGenerator

Draw = Callable[[Tensor, RandomSource], Tensor]
Critic = Callable[[Tensor, int], Tensor]  # scores rows of one class; higher is more real
NO_START = (
    "n_steps=0 gives the start alone, but this generator starts from nothing and would return "
    "noise. Train it, or use a backbone with gaussian_start=True."
)


class Adjustable(Part):
    """Has named changes, which the class check can weaken for one class at a time."""

    knobs: ClassVar[tuple[str, ...]]

    def __post_init__(self) -> None:
        self.kept_by_class: Tensor = nn.Buffer(
            torch.empty(0)
        )  # (classes, knobs); empty if all are whole

    def kept_for(self, labels: Tensor) -> Tensor:
        if len(self.kept_by_class):
            return self.kept_by_class[labels]
        return torch.ones(len(labels), len(self.knobs), dtype=torch.float32, device=labels.device)


class Source(Part):
    """Makes a row for each class index. A critic sees ``forward``, and users get ``sample``."""

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        """Take what is needed from the real rows, before any training."""

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        raise NotImplementedError

    def sample(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self(labels, random)

    def oversample(self, labels: Tensor, random: RandomSource) -> Tensor:
        """Make the rows that ``fit_resample`` adds, which may spread more widely than real ones."""
        return self.sample(labels, random)

    def needs_held_out_rows(self) -> bool:
        return False

    def refine(self, critic: Critic, held_out: ClassRows, random: RandomSource) -> None:
        """Decide what to keep of the training, by rows that the critic has never seen."""

    def finalize(self, data: ClassRows, random: RandomSource) -> None:
        """Adjust the averaged copy after training. Replace buffers; never write into them."""

    def untrained(self) -> "Source":
        """Return the source that ``n_steps=0`` gives."""
        if any(weight.requires_grad for weight in self.parameters()):
            raise ValueError(NO_START)
        return self

    def serves(self, label: int) -> bool:
        return True

    def is_judged(self, label: int) -> bool:
        """Tell whether a class's rows should look like its real ones, as a whole."""
        return True


class Step(Part):
    """Changes rows on their way out. No critic sees it."""

    def fit(self, draw: Draw, data: ClassRows, random: RandomSource) -> None:
        """Learn from the real rows, and from ``draw``, which gives the rows reaching this step."""

    def forward(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        raise NotImplementedError


class Synthesizer(Source):
    source: Any
    steps: Sequence[Step]

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        self.source.prepare(data, random)

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.source(labels, random)

    def sample(self, labels: Tensor, random: RandomSource, n_steps: int | None = None) -> Tensor:
        return self.finish(self.source.sample(labels, random), labels, random, n_steps)

    def oversample(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.finish(self.source.oversample(labels, random), labels, random)

    def vary(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        """Make a variant of each row. Only a source with an augmenter can."""
        return self.finish(self.source.augmenter.sample(rows, labels, random), labels, random)

    @property
    def varies_rows(self) -> bool:
        return hasattr(self.source, "augmenter")

    def has_two_kinds(self) -> bool:
        """Tell whether ``oversample`` gives other rows than ``sample`` does."""
        return any(getattr(part, "widens", False) for part in self.modules())

    def is_full_size(self) -> bool:
        return any(isinstance(part, ResNetGenerator) for part in self.modules())

    def finish(
        self, rows: Tensor, labels: Tensor, random: RandomSource, n_steps: int | None = None
    ) -> Tensor:
        """Pass rows through the steps, or through the first ``n_steps``."""
        for step in list(self.steps)[:n_steps]:
            rows = step(rows, labels, random)
        return rows

    def finalize(self, data: ClassRows, random: RandomSource) -> None:
        self.source.finalize(data, random)
        for place, step in enumerate(self.steps):
            step.fit(functools.partial(self.sample, n_steps=place), data, random)

    def untrained(self) -> "Synthesizer":
        return Synthesizer(self.source.untrained(), list(self.steps))

    def serves(self, label: int) -> bool:
        return self.source.serves(label)
