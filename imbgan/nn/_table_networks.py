"""Generators for tables."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn

from ..data import TableLayout
from ._gaussians import N_QUANTILES, ClassCopulas, ClassMarginals
from ._layers import MLP, NEAR_ZERO, label_vector, straight_through
from ._noise import Noise

NOISE_SIZE = 32
N_MATCHING_ROWS = 4 * N_QUANTILES
MAX_RANK = 256
# The game pulls a small class onto its few rows. One of this size keeps half of its correction.
HALF_TRUST = 30
# In the class's standard deviations, so that a game gone wrong cannot carry rows out of the class.
MAX_CORRECTION = 1.5
# Turns a category's normal score into a logit of about the same sharpness.
LOGIT_SCALE = 2.0


class HardCategories(nn.Module):
    """Make each category block one-hot, with a softmax's gradient, in one pass over all blocks."""

    slots: Tensor

    def __init__(self, layout: TableLayout) -> None:
        super().__init__()
        self.n_numbers, self.sizes = layout.n_numbers, layout.category_sizes
        self.widest = max(self.sizes, default=0)
        slots = [i * self.widest + j for i, size in enumerate(self.sizes) for j in range(size)]
        self.register_buffer("slots", torch.tensor(slots, dtype=torch.long), persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        if not self.sizes:
            return rows
        padded = rows.new_full((len(rows), len(self.sizes) * self.widest), -torch.inf)
        logits = padded.index_copy(1, self.slots, rows[:, self.n_numbers :] * LOGIT_SCALE)
        soft = logits.view(len(rows), -1, self.widest).softmax(2)
        hard = torch.zeros_like(soft).scatter_(2, soft.argmax(2, keepdim=True), 1.0)
        categories = straight_through(hard, soft).flatten(1).index_select(1, self.slots)
        return torch.cat([rows[:, : self.n_numbers], categories], 1)


class TableGenerator(nn.Module):
    """An MLP from noise and a label to a row."""

    def __init__(
        self, layout: TableLayout, n_classes: int, hidden: Sequence[int], noise: Noise
    ) -> None:
        super().__init__()
        self.n_classes, self.n_numbers = n_classes, layout.n_numbers
        self.network = MLP([NOISE_SIZE + n_classes, *hidden, *layout.shape], noise)
        self.harden = HardCategories(layout)

    def start_from(self, groups: Iterable[Tensor], noise: Noise) -> None:
        """This generator learns everything in training."""

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        inputs = [noise.normal(len(labels), NOISE_SIZE), label_vector(labels, self.n_classes)]
        rows = self.network(torch.cat(inputs, 1))
        uniform = noise.uniform(len(rows), rows.shape[1] - self.n_numbers).clamp(min=1e-9)
        gumbel = -(-uniform.log()).log() / LOGIT_SCALE
        return self.harden(rows + nn.functional.pad(gumbel, (self.n_numbers, 0)))


class ResidualTableGenerator(nn.Module):
    """Noise shaped by the class's Gaussian, and an MLP that learns what to add to it."""

    trust: Tensor

    def __init__(
        self, layout: TableLayout, n_classes: int, hidden: Sequence[int], noise: Noise
    ) -> None:
        super().__init__()
        self.n_classes = n_classes
        self.start = ClassCopulas(layout.n_numbers, MAX_RANK)
        self.register_buffer("trust", torch.empty(0))
        (width,) = layout.shape
        self.network = MLP([width + n_classes, *hidden, width], noise, NEAR_ZERO)
        self.harden = HardCategories(layout)

    def start_from(self, groups: Iterable[Tensor], noise: Noise) -> None:
        groups = list(groups)
        self.start.fit(groups, noise)
        self.trust = groups[0].new_tensor([len(rows) / (len(rows) + HALF_TRUST) for rows in groups])

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        rows = self.start(labels, noise)
        inputs = torch.cat([self.harden(rows), label_vector(labels, self.n_classes)], 1)
        bounded = (self.network(inputs) / MAX_CORRECTION).tanh() * MAX_CORRECTION
        correction = bounded * self.start.spreads[labels]
        return self.harden(
            rows + (correction if self.training else correction * self.trust[labels, None])
        )


class MatchedOutput(nn.Module):
    """Gives each column of a trained generator's rows its class's own distribution, by rank.

    A network that starts from nothing blurs spikes and narrows a small class. With this, it only
    has to learn how the columns go together.
    """

    knots: Tensor

    def __init__(self, generator: nn.Module, layout: TableLayout, is_matched: bool) -> None:
        super().__init__()
        self.generator, self.is_matched = generator, is_matched
        self.marginals, self.harden = ClassMarginals(layout.n_numbers), HardCategories(layout)
        self.register_buffer("knots", torch.empty(0))

    def match(self, groups: Iterable[Tensor], noise: Noise) -> None:
        if not self.is_matched:
            return
        self.marginals.fit_columns(groups)
        every, knots = N_MATCHING_ROWS // N_QUANTILES, []
        for code in range(len(self.marginals.means)):
            rows = self.generator(torch.full((N_MATCHING_ROWS,), code, device=noise.device), noise)
            knots.append(rows.sort(0).values[every::every].T)
        self.knots = torch.stack(knots)

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        rows = self.generator(labels, noise)
        if self.training or not len(self.knots):
            return self.harden(rows)
        # A binary search, since searchsorted would need a copy of the class's knots for each row.
        columns = torch.arange(rows.shape[1], device=rows.device)
        levels, step = torch.zeros_like(rows, dtype=torch.long), N_QUANTILES
        while step := step // 2:
            levels += step * (rows > self.knots[labels[:, None], columns, levels + step - 1])
        ranks = ((levels + noise.uniform(*rows.shape)) / N_QUANTILES).clamp(1e-4, 1 - 1e-4)
        return self.harden(self.marginals.rows_at(torch.special.ndtri(ranks), labels))
