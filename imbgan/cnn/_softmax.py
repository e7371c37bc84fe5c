"""Logistic regression in chunks. scikit-learn's holds several matrices of rows by classes."""

import torch
from torch import Tensor
from torch.nn import functional as F

CHUNK_VALUES = 2**20
MAX_ITERATIONS = 200
TOLERANCE = 1e-3


def fit_softmax(
    rows: Tensor, labels: Tensor, weights: Tensor, decay: float, has_bias: bool = True
) -> tuple[Tensor, Tensor]:
    """Minimise the weighted mean cross-entropy plus ``decay / 2`` times the squared norm."""
    n_classes, weights = int(labels.max()) + 1, weights / weights.sum()
    # Centred rows need far fewer iterations, and the bias absorbs the shift.
    centre = weights @ rows if has_bias else rows.new_zeros(rows.shape[1])
    coefficients = rows.new_zeros(n_classes, rows.shape[1], requires_grad=True)
    bias = rows.new_zeros(n_classes, requires_grad=has_bias)
    optimizer = torch.optim.LBFGS(
        [coefficients, bias],
        max_iter=MAX_ITERATIONS,
        tolerance_grad=TOLERANCE / n_classes,
        tolerance_change=1e-5,
        history_size=10,
        line_search_fn="strong_wolfe",
    )

    def closure() -> Tensor:
        optimizer.zero_grad()
        total = decay / 2 * coefficients.square().sum()
        total.backward()
        size = max(1, CHUNK_VALUES // n_classes)
        for x, y, w in zip(rows.split(size), labels.split(size), weights.split(size), strict=True):
            loss = w @ F.cross_entropy(
                F.linear(x - centre, coefficients, bias), y, reduction="none"
            )
            loss.backward()
            total = total.detach() + loss.detach()
        return total

    optimizer.step(closure)
    return coefficients.detach(), (bias - coefficients @ centre).detach()
