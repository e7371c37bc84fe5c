"""The one training loop, which plays any game."""

import copy
import math
from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from ..nn import Noise, Recipe
from ._batches import TrainingSet
from ._callbacks import Callback
from ._game import Game, Move, Stage

BETAS = (0.5, 0.99)
# Losses reach the host only this often, so that no step waits for a GPU.
REPORT_EVERY = 25
# The average of the generator's weights looks back over about this share of the steps so far.
AVERAGING_WINDOW = 0.1


class Owner(Protocol):
    """What callbacks need from whoever started the training."""

    @property
    def key(self) -> str: ...

    def preview(self, generator: nn.Module, n_rows: int) -> tuple[Any, Any]: ...


class Training:
    """A fit in progress, as callbacks see it.

    Attributes
    ----------
    step, n_steps : int
        Steps done so far, and in all.
    history : list of dict
        One entry for each report: the step, the stage and each player's mean loss.
    owner : Owner
        ``owner.preview(training.generator, n)`` gives ``n`` rows of each class, in the user's
        types, and ``owner.key`` is a hash of the data and of all that affects training.
    """

    def __init__(
        self, game: Game, data: TrainingSet, recipe: Recipe, noise: Noise, owner: Owner
    ) -> None:
        self.owner = owner
        self.game, self.data, self.recipe, self.noise = game, data, recipe, noise
        game.prepare(data, noise)
        self.stages = game.stages(recipe.n_steps)
        self.optimizers = {
            (stage.name, move.name): torch.optim.Adam(
                move.player.parameters(), recipe.learning_rate * move.rate, BETAS, fused=True
            )
            for stage in self.stages
            for move in stage.moves
        }
        self.generator = _share_buffers(game.generator).requires_grad_(False).eval()
        self._weights: list[Tensor] = list(game.generator.parameters())
        self._averages: list[Tensor] = list(self.generator.parameters())
        self.step, self.n_steps = 0, sum(stage.n_steps for stage in self.stages)
        self.history: list[dict[str, Any]] = []

    def run(self, callbacks: Sequence[Callback] = ()) -> None:
        try:
            for callback in callbacks:
                callback.on_train_begin(self)
            end = 0
            for stage in self.stages:
                end += stage.n_steps
                while self.step < end:
                    self._play_and_record(stage, min(REPORT_EVERY, end - self.step))
                    if self.step == end and stage.conclude:
                        stage.conclude(self.data)
                    if self.step == self.n_steps:
                        self.game.polish(self.generator, self.data, self.noise)
                    for callback in callbacks:
                        callback.on_report(self)
        finally:
            for callback in callbacks:
                callback.on_train_end(self)

    def play(self, stage: Stage) -> Tensor:
        """Take one step, and return each move's loss on the device."""
        deal, losses = self._deal(stage), []
        for move in stage.moves:
            for repeat in range(move.repeats):
                deal = self._deal(stage) if repeat else deal
                loss = self._update(stage, move, deal)
            losses.append(loss)
        self.step += 1
        with torch.no_grad():
            share = 1 / (1 + AVERAGING_WINDOW * self.step)
            torch._foreach_lerp_(self._averages, self._weights, share)
        return torch.stack(losses)

    def state_dict(self) -> dict[str, Any]:
        """Return all that is needed to go on exactly from this step."""
        return {
            "step": self.step,
            "history": self.history,
            "players": self.game.state_dict(),
            "average": self.generator.state_dict(),
            "optimizers": [optimizer.state_dict() for optimizer in self.optimizers.values()],
            "noise": self.noise.generator.get_state(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step, self.history = state["step"], state["history"]
        self.game.load_state_dict(state["players"])
        self.generator.load_state_dict(state["average"])
        for optimizer, saved in zip(self.optimizers.values(), state["optimizers"], strict=True):
            optimizer.load_state_dict(saved)
        self.noise.generator.set_state(state["noise"])

    def _deal(self, stage: Stage) -> Any:
        return stage.deal(self.data.draw(self.recipe.batch_size, self.noise), self.data, self.noise)

    def _update(self, stage: Stage, move: Move, deal: Any) -> Tensor:
        optimizer = self.optimizers[stage.name, move.name]
        optimizer.zero_grad()
        loss = move.loss(deal)
        loss.backward(inputs=optimizer.param_groups[0]["params"])
        optimizer.step()
        return loss.detach()

    def _play_and_record(self, stage: Stage, n_steps: int) -> None:
        means = torch.stack([self.play(stage) for _ in range(n_steps)]).mean(0).tolist()
        losses = {move.name: mean for move, mean in zip(stage.moves, means, strict=True)}
        for name, loss in losses.items():
            if not math.isfinite(loss):
                raise FloatingPointError(
                    f"The {name}'s loss became {loss} by step {self.step}. Lower learning_rate."
                )
        self.history.append({"step": self.step, "stage": stage.name, **losses})


def _share_buffers(module: nn.Module) -> nn.Module:
    """Copy the weights alone: buffers hold class statistics or real rows, which can be large."""
    return copy.deepcopy(module, {id(buffer): buffer for buffer in module.buffers()})
