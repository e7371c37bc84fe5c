"""A trained synthesizer, with what it needs to write rows in the user's types."""

import copy
import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._seeding import resolve_seed
from ..data import Container, LabelCodec
from ..encoding import Codec
from ..nn import RandomSource
from ..synthesis import ClassCheck, Draw, Guard, Synthesizer


@dataclass
class Model:
    """Every field is saved, under its own name."""

    synthesizer: Synthesizer  # on the CPU, so that it loads on any machine
    guard: Guard
    codec: Codec
    container: Container
    labels: LabelCodec
    row_bytes: float
    chunk_rows: int  # generating in chunks keeps the floats and feature maps small
    seed: int
    n_draws: int = 0

    @property
    def served(self) -> list[int]:
        """The classes that the synthesizer can make."""
        return list(filter(self.synthesizer.serves, range(len(self.labels.classes))))

    @property
    def judged(self) -> list[int]:
        return list(filter(self.synthesizer.source.is_judged, self.served))

    def next_seed(self, random_state: Any) -> int:
        if random_state is None:
            self.n_draws += 1
            # Each epoch's workers are fresh copies of this model, with seeds of their own.
            worker = torch.utils.data.get_worker_info()
            random_state = [self.seed, self.n_draws, *([worker.seed] if worker else [])]
        return resolve_seed(random_state)

    def on(self, device: torch.device) -> "Model":
        if all(own.device.type == device.type for own in self.synthesizer.state_dict().values()):
            return self
        return dataclasses.replace(self, synthesizer=copy.deepcopy(self.synthesizer).to(device))

    def with_guard(self, **changes: Any) -> "Model":
        return dataclasses.replace(self, guard=dataclasses.replace(self.guard, **changes))

    def chunks(self, n_rows: int) -> list[np.ndarray]:
        size = self.chunk_rows
        return [np.arange(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]

    @torch.no_grad()
    def draw(
        self, source: Draw, labels: np.ndarray, random: RandomSource, rng: np.random.Generator
    ) -> np.ndarray:
        """Return quantised rows, which no check has seen yet."""
        generated = checked(source(torch.tensor(labels, device=random.device), random))
        return self.codec.quantize(self.codec.blur(generated, labels, rng))

    def worked_out(self, quantized: np.ndarray, labels: np.ndarray) -> dict[int, np.ndarray]:
        """Return the amounts of any columns that are sums or products of others."""
        rules = self.guard.rules
        return rules.work_out(quantized, labels).worked_out if rules.rules else {}

    @property
    def class_checks(self) -> list[ClassCheck]:
        return [check for check in self.guard.checks if isinstance(check, ClassCheck)]


def checked(rows: Tensor) -> Tensor:
    if not rows.isfinite().all():
        raise FloatingPointError("The generator made non-finite values. Lower learning_rate.")
    return rows
