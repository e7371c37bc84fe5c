"""A trained synthesizer, with what it needs to write rows in the user's types."""

import copy
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._parameters import resolve_seed
from ..data import Codec, Container, Inputs, LabelCodec, Rows, bytes_per_row, concatenate
from ..nn import RandomSource
from ..synthesis import Synthesizer


@dataclass
class Model:
    """Every field is saved, under its own name."""

    synthesizer: Synthesizer  # on the CPU, so that it loads on any machine
    codec: Codec
    container: Container
    labels: LabelCodec
    row_bytes: float
    chunk_rows: int  # generating in chunks keeps the floats and feature maps small
    seed: int
    n_draws: int = 0

    @classmethod
    def of(cls, synthesizer: Synthesizer, codec: Codec, inputs: Inputs, seed: int) -> "Model":
        fitting = 2**19 // math.prod(codec.layout.shape)
        chunk_rows = min(8192, max(codec.min_chunk_rows, fitting))
        row_bytes = float(bytes_per_row(inputs.X))
        return cls(synthesizer, codec, inputs.container, inputs.labels, row_bytes, chunk_rows, seed)

    @property
    def served(self) -> list[int]:
        """The classes that the synthesizer can make."""
        return list(filter(self.synthesizer.serves, range(len(self.labels.classes))))

    def next_seed(self, random_state: Any) -> int:
        if random_state is None:
            self.n_draws += 1
            # Each epoch's workers are fresh copies of this model, with seeds of their own.
            worker = torch.utils.data.get_worker_info()
            random_state = [self.seed, self.n_draws, *([worker.seed] if worker else [])]
        return resolve_seed(random_state)

    def synthesizer_on(self, device: torch.device) -> Synthesizer:
        tensors = self.synthesizer.state_dict().values()
        is_there = all(tensor.device.type == device.type for tensor in tensors)
        return self.synthesizer if is_there else copy.deepcopy(self.synthesizer).to(device)

    def chunks(self, n_rows: int) -> list[np.ndarray]:
        starts = range(0, n_rows, self.chunk_rows)
        return [np.arange(start, min(start + self.chunk_rows, n_rows)) for start in starts]

    @torch.no_grad()
    def generate(
        self, class_indices: np.ndarray, seed: int, device: torch.device, real: Inputs | None = None
    ) -> list[Rows]:
        """Return one generated row for each class index, in chunks."""
        synthesizer, parts = self.synthesizer_on(device), []
        random, rng = RandomSource(seed, device), np.random.default_rng(seed)
        for chunk in self.chunks(len(class_indices)):
            rows = checked(
                synthesizer.sample(torch.tensor(class_indices[chunk], device=device), random)
            )
            parts.append(self.codec.decode(rows, class_indices[chunk], rng, real, chunk[0]))
        return parts

    def sample(self, class_indices: np.ndarray, seed: int, device: torch.device) -> tuple[Any, Any]:
        """Return generated rows and their labels, in the user's containers."""
        rows = concatenate([self.codec.template, *self.generate(class_indices, seed, device)])
        return self.container.wrap(rows), self.labels.container.wrap(
            self.labels.decode(class_indices)
        )


def checked(rows: Tensor) -> Tensor:
    if not rows.isfinite().all():
        raise FloatingPointError("The generator made non-finite values. Lower learning_rate.")
    return rows
