"""A trained generator, with what it needs to write rows in the user's types."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..data import Codec, Inputs, Rows
from ..nn import Backbone, Noise

# Generating in chunks keeps the floats and feature maps small beside the output.
CHUNK_VALUES = 2**19
CHUNK_ROWS = 8192


@dataclass(frozen=True)
class Model:
    generator: nn.Module  # on the CPU, so that it loads on any machine
    backbone: Backbone
    codec: Codec
    history: list[dict[str, Any]]

    def generate(
        self, codes: np.ndarray, seed: int, device: torch.device, real: Inputs | None
    ) -> list[Rows]:
        return generate(self.generator_on(device), self.codec, codes, seed, device, real)

    def generator_on(self, device: torch.device) -> Any:
        return self.generator if device.type == "cpu" else copy.deepcopy(self.generator).to(device)


def generate(
    generator: nn.Module,
    codec: Codec,
    codes: np.ndarray,
    seed: int,
    device: torch.device,
    real: Inputs | None = None,
) -> list[Rows]:
    """Return one generated row for each class code, in chunks."""
    noise, rng = Noise(seed, device), np.random.default_rng(seed)
    return [
        codec.decode(
            draw(generator, torch.tensor(codes[chunk], device=device), noise),
            codes[chunk],
            rng,
            real,
            chunk[0],
        )
        for chunk in in_chunks(np.arange(len(codes)), codec)
    ]


def in_chunks(values: np.ndarray, codec: Codec) -> list[np.ndarray]:
    """Split one value for each row into as many as the networks should take at once."""
    fitting = CHUNK_VALUES // math.prod(codec.layout.shape)
    size = min(CHUNK_ROWS, max(codec.min_chunk_rows, fitting))
    return [values[start : start + size] for start in range(0, len(values), size)]


def draw(generator: Callable[[Tensor, Noise], Tensor], inputs: Tensor, noise: Noise) -> Tensor:
    with torch.no_grad():
        rows = generator(inputs, noise)
    if not rows.isfinite().all():
        raise FloatingPointError("The generator made non-finite values. Lower learning_rate.")
    return rows
