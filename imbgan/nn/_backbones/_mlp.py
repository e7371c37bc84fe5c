"""The backbone for tables."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from ..._parameters import BOOLEAN, COUNT, NOT_NEGATIVE, Rule
from ...data import Codec, Encoded, Rows, TableCodec
from .._layers import MLP
from .._noise import Noise
from .._table_networks import HardCategories, MatchedOutput, ResidualTableGenerator, TableGenerator
from .._variators import BoundedTableVariator, TableVariator, Variator
from ._base import Backbone, Network, Recipe


class MLPBackbone(Backbone):
    """Networks for tables.

    Parameters
    ----------
    width : int, default=128
        Units in each hidden layer.
    depth : int, default=2
        Number of hidden layers.
    gaussian_start : bool, default=True
        Shape the generator's noise by each class's mean and covariance, and learn a correction.
        ``False`` gives the papers' plain generator, which needs many more steps. For
        BAGAN, DAGAN and HexaGAN it removes the aids that the methods page lists for each.
    gradient_penalty : float, default=0.1
        Weight of the zero-centred penalty on the discriminator's gradient at real rows.
        The papers have none.
    """

    rules: ClassVar[Mapping[str, Rule]] = {
        "width": COUNT,
        "depth": COUNT,
        "gaussian_start": BOOLEAN,
        "gradient_penalty": NOT_NEGATIVE,
    }

    def __init__(
        self,
        *,
        width: int = 128,
        depth: int = 2,
        gaussian_start: bool = True,
        gradient_penalty: float = 0.1,
    ) -> None:
        self.width = width
        self.depth = depth
        self.gaussian_start = gaussian_start
        self.gradient_penalty = gradient_penalty

    def encode(
        self, rows: Rows, codes: np.ndarray, categorical_features: Any
    ) -> tuple[Codec, Encoded]:
        if len(rows.shape) != 2:
            raise ValueError(
                f"MLPBackbone is for tables, but X has shape {rows.shape}. Use ConvBackbone."
            )
        return TableCodec.fit_encode(rows, codes, categorical_features)

    def recipe(self, network: Network = "generator") -> Recipe:
        if network == "decoder":
            return Recipe(300, 128, 1e-3, 1.0, 0.5)
        return Recipe(200 if self.gaussian_start else 1500, 128, 1e-3, 1.0, 0.5)

    def generator(self, layout: Any, n_classes: int, noise: Noise) -> nn.Module:
        kind = ResidualTableGenerator if self.gaussian_start else TableGenerator
        return kind(layout, n_classes, [self.width] * self.depth, noise)

    def variator(self, layout: Any, noise: Noise) -> Variator:
        return TableVariator(layout, [self.width] * self.depth, noise)

    def redrawer(self, layout: Any, noise: Noise) -> Variator:
        kind = BoundedTableVariator if self.gaussian_start else TableVariator
        return kind(layout, [self.width] * self.depth, noise)

    def decoder(self, layout: Any, n_in: int, noise: Noise) -> nn.Module:
        return MLP([n_in, *[self.width] * self.depth, *layout.shape], noise)

    def output(self, generator: nn.Module, layout: Any) -> nn.Module:
        return MatchedOutput(generator, layout, self.gaussian_start)

    def limiter(self, layout: Any) -> Callable[[Tensor], Tensor]:
        return HardCategories(layout)

    def discriminator(self, layout: Any, n_out: int, noise: Noise, n_rows: int = 1) -> nn.Module:
        return MLP([n_rows * layout.shape[0], *[self.width] * self.depth, n_out], noise)
