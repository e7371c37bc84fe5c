"""The only source of random tensors, so that torch's global generator is never touched."""

import copy
import zlib
from typing import Any

import torch
from torch import Tensor

from .._devices import usable_device


class RandomSource:
    """A private generator that draws on one device."""

    def __init__(self, seed: int, device: torch.device | str = "cpu") -> None:
        self.device = torch.device(device)
        self.generator = torch.Generator(self.device if self.device.type == "cuda" else "cpu")
        self.generator.manual_seed(int(seed))

    def normal(self, *shape: int) -> Tensor:
        return self.empty(*shape).normal_(generator=self.generator)

    def uniform(self, *shape: int) -> Tensor:
        """Draw from 0 up to, but never, 1."""
        return self.empty(*shape).uniform_(generator=self.generator)

    def signed(self, *shape: int) -> Tensor:
        return self.empty(*shape).uniform_(-1, 1, generator=self.generator)

    def below(self, limits: Tensor) -> Tensor:
        """Draw one integer from 0 to ``limit - 1`` for each limit."""
        large = torch.randint(2**62, limits.shape, generator=self.generator, device=self.device)
        return large % limits

    def choice(self, limit: int, n_draws: int) -> Tensor:
        return torch.randint(limit, (n_draws,), generator=self.generator, device=self.device)

    def empty(self, *shape: int) -> Tensor:
        return torch.empty(shape, dtype=torch.float32, device=self.device)

    def __getstate__(self) -> dict[str, Any]:
        """Bytes, since a loader may move any tensor to a GPU, where it is no generator's state."""
        return {"device": str(self.device), "state": self.generator.get_state().numpy().tobytes()}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        if usable_device(saved["device"]) != saved["device"]:
            # A CUDA generator's state means nothing on the CPU, but still makes a seed.
            RandomSource.__init__(self, zlib.crc32(saved["state"]))
            return
        RandomSource.__init__(self, 0, saved["device"])
        self.generator.set_state(torch.frombuffer(bytearray(saved["state"]), dtype=torch.uint8))

    def fork(self) -> "RandomSource":
        """Return a source that makes the same draws, and leaves this one where it is."""
        return copy.copy(self)
