"""Per-class Gaussians, from which a generator starts before it has learned anything."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ._noise import Noise

N_QUANTILES = 256
MAX_SKEW = 2.0
MOSTLY_ONE_VALUE = 0.5


class ClassGaussians(nn.Module):
    """Each class's mean and a factor of its covariance, so few rows in many columns are sound."""

    means: Tensor
    factors: Tensor

    def __init__(self, max_rank: int) -> None:
        super().__init__()
        self.max_rank = max_rank
        self.register_buffer("means", torch.empty(0))
        self.register_buffer("factors", torch.empty(0))

    def fit(self, groups: Iterable[Tensor], noise: Noise) -> None:
        fitted = [self._fit_one(group.flatten(1), noise) for group in groups]
        self.means = torch.stack([mean for mean, _ in fitted])
        self.factors = nn.utils.rnn.pad_sequence([factor for _, factor in fitted], batch_first=True)

    def _fit_one(self, rows: Tensor, noise: Noise) -> tuple[Tensor, Tensor]:
        mean = rows.mean(0)
        factor = (rows - mean) / math.sqrt(max(len(rows) - 1, 1))
        if min(rows.shape) <= self.max_rank:
            return mean, torch.linalg.qr(factor, mode="r").R
        # Random mixtures keep fine detail, where the leading components alone would blur it.
        return mean, noise.normal(self.max_rank, len(rows)) @ factor / math.sqrt(self.max_rank)

    def forward(self, labels: Tensor, noise: Noise, spread: float) -> Tensor:
        return self.means[labels] + spread * self.deviations(labels, noise)

    def deviations(self, labels: Tensor, noise: Noise) -> Tensor:
        rank = self.factors.shape[1]
        rows = labels[:, None] * rank + torch.arange(rank, device=labels.device)
        # A weighted sum of each class's own factor rows, with no copy of them for each sample.
        weights = noise.normal(len(labels), rank)
        return F.embedding_bag(
            rows, self.factors.flatten(0, 1), mode="sum", per_sample_weights=weights
        )


class ClassMarginals(nn.Module):
    """Turns standard normal scores into table rows with each class's own column distributions.

    A number that is far from normal within its class (skewed, two-valued or mostly one value)
    follows that class's own quantiles. A category's output is a score whose largest entry wins.
    """

    means: Tensor
    spreads: Tensor
    quantiles: Tensor
    by_quantile: Tensor

    def __init__(self, n_numbers: int) -> None:
        super().__init__()
        self.n_numbers = n_numbers
        for name in ("means", "spreads", "quantiles", "by_quantile"):
            self.register_buffer(name, torch.empty(0))

    def fit_columns(self, groups: Iterable[Tensor]) -> Iterable[Tensor]:
        """Return each group's scores."""
        scores, *statistics = zip(*map(self._describe, groups), strict=True)
        self.means, self.spreads, self.quantiles, self.by_quantile = map(torch.stack, statistics)
        return scores

    def _describe(self, rows: Tensor) -> tuple[Tensor, ...]:
        numbers, shares = (
            rows[:, : self.n_numbers].T.contiguous(),
            rows[:, self.n_numbers :].mean(0),
        )
        ordered = numbers.sort().values
        below = torch.searchsorted(ordered, numbers)
        up_to = torch.searchsorted(ordered, numbers, right=True)
        skew = _standardize(numbers.T).pow(3).mean(0).abs()
        by_quantile = (skew > MAX_SKEW) | ((up_to - below).amax(1) >= MOSTLY_ONE_VALUE * len(rows))
        ranks = torch.special.ndtri((below + up_to).float() / (2 * len(rows)))
        scores = torch.cat(
            [ranks.where(by_quantile[:, None], numbers).T, rows[:, self.n_numbers :]], 1
        )
        middles = torch.arange(1, 2 * N_QUANTILES, 2, device=rows.device)
        thresholds = torch.special.ndtri(shares.clamp(1e-6, 1 - 1e-6))
        return (
            _standardize(scores),
            torch.cat([numbers.mean(1), thresholds]),
            torch.cat([_spread(numbers.T), torch.ones_like(shares)]),
            ordered[:, middles * len(rows) // (2 * N_QUANTILES)],
            by_quantile,
        )

    def rows_at(self, scores: Tensor, labels: Tensor) -> Tensor:
        rows = self.means[labels] + self.spreads[labels] * scores
        levels = (torch.special.ndtr(scores[:, : self.n_numbers]) * N_QUANTILES).long()
        columns = torch.arange(self.n_numbers, device=labels.device)
        ranked = self.quantiles[labels[:, None], columns, levels.clamp(max=N_QUANTILES - 1)]
        rows[:, : self.n_numbers] = ranked.where(
            self.by_quantile[labels], rows[:, : self.n_numbers]
        )
        return rows


class ClassCopulas(ClassMarginals):
    """Per-class Gaussians for table rows: the class's marginals, and its scores' correlations."""

    def __init__(self, n_numbers: int, max_rank: int) -> None:
        super().__init__(n_numbers)
        self.scores = ClassGaussians(max_rank)

    def fit(self, groups: Iterable[Tensor], noise: Noise) -> None:
        self.scores.fit(self.fit_columns(groups), noise)

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        return self.rows_at(self.scores.deviations(labels, noise), labels)


def _spread(rows: Tensor) -> Tensor:
    return ((rows - rows.mean(0)).square().sum(0) / max(len(rows) - 1, 1)).sqrt()


def _standardize(rows: Tensor) -> Tensor:
    return (rows - rows.mean(0)) / _spread(rows).clamp(min=1e-4)
