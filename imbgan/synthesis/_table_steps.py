"""Output steps for tables."""

import torch
from torch import Tensor

from ..encoding import ClassRows
from ..nn import OneHot, RandomSource, fitted
from ._copula import Marginals
from ._synthesizer import Draw, Step


class PickCategories(Step):
    one_hot: OneHot

    def forward(self, rows: Tensor, *_: object) -> Tensor:
        return self.one_hot(rows)


class MatchRanks(Step):
    """Gives each column its class's own distribution, by rank.

    A network that starts from nothing blurs spikes and narrows a small class. With this, it only
    has to learn how the columns go together.
    """

    marginals: Marginals
    rows_per_quantile: int = 4
    knots: Tensor = fitted()

    def fit(self, draw: Draw, data: ClassRows, random: RandomSource) -> None:
        self.marginals.fit(data.labelled.groups())
        every, knots = self.rows_per_quantile, []
        for label in range(data.n_classes):
            labels = torch.full((every * self.marginals.n_quantiles,), label, device=data.device)
            knots.append(draw(labels, random).sort(0).values[every::every].T)
        self.knots = torch.stack(knots)

    def forward(self, rows: Tensor, labels: Tensor, random: RandomSource) -> Tensor:
        if not len(self.knots):  # a preview during training
            return rows
        # A binary search, since searchsorted would need a copy of the class's knots for each row.
        columns, n_levels = torch.arange(rows.shape[1], device=rows.device), self.knots.shape[2] + 1
        levels, step = torch.zeros_like(rows, dtype=torch.long), n_levels
        while step := step // 2:
            levels += step * (rows > self.knots[labels[:, None], columns, levels + step - 1])
        ranks = ((levels + random.uniform(*rows.shape)) / n_levels).clamp(1e-4, 1 - 1e-4)
        return self.marginals(torch.special.ndtri(ranks), labels)
