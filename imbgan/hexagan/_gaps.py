"""One Gaussian over all rows, from which the imputer starts before it has learned anything."""

import torch
from torch import Tensor, nn

from ..data import Encoded
from ..nn import Noise

MAX_RANK = 256
MAX_VALUES = 2**20
MIN_ROWS, MAX_ROWS = 256, 8192
MAX_DRAWS = 8  # of each row's gaps, in a round
N_ROUNDS = 10
# Conjugate gradients are exact for a row with at most this many gaps, and close for the rest.
N_ITERATIONS = 16
RIDGE = 0.25  # times columns per row
MIN_RIDGE = 1e-3


class GapFiller(nn.Module):
    """Fills gaps with their conditional mean. The covariance is a few axes plus a ridge."""

    mean: Tensor
    axes: Tensor
    variances: Tensor
    ridge: Tensor

    def __init__(self) -> None:
        super().__init__()
        for name in ("mean", "axes", "variances", "ridge"):
            self.register_buffer(name, torch.empty(0))

    def fit(self, encoded: Encoded, noise: Noise) -> None:
        """Stochastic EM: draw the gaps from the Gaussian, refit it, and repeat."""
        width = encoded.row_size
        room = min(MAX_ROWS, max(MIN_ROWS, MAX_VALUES // width))
        n_rows = min(len(encoded), room)
        chosen = torch.arange(n_rows, device=noise.device) * len(encoded) // n_rows
        ridge = max(MIN_RIDGE, RIDGE * width / n_rows)
        if encoded.observed is None:
            self._fit_complete(encoded[chosen].flatten(1), ridge)
            return
        chosen = chosen.repeat(min(MAX_DRAWS, room // n_rows))
        rows, observed = encoded[chosen], encoded.observed_at(chosen)
        # The stand-ins in the gaps were drawn by class, so they are never read.
        self._fit_complete(rows * observed, ridge)
        for _ in range(N_ROUNDS):
            draws = self._deviations(len(rows), noise)
            self._fit_complete(self(rows - draws, observed) + draws, ridge)

    def forward(self, rows: Tensor, observed: Tensor) -> Tensor:
        """Minimise the Gaussian's energy over the gaps, for every row at once."""
        gaps, filled = ~observed, (rows - self.mean) * observed
        direction = residual = -self._times_precision(filled) * gaps
        size = _dot(residual, residual)
        for _ in range(N_ITERATIONS):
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
            n_rows = max(1, MAX_VALUES // (size * max(size, len(self.axes))))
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
        self.axes, self.variances = axes[:MAX_RANK].clone(), variances[:MAX_RANK].clone()
        self.ridge = ridge + variances[MAX_RANK:].sum() / rows.shape[1]

    def _deviations(self, n_rows: int, noise: Noise) -> Tensor:
        along_axes = noise.normal(n_rows, len(self.axes)) * self.variances.sqrt()
        return along_axes @ self.axes + noise.normal(n_rows, len(self.mean)) * self.ridge.sqrt()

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
