"""Everything that the loop does which a method or a user may choose."""

from dataclasses import dataclass
from typing import Literal

import torch


@dataclass(frozen=True)
class Settings:
    n_steps: int
    batch_size: int
    class_balance: float  # a batch draws each class in proportion to count ** (1 - class_balance)
    learning_rate: float = 1e-3
    optimizer: type[torch.optim.Optimizer] = torch.optim.Adam  # any with fused and capturable forms
    betas: tuple[float, float] = (0.5, 0.99)
    # The average of the generator's weights looks back over about this share of the steps so far.
    averaging: float = 0.1
    precision: Literal["float32", "bfloat16", "bfloat16 on CUDA"] = "float32"
    graph_replay: bool = True  # on CUDA
    report_every: int = 25  # losses reach the host only this often, so that no step waits for a GPU

    def autocast(self, device: torch.device) -> torch.autocast:
        is_on = self.precision == "bfloat16" or (
            self.precision != "float32"
            and device.type == "cuda"
            and torch.cuda.is_bf16_supported(False)
        )
        # A cached cast would outlive the update of its weight, and cannot be captured in a graph.
        return torch.autocast(
            "cuda" if device.type == "cuda" else "cpu", torch.bfloat16, is_on, False
        )
