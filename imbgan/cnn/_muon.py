"""Muon for a network's inner filters, and Adam for its other weights."""

from typing import Any

import torch
from torch import Tensor

RATE = 30.0  # times lr
MOMENTUM = 0.8
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon(torch.optim.Adam):
    """It is Adam, but for groups that are marked ``orthogonal``. torch's Muon takes no filters."""

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        held = [
            (weight, weight.grad, group["lr"])
            for group in self.param_groups
            for weight in group["params"]
            if group.get("orthogonal") and weight.grad is not None
        ]
        for weight, gradient, rate in held:
            self._turn(weight, gradient, rate)
            weight.grad = None  # so that Adam passes over it
        super().step()
        for weight, gradient, _ in held:
            weight.grad = gradient
        return loss

    @torch.no_grad()
    def _turn(self, weight: Tensor, gradient: Tensor, rate: float) -> None:
        state = self.state[weight]
        if not state:
            state.update(
                step=torch.zeros((), dtype=torch.float32), momentum=torch.zeros_like(weight)
            )
        ahead = gradient.add(state["momentum"].mul_(MOMENTUM).add_(gradient), alpha=MOMENTUM)
        # Batch norm follows, so only a filter's direction counts, and its length can be held.
        weight.mul_(len(weight) ** 0.5 / weight.norm()).sub_(_orthogonal(ahead), alpha=RATE * rate)


def _orthogonal(update: Tensor, n_rounds: int = 3) -> Tensor:
    (a, b, c), matrix = NEWTON_SCHULZ, update.flatten(1) / (update.norm() + 1e-7)
    for _ in range(n_rounds):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix.view(update.shape)
