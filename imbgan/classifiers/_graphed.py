"""Replay CNNClassifier's forward and backward pass as a CUDA graph."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ..training import Replay


class GraphedPass:
    """Leaves a batch's gradients on the weights. The optimiser and its schedule stay in Python."""

    def __init__(
        self,
        run: Callable[[list[Tensor]], Tensor],
        weights: Sequence[Tensor],
        generator: torch.Generator,
    ) -> None:
        self.run, self.weights = run, weights
        self.batch: list[Tensor] = []
        self.replay = Replay(self._run_held_batch, generator)

    def __call__(self, batch: list[Tensor]) -> Tensor:
        self.batch = self.batch or [part.clone() for part in batch]
        if len(batch[0]) != len(self.batch[0]):  # an epoch's last
            return self.run(batch)
        for held, part in zip(self.batch, batch, strict=True):
            held.copy_(part)
        loss = self.replay()
        for weight, gradient in zip(self.weights, self.gradients, strict=True):
            weight.grad = gradient
        return loss

    def close(self) -> None:
        """Free the graph now, and not during another fit's capture."""
        del self.replay

    def _run_held_batch(self) -> Tensor:
        loss = self.run(list(self.batch))
        self.gradients = [weight.grad for weight in self.weights]
        return loss
