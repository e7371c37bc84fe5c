"""Learn which reflections leave images as plausible as they were."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..encoding import ClassRows, Layout
from ..nn import Backbone, RandomSource, initialize
from ..synthesis import Mirror
from ._batches import Batch, Batches
from ._settings import Settings
from ._stage import Stage, Update
from ._stepper import Stepper

SYMMETRY_STEPS = 200


class SymmetryTest(nn.Module):
    """A network guesses how a real image was reflected. What it cannot see, ``mirror`` allows.

    It runs as a stage of a sampler's training, or by itself.
    """

    hold_out_every = 4  # so that memorising does not pass for skill
    n_test_rows = 256
    max_advantage = 0.1  # over guessing
    max_lean = 0.1  # the share of a reflection's change that a class's rows may have in common

    def __init__(
        self, mirror: Mirror, backbone: Backbone, layout: Layout, rate: float = 2.0
    ) -> None:
        super().__init__()
        self.mirror, self.n_flips, self.rate = mirror, mirror.n_flips, rate
        self.network = backbone.encoder(layout, self.n_flips + 1)

    def stage(self, n_steps: int) -> Stage:
        update = Update("symmetry judge", self.network, self.loss, rate=self.rate)
        return Stage("symmetry", n_steps, self.inputs, [update], self.allow_harmless)

    def run(self, data: ClassRows, random: RandomSource) -> None:
        initialize(self.to(data.device), random)
        stage, settings = self.stage(SYMMETRY_STEPS), Settings(0, 32, 0.0, graph_replay=False)
        batches = Batches(data, settings.batch_size, settings.class_balance)
        stepper = Stepper([stage], [], batches, settings, random)
        for _ in range(stage.n_steps):
            stepper(stage)
        self.allow_harmless(data)

    def inputs(self, batch: Batch, batches: Batches, random: RandomSource) -> tuple[Tensor, ...]:
        choices = random.below(torch.full_like(batch.labels, self.n_flips + 1))
        return self._reflect(batch.rows, choices), choices, batch.places % self.hold_out_every > 0

    def loss(self, inputs: tuple[Tensor, ...]) -> Tensor:
        rows, choices, is_used = inputs
        return (F.cross_entropy(self.network(rows), choices, reduction="none") * is_used).mean()

    @torch.no_grad()
    def allow_harmless(self, data: ClassRows) -> None:
        """Allow the reflections that the network can hardly tell from held-out rows."""
        wins = []
        for label in range(data.n_classes):
            held_out = data.members(label, data.sizes[label])[:: self.hold_out_every]
            wins.append(self._wins(data.encoded[held_out[: self.n_test_rows]]))
        # With few rows, the standard error alone rules mirroring out.
        standard_error = 0.5 / sum(map(len, wins)) ** 0.5
        advantage = (torch.cat(wins).mean(0) - 0.5).abs()
        is_unseen = advantage + standard_error < self.max_advantage
        # The network sees no labels, so it misses a reflection that turns one class into another.
        leans = [self._leans(group) for group in data.labelled.groups()]
        self.mirror.allowed.copy_(is_unseen & ~torch.stack(leans).any(0))

    def _leans(self, rows: Tensor) -> Tensor:
        """Mark the reflections that shift a class's mean by more than chance would."""
        leans = []
        for i in range(self.n_flips):
            shifts = (self._reflect(rows, rows.new_full((len(rows),), i)) - rows).flatten(1)
            limit = (self.max_lean + 3 / len(rows)) * shifts.square().mean()
            leans.append(shifts.mean(0).square().mean() > limit)
        return torch.stack(leans)

    def _wins(self, rows: Tensor) -> Tensor:
        on_real, wins = self.network(rows), []
        for i in range(self.n_flips):
            on_flipped = self.network(self._reflect(rows, rows.new_full((len(rows),), i)))
            margin = (on_flipped - on_real)[:, i] - (on_flipped - on_real)[:, -1]
            wins.append((margin.sign() + 1) / 2)
        return torch.stack(wins, 1)

    def _reflect(self, rows: Tensor, choices: Tensor) -> Tensor:
        return self.mirror.flip(
            rows, choices[:, None] == torch.arange(self.n_flips, device=rows.device)
        )
