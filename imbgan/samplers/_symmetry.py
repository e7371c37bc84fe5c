"""Learn which reflections leave images as plausible as they were."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..data import Layout
from ..nn import Backbone, Mirror, Noise
from ..training import Batch, Move, Stage, TrainingSet

# Every fourth row of a class is kept from the judge, so that memorising does not pass for skill.
HOLD_OUT_EVERY = 4
N_STEPS = 200
N_TEST_ROWS = 256
MAX_ADVANTAGE = 0.1  # over guessing
MAX_LEAN = 0.1  # the share of a reflection's change that a class's rows may have in common


class SymmetryJudge(nn.Module):
    """Guesses which reflection, if any, a real row was given. What it cannot see is harmless."""

    def __init__(self, backbone: Backbone, layout: Layout, mirror: Mirror, noise: Noise) -> None:
        super().__init__()
        self.mirror, self.n_flips = mirror, mirror.n_flips
        self.network = backbone.discriminator(layout, self.n_flips + 1, noise)

    def stages(self, n_steps: int) -> list[Stage]:
        # A half-trained judge would see no asymmetry, so a short fit mirrors nothing.
        if not self.n_flips or n_steps < N_STEPS:
            return []
        move = Move("symmetry judge", self.network, self.loss, rate=2.0)
        return [Stage("symmetry", N_STEPS, self.deal, [move], self.allow_harmless)]

    def deal(self, batch: Batch, data: TrainingSet, noise: Noise) -> tuple[Tensor, Tensor, Tensor]:
        choices = noise.below(torch.full_like(batch.labels, self.n_flips + 1))
        return self._reflect(batch.rows, choices), choices, batch.places % HOLD_OUT_EVERY > 0

    def loss(self, deal: tuple[Tensor, Tensor, Tensor]) -> Tensor:
        rows, choices, is_used = deal
        return (F.cross_entropy(self.network(rows), choices, reduction="none") * is_used).mean()

    @torch.no_grad()
    def allow_harmless(self, data: TrainingSet) -> None:
        """Allow the reflections that the judge can hardly tell from held-out rows."""
        wins = []
        for code in range(data.n_classes):
            held_out = data.members(code, data.sizes[code])[::HOLD_OUT_EVERY][:N_TEST_ROWS]
            wins.append(self._wins(data.encoded[held_out]))
        # With few rows, the standard error alone rules mirroring out.
        standard_error = 0.5 / sum(map(len, wins)) ** 0.5
        advantage = (torch.cat(wins).mean(0) - 0.5).abs()
        is_unseen = advantage + standard_error < MAX_ADVANTAGE
        # The judge sees no labels, so it misses a reflection that turns one class into another.
        leans = [self._leans(data.group(code)) for code in range(data.n_classes)]
        self.mirror.allowed.copy_(is_unseen & ~torch.stack(leans).any(0))

    def _leans(self, rows: Tensor) -> Tensor:
        """Mark the reflections that shift a class's mean by more than chance would."""
        leans = []
        for i in range(self.n_flips):
            shifts = (self._reflect(rows, rows.new_full((len(rows),), i)) - rows).flatten(1)
            limit = (MAX_LEAN + 3 / len(rows)) * shifts.square().mean()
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
