"""A Gaussian for each class."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional as F

from ..encoding import ClassRows
from ..nn import RandomSource, clip, fitted
from ._synthesizer import Source


class Gaussians(Source):
    """Each class's mean and a factor of its covariance, so few rows in many columns are sound."""

    shape: tuple[int, ...]
    max_rank: int = 64
    spread: float = 1.2  # of samples, since a few rows understate their class's variety
    means: Tensor = fitted()
    factors: Tensor = fitted()  # every class's rows, end to end
    ranks: Tensor = fitted()
    places: Tensor = fitted()  # from 0 to the largest rank

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        self.fit(data.groups(), data.sizes, random)

    def fit(self, groups: Iterable[Tensor], sizes: list[int], random: RandomSource) -> None:
        """``sizes`` bounds the groups, so that the factors are written once and never copied."""
        width = math.prod(self.shape)
        ranks: list[int] = []
        n_rows = sum(min(size, width, self.max_rank) for size in sizes)
        means, factors = random.empty(len(sizes), width), random.empty(n_rows, width)
        for label, group in enumerate(groups):
            means[label], factor = self._fit_one(group.flatten(1), random)
            factors[sum(ranks) : sum(ranks) + len(factor)] = factor
            ranks.append(len(factor))
        self.means, self.factors = means, factors[: sum(ranks)]
        self.ranks = torch.tensor(ranks, device=random.device)
        self.places = torch.arange(max(ranks), device=random.device)

    def _fit_one(self, rows: Tensor, random: RandomSource) -> tuple[Tensor, Tensor]:
        mean = rows.mean(0)
        factor = (rows - mean) / math.sqrt(max(len(rows) - 1, 1))
        if min(rows.shape) <= self.max_rank:
            return mean, torch.linalg.qr(factor, mode="r").R
        # Random mixtures keep fine detail, where the leading components alone would blur it.
        return mean, random.normal(self.max_rank, len(rows)) @ factor / math.sqrt(self.max_rank)

    def forward(self, labels: Tensor, random: RandomSource, spread: float = 1.0) -> Tensor:
        rows = self.means[labels] + spread * self.deviations(labels, random)
        return rows.view(-1, *self.shape)

    def sample(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self(labels, random, self.spread)

    def deviations(self, labels: Tensor, random: RandomSource) -> Tensor:
        ranks, starts = self.ranks[labels, None], (self.ranks.cumsum(0) - self.ranks)[labels, None]
        # A weighted sum of each class's own factor rows, with no copy of them for each sample.
        weights = random.normal(len(labels), len(self.places)) * (self.places < ranks)
        rows = starts + self.places % ranks
        return F.embedding_bag(rows, self.factors, mode="sum", per_sample_weights=weights)


class GaussianImages(Gaussians):
    """The Gaussians as a source of valid images, with no network after them."""

    def sample(self, labels: Tensor, random: RandomSource) -> Tensor:
        return clip(super().sample(labels, random))
