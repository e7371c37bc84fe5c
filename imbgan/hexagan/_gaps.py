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
        width = encoded.stored[0].numel()
        room = min(MAX_ROWS, max(MIN_ROWS, MAX_VALUES // width))
        n_rows = min(len(encoded), room)
        chosen = torch.arange(n_rows, device=noise.device) * len(encoded) // n_rows
        ridge = max(MIN_RIDGE, RIDGE * width / n_rows)
        if encoded.observed is None:
            self._fit_complete(encoded[chosen].flatten(1), ridge)
            return
        chosen = chosen.repeat(min(MAX_DRAWS, room // n_rows))
        rows, observed = encoded[chosen], encoded.observed[chosen]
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


def _dot(a: Tensor, b: Tensor) -> Tensor:
    """Never 0, so that a row with nothing left to solve divides safely."""
    return (a * b).sum(1, keepdim=True).clamp(min=1e-24)
