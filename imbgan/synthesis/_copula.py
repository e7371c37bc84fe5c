"""A Gaussian copula for each class of a table."""

from collections.abc import Iterable

import torch
from torch import Tensor

from ..encoding import ClassRows, TableLayout
from ..nn import OneHot, Part, RandomSource, fitted
from ._gaussians import Gaussians
from ._synthesizer import Source


class Marginals(Part):
    """Turns standard normal scores into table rows with each class's own column distributions.

    A number that is far from normal within its class (skewed, in clusters or mostly one value)
    follows that class's own quantiles. A category's output is a score whose largest entry wins.
    """

    layout: TableLayout
    n_quantiles: int = 256
    max_skew: float = 2.0
    mostly_one_value: float = 0.5
    # A class of fewer rows gives the class check too little to tell that it comes in clusters.
    ample_rows: int = 16
    means: Tensor = fitted()
    spreads: Tensor = fitted()
    by_quantile: Tensor = fitted()
    quantiles: Tensor = fitted()  # every class's, end to end; a small class has one for each row
    n_kept: Tensor = fitted()

    def fit(self, groups: Iterable[Tensor]) -> tuple[Tensor, ...]:
        """Return each group's scores."""
        scores, quantiles, *statistics = zip(*map(self._describe, groups), strict=True)
        self.means, self.spreads, self.by_quantile = map(torch.stack, statistics)
        self.quantiles = torch.cat(quantiles)
        self.n_kept = torch.tensor([len(own) for own in quantiles], device=self.means.device)
        return scores

    def _describe(self, rows: Tensor) -> tuple[Tensor, ...]:
        n, n_numbers = len(rows), self.layout.n_numbers
        numbers, categories = rows[:, :n_numbers].T.contiguous(), rows[:, n_numbers:]
        ordered = numbers.sort().values
        below = torch.searchsorted(ordered, numbers)
        up_to = torch.searchsorted(ordered, numbers, right=True)
        is_skewed = _standardize(numbers.T).pow(3).mean(0).abs() > self.max_skew
        is_split = (ordered.diff(dim=1) > 1.2 * _spread(numbers.T)[:, None]).any(1)
        is_split &= n < self.ample_rows
        by_quantile = is_skewed | is_split | ((up_to - below).amax(1) >= self.mostly_one_value * n)
        ranks = torch.special.ndtri((below + up_to).float() / (2 * n))
        scores = torch.cat([ranks.where(by_quantile[:, None], numbers).T, categories], 1)
        n_kept = min(n, self.n_quantiles)
        middles = torch.arange(1, 2 * n_kept, 2, device=rows.device)
        thresholds = torch.special.ndtri(categories.mean(0).clamp(1e-6, 1 - 1e-6))
        return (
            _standardize(scores),
            ordered.T[middles * n // (2 * n_kept)],
            torch.cat([numbers.mean(1), thresholds]),
            torch.cat([_spread(numbers.T), torch.ones_like(thresholds)]),
            by_quantile,
        )

    def forward(self, scores: Tensor, labels: Tensor) -> Tensor:
        n_numbers, n_levels = self.layout.n_numbers, self.n_quantiles
        rows = self.means[labels] + self.spreads[labels] * scores
        levels = (torch.special.ndtr(scores[:, :n_numbers]) * n_levels).long()
        n_kept, starts = self.n_kept[labels, None], (self.n_kept.cumsum(0) - self.n_kept)[labels]
        places = (2 * levels.clamp(max=n_levels - 1) + 1) * n_kept // (2 * n_levels)
        ranked = self.quantiles.gather(0, starts[:, None] + places)
        rows[:, :n_numbers] = ranked.where(self.by_quantile[labels], rows[:, :n_numbers])
        return rows


class Copula(Source):
    """Each class's marginals, and the correlations of its normal scores."""

    marginals: Marginals
    scores: Gaussians
    one_hot: OneHot

    @classmethod
    def of(cls, layout: TableLayout, max_rank: int = 256) -> "Copula":
        return cls(Marginals(layout), Gaussians(layout.shape, max_rank, 1.0), OneHot(layout))

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        self.scores.fit(self.marginals.fit(data.groups()), data.sizes, random)

    def soft(self, labels: Tensor, random: RandomSource) -> Tensor:
        """Return rows whose categories are still scores."""
        return self.marginals(self.scores.deviations(labels, random), labels)

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.one_hot(self.soft(labels, random))


def _spread(rows: Tensor) -> Tensor:
    return ((rows - rows.mean(0)).square().sum(0) / max(len(rows) - 1, 1)).sqrt()


def _standardize(rows: Tensor) -> Tensor:
    return (rows - rows.mean(0)) / _spread(rows).clamp(min=1e-4)
