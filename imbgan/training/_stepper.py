"""One training step: every update of a stage, and then the average of the generator's weights."""

import functools
import warnings
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..nn import RandomSource
from ._batches import Batches
from ._method import Stage, Update
from ._replay import CaptureError, Replay
from ._settings import Settings


def trainable(network: nn.Module) -> list[Tensor]:
    return [weight for weight in network.parameters() if weight.requires_grad]


class Stepper:
    """All that changes from step to step is in tensors, so a step can be replayed as a graph."""

    def __init__(
        self,
        stages: Sequence[Stage],
        weights: list[Tensor],
        batches: Batches,
        settings: Settings,
        random: RandomSource,
    ) -> None:
        self.batches, self.settings, self.random = batches, settings, random
        self.weights, self.averages = weights, [weight.detach().clone() for weight in weights]
        self.count = torch.zeros((), dtype=torch.float64, device=random.device)
        self.optimizers = {
            f"{stage.name}: {update.name}": self._optimizer(update)
            for stage in stages
            for update in stage.updates
            if trainable(update.network)
        }
        self.replays: dict[str, Replay] = {}
        on_card = random.device.type == "cuda" and not batches.data.encoded.is_host_fed
        self.uses_graphs = settings.graph_replay and on_card

    def __call__(self, stage: Stage) -> Tensor:
        """Return each update's loss, on the device."""
        if self.uses_graphs:
            if stage.name not in self.replays:
                step = functools.partial(self._step, stage)
                self.replays = {stage.name: Replay(step, self.random.generator)}
            try:
                return self.replays[stage.name]()
            except CaptureError as error:
                self.uses_graphs, self.replays = False, {}
                message = f"The step is no CUDA graph ({error}), so the fit goes on more slowly."
                warnings.warn(message, stacklevel=2)
        return self._step(stage)

    def _step(self, stage: Stage) -> Tensor:
        inputs, losses = self._inputs(stage), []
        for update in stage.updates:
            for repeat in range(update.repeats):
                inputs = self._inputs(stage) if repeat else inputs
                loss = self._update(stage, update, inputs)
            losses.append(loss)
        self._average()
        return torch.stack(losses)

    def state_dict(self) -> dict[str, Any]:
        return {
            "count": self.count,
            "averages": self.averages,
            "optimizers": {name: each.state_dict() for name, each in self.optimizers.items()},
            "random": self.random.generator.get_state(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.replays = {}  # a graph would go on updating the optimisers' old tensors
        self.count.copy_(state["count"])
        for average, saved in zip(self.averages, state["averages"], strict=True):
            average.copy_(saved)
        for name in self.optimizers.keys() & state["optimizers"].keys():
            self.optimizers[name].load_state_dict(state["optimizers"][name])
        self.random.generator.set_state(state["random"])

    def _optimizer(self, update: Update) -> torch.optim.Optimizer:
        options: dict[str, Any] = {
            "lr": self.settings.learning_rate * update.rate,
            "betas": self.settings.betas,
            "fused": True,
            "capturable": self.random.device.type == "cuda",
        }
        return self.settings.optimizer(trainable(update.network), **options)

    def _inputs(self, stage: Stage) -> Any:
        with self.settings.autocast(self.random.device):
            return stage.inputs(self.batches.draw(self.random), self.batches, self.random)

    def _update(self, stage: Stage, update: Update, inputs: Any) -> Tensor:
        with self.settings.autocast(self.random.device):
            loss = update.loss(inputs).float()
        if optimizer := self.optimizers.get(f"{stage.name}: {update.name}"):
            optimizer.zero_grad()
            loss.backward(inputs=optimizer.param_groups[0]["params"])
            optimizer.step()
        return loss.detach()

    @torch.no_grad()
    def _average(self) -> None:
        share = (1 / (1 + self.settings.averaging * self.count.add_(1))).float()
        for average, weight in zip(self.averages, self.weights, strict=True):
            average.lerp_(weight, share)
