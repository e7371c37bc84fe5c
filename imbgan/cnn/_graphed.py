"""Replay CNNClassifier's forward and backward pass as a CUDA graph."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from ..training import Replay
from ._muon import Muon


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


@contextmanager
def replaying(net: Any, is_plain: bool) -> Iterator[None]:
    """Give the net a graphed pass, unless a step runs the user's code: that would run once."""
    if not (
        is_plain
        and net.device.startswith("cuda")
        and net.module is None
        and net.criterion is torch.nn.CrossEntropyLoss
        and net.optimizer in (Muon, torch.optim.Adam, torch.optim.AdamW, torch.optim.SGD)
        and not (net.callbacks or net.get_params_for("callbacks"))
        # Mixing draws on the host, and a pretrained network's code is not ours.
        and not (net.mixing or net.fine_tune)
    ):
        yield
        return

    def find_gradients(batch: list[Tensor]) -> Tensor:
        net.optimizer_.zero_grad()
        return net.train_step_single(net._augmented(batch))["loss"].detach()

    weights = list(net.module_.parameters())
    net._graphed = GraphedPass(find_gradients, weights, net.random_.generator)
    try:
        yield
    finally:
        net._graphed.close()
        del net._graphed
