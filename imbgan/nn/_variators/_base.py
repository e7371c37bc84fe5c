"""What every variator offers."""

from torch import Tensor, nn

from .._noise import Noise


class Variator(nn.Module):
    """``variator(rows, noise)`` returns one variant of each row."""

    def start_from(self, anchors: Tensor) -> None:
        """Take what is needed from the stored rows, before training."""

    def pass_through(self, rows: Tensor, noise: Noise) -> Tensor:
        """Give real rows any side effect of ``forward``, so that critics cannot go by it."""
        return rows
