"""The one training loop, which trains any method."""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn

from ..encoding import ClassRows
from ..nn import RandomSource, load_tensors
from ..synthesis import Synthesizer
from ._batches import Batches
from ._callbacks import Callback
from ._method import Method
from ._settings import Settings
from ._stage import Stage
from ._stepper import Stepper, trainable


@dataclass(frozen=True)
class FitContext:
    """What callbacks need to know of the user's data."""

    get_key: Callable[[], str]  # hashing the data waits until a callback needs it
    preview: Callable[[Synthesizer, int], tuple[Any, Any]]

    @property
    def key(self) -> str:
        return self.get_key()


class Training:
    """A fit in progress, as callbacks see it.

    Attributes
    ----------
    step, n_steps : int
        Steps done so far, and in all.
    history : list of dict
        One entry for each report: the step, the stage and each network's mean loss.
    owner : FitContext
        ``owner.preview(training.generator, n)`` gives ``n`` rows of each class, in the user's
        types, and ``owner.key`` is a hash of the data and of all that affects training but its
        length.
    """

    def __init__(
        self,
        method: Method,
        data: ClassRows,
        settings: Settings,
        random: RandomSource,
        owner: FitContext,
    ) -> None:
        self.method, self.data, self.settings, self.owner = method, data, settings, owner
        method.prepare(data, random)
        self.stages = method.stages(settings.n_steps)
        batches = Batches(
            method.rows_to_train_on(data), settings.batch_size, settings.class_balance
        )
        self.stepper = Stepper(
            self.stages, trainable(method.synthesizer), batches, settings, random
        )
        self.done = dict.fromkeys((stage.name for stage in self.stages), 0)
        self.planned = {stage.name: stage.n_steps for stage in self.stages}
        self.history: list[dict[str, Any]] = []
        self._finished: Synthesizer | None = None

    @property
    def step(self) -> int:
        return sum(self.done.values())

    @property
    def n_steps(self) -> int:
        return sum(self.planned.values())

    @property
    def generator(self) -> Synthesizer:
        """The synthesizer with its averaged weights. It shares its buffers, which can be large."""
        if self._finished is not None:
            return self._finished
        live, stepper = self.method.synthesizer, self.stepper
        shared: dict[int, Any] = {id(buffer): buffer for buffer in live.buffers()}
        for weight, average in zip(stepper.weights, stepper.averages, strict=True):
            shared[id(weight)] = nn.Parameter(average.contiguous(), requires_grad=False)
        return copy.deepcopy(live, shared).eval()

    def run(self, callbacks: Sequence[Callback] = ()) -> Synthesizer:
        try:
            for callback in callbacks:
                callback.on_train_begin(self)
            self._finalize_if_done()
            for stage in self.stages:
                while n_left := self.planned[stage.name] - self.done[stage.name]:
                    self._advance(stage, min(self.settings.report_every, n_left))
                    self._finalize_if_done()
                    for callback in callbacks:
                        callback.on_report(self)
        finally:
            self.stepper.replays = {}  # frees the graph now, and not during another fit's capture
            for callback in callbacks:
                callback.on_train_end(self)
        return self.generator

    def state_dict(self) -> dict[str, Any]:
        """Return all that is needed to go on exactly from this step."""
        return {
            "step": self.step,
            "done": self.done,
            "history": self.history,
            "networks": self.method.state_dict(),
            "stepper": self.stepper.state_dict(),
        }

    def can_resume(self, state: dict[str, Any]) -> bool:
        return all(n_done <= self.planned.get(name, 0) for name, n_done in state["done"].items())

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """The state may be that of a shorter fit. A stage that it had left behind stays done."""
        begun = [name for name, n_done in state["done"].items() if n_done]
        self.done |= {name: state["done"][name] for name in begun}
        self.planned |= {name: self.done[name] for name in begun[:-1]}
        self.history = state["history"]
        load_tensors(self.method, state["networks"])
        self.stepper.load_state_dict(state["stepper"])

    def _advance(self, stage: Stage, n_steps: int) -> None:
        means = torch.stack([self.stepper(stage) for _ in range(n_steps)]).mean(0).tolist()
        self.done[stage.name] += n_steps
        losses = {update.name: mean for update, mean in zip(stage.updates, means, strict=True)}
        for name, loss in losses.items():
            if not math.isfinite(loss):
                raise FloatingPointError(
                    f"The {name}'s loss became {loss} by step {self.step}. Lower learning_rate."
                )
        self.history.append({"step": self.step, "stage": stage.name, **losses})
        if self.done[stage.name] == self.planned[stage.name] and stage.conclude:
            stage.conclude(self.stepper.batches.data)

    @torch.no_grad()
    def _finalize_if_done(self) -> None:
        if self.step == self.n_steps:
            self._finished = self.generator
            # A fork leaves the state fit for a checkpoint from which a longer fit can go on.
            self.method.finalize(self._finished, self.data, self.stepper.random.fork())
