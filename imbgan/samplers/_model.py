"""A trained generator, with what it needs to write rows in the user's types."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..data import Codec, Rows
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

    def generate(self, codes: np.ndarray, seed: int, device: torch.device) -> list[Rows]:
        on_cpu = device.type == "cpu"
        generator = self.generator if on_cpu else copy.deepcopy(self.generator).to(device)
        return list(generate(generator, self.codec, codes, seed, device))


def generate(
    generator: nn.Module, codec: Codec, codes: np.ndarray, seed: int, device: torch.device
) -> Iterator[Rows]:
    """Yield one generated row for each class code, in chunks."""
    noise, rng = Noise(seed, device), np.random.default_rng(seed)
    fitting = CHUNK_VALUES // math.prod(codec.layout.shape)
    size = min(CHUNK_ROWS, max(codec.min_chunk_rows, fitting))
    for start in range(0, len(codes), size):
        chunk = codes[start : start + size]
        yield codec.decode(draw(generator, torch.tensor(chunk, device=device), noise), chunk, rng)


def draw(generator: nn.Module, labels: Tensor, noise: Noise) -> Tensor:
    with torch.no_grad():
        rows = generator(labels, noise)
    if not rows.isfinite().all():
        raise FloatingPointError("The generator made non-finite values. Lower learning_rate.")
    return rows
