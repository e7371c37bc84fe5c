"""One Gaussian over all rows, from which the imputer starts before it has learned anything."""

import torch
from torch import Tensor

from ...encoding import Encoded
from ...nn import Part, RandomSource, fitted


class GapFiller(Part):
    """Fills gaps with their conditional mean. The covariance is a few axes plus a ridge."""

    # Conjugate gradients are exact for a row with at most this many gaps, and close for the rest.
    n_iterations: int = 16
    mean: Tensor = fitted()
    axes: Tensor = fitted()
    variances: Tensor = fitted()
    ridge: Tensor = fitted()

    # These bound the work of fitting, and play no part afterwards.
    max_rank, max_values, min_rows, max_rows = 256, 2**20, 256, 8192
    n_rounds, max_draws = 10, 8  # of each row's gaps, in a round
    ridge_factor, min_ridge = 0.25, 1e-3  # the factor is times columns per row

    def fit(self, encoded: Encoded, random: RandomSource) -> None:
        """Stochastic EM: draw the gaps from the Gaussian, refit it, and repeat."""
        width = encoded.row_size
        room = min(self.max_rows, max(self.min_rows, self.max_values // width))
        n_rows = min(len(encoded), room)
        chosen = torch.arange(n_rows, device=random.device) * len(encoded) // n_rows
        ridge = max(self.min_ridge, self.ridge_factor * width / n_rows)
        if encoded.observed is None:
            self._fit_complete(encoded[chosen].flatten(1), ridge)
            return
        chosen = chosen.repeat(min(self.max_draws, room // n_rows))
        rows, observed = encoded[chosen], encoded.observed_at(chosen)
        # The stand-ins in the gaps were drawn by class, so they are never read.
        self._fit_complete(rows * observed, ridge)
        for _ in range(self.n_rounds):
            draws = self._deviations(len(rows), random)
            self._fit_complete(self(rows - draws, observed) + draws, ridge)

    def forward(self, rows: Tensor, observed: Tensor) -> Tensor:
        """Minimise the Gaussian's energy over the gaps, for every row at once."""
        gaps, filled = ~observed, (rows - self.mean) * observed
        direction = residual = -self._times_precision(filled) * gaps
        size = _dot(residual, residual)
        for _ in range(self.n_iterations):
            pushed = self._times_precision(direction) * gaps
            step = size / _dot(direction, pushed)
            filled, residual = filled + step * direction, residual - step * pushed
            size, last_size = _dot(residual, residual), size
            direction = residual + size / last_size * direction
        return rows.where(observed, filled + self.mean)

    def spreads(self, observed: Tensor) -> Tensor:
        """Return each gap's conditional standard deviation, and 0 at the other cells."""
        spreads, n_gaps = self.mean.new_zeros(observed.shape), (~observed).sum(1)
        weighted = self.axes.T * (self.variances / (self.variances + self.ridge)).sqrt()
        for size in n_gaps[n_gaps > 0].unique().tolist():
            n_rows = max(1, self.max_values // (size * max(size, len(self.axes))))
            for rows in (n_gaps == size).nonzero()[:, 0].split(n_rows):
                gaps = (~observed[rows]).nonzero()[:, 1].view(-1, size)
                spreads[rows[:, None], gaps] = (
                    self.ridge * _inverse_diagonal(weighted[gaps])
                ).sqrt()
        return spreads

    def _fit_complete(self, rows: Tensor, ridge: float) -> None:
        self.mean = rows.mean(0)
        _, spreads, axes = torch.linalg.svd(rows - self.mean, full_matrices=False)
        variances = spreads.square() / len(rows)
        self.axes, self.variances = (
            axes[: self.max_rank].clone(),
            variances[: self.max_rank].clone(),
        )
        self.ridge = ridge + variances[self.max_rank :].sum() / rows.shape[1]

    def _deviations(self, n_rows: int, random: RandomSource) -> Tensor:
        along_axes = random.normal(n_rows, len(self.axes)) * self.variances.sqrt()
        return along_axes @ self.axes + random.normal(n_rows, len(self.mean)) * self.ridge.sqrt()

    def _times_precision(self, rows: Tensor) -> Tensor:
        """By Woodbury's identity, up to a constant factor."""
        shares = self.variances / (self.variances + self.ridge)
        return rows - (rows @ self.axes.T * shares) @ self.axes


def _inverse_diagonal(factors: Tensor) -> Tensor:
    """The diagonal of the inverse of ``I - F F'``, through the smaller of F's two sides."""
    n_gaps, rank = factors.shape[1:]
    identity = torch.eye(min(n_gaps, rank), dtype=factors.dtype, device=factors.device)
    if n_gaps <= rank:
        return torch.linalg.inv(identity - factors @ factors.mT).diagonal(dim1=1, dim2=2)
    return 1 + (factors * torch.linalg.solve(identity - factors.mT @ factors, factors.mT).mT).sum(2)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    """Never 0, so that a row with nothing left to solve divides safely."""
    return (a * b).sum(1, keepdim=True).clamp(min=1e-24)
