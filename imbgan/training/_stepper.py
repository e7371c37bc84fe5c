"""One training step: every update of a stage, and then the average of the generator's weights."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..nn import RandomSource
from ._batches import Batches
from ._replay import Replay
from ._settings import Settings
from ._stage import Stage, Update


def trainable(network: nn.Module) -> list[Tensor]:
    return [weight for weight in network.parameters() if weight.requires_grad]


def _put_channels_last(network: nn.Module) -> None:
    """That is the order of the maps, into which cuDNN would otherwise copy a weight each pass."""
    for weight in network.parameters():
        if weight.ndim == 4:
            weight.data = weight.data.contiguous(memory_format=torch.channels_last)


def _lay_out_like_weights(optimizer: torch.optim.Optimizer) -> None:
    """A fused optimiser needs this, and a checkpoint's moments may be in any order."""
    for weight, moments in optimizer.state.items():
        for name, moment in moments.items():
            if moment.shape == weight.shape:
                moments[name] = torch.empty_like(weight).copy_(moment)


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
        if random.device.type == "cuda":
            for update in (update for stage in stages for update in stage.updates):
                _put_channels_last(update.network)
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
        if not self.uses_graphs:
            return self._step(stage)
        if stage.name not in self.replays:
            step = functools.partial(self._step, stage)
            self.replays = {stage.name: Replay(step, self.random.generator)}
        losses = self.replays[stage.name]()
        self.uses_graphs = not self.replays[stage.name].has_failed
        return losses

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
            _lay_out_like_weights(self.optimizers[name])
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
        slowness = (1 + self.settings.averaging * self.count.add_(1)).float()
        if self.weights:
            changes = torch._foreach_sub(self.weights, self.averages)  # one kernel for them all
            torch._foreach_div_(changes, slowness)
            torch._foreach_add_(self.averages, changes)
