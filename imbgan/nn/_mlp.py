"""Networks for tables."""

import itertools
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .._constraints import AUTO, BOOLEAN, COUNT, NOT_NEGATIVE, param
from ..encoding import TableLayout
from ._backbone import Backbone, Recipe
from ._layers import Linear, label_vector, straight_through
from ._part import Part
from ._random import RandomSource


class MLP(Part):
    sizes: tuple[int, ...]
    last_gain: float = 1.0
    slope: float = 0.2

    def __post_init__(self) -> None:
        *hidden, last = itertools.pairwise(self.sizes)
        self.layers = [*itertools.starmap(Linear, hidden), Linear(*last, self.last_gain)]

    def forward(self, rows: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            rows = F.leaky_relu(layer(rows), self.slope, inplace=True)
        return last(rows)


class OneHot(Part):
    """Make each category block one-hot, with a softmax's gradient, in one pass over all blocks."""

    layout: TableLayout
    logit_scale: float = 2.0  # turns a category's normal score into a logit about as sharp

    def __post_init__(self) -> None:
        sizes = self.layout.category_sizes
        self.widest = max(sizes, default=0)
        slots = [i * self.widest + j for i, size in enumerate(sizes) for j in range(size)]
        self.slots = nn.Buffer(torch.tensor(slots, dtype=torch.long), persistent=False)

    def forward(self, rows: Tensor) -> Tensor:
        n_numbers, n_blocks = self.layout.n_numbers, len(self.layout.category_sizes)
        if not n_blocks:
            return rows
        padded = rows.new_full((len(rows), n_blocks * self.widest), -torch.inf)
        logits = padded.index_copy(1, self.slots, rows[:, n_numbers:] * self.logit_scale)
        soft = logits.view(len(rows), -1, self.widest).softmax(2)
        hard = torch.zeros_like(soft).scatter_(2, soft.argmax(2, keepdim=True), 1.0)
        categories = straight_through(hard, soft).flatten(1).index_select(1, self.slots)
        return torch.cat([rows[:, :n_numbers], categories], 1)


class TableGenerator(Part):
    """An MLP from noise and a label to a row. Categories are drawn by the Gumbel trick."""

    network: MLP
    one_hot: OneHot
    n_classes: int

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        latents = random.normal(len(labels), self.network.sizes[0] - self.n_classes)
        rows = self.network(torch.cat([latents, label_vector(labels, self.n_classes)], 1))
        n_numbers = self.one_hot.layout.n_numbers
        uniform = random.uniform(len(rows), rows.shape[1] - n_numbers).clamp(min=1e-9)
        gumbel = -(-uniform.log()).log() / self.one_hot.logit_scale
        return self.one_hot(rows + F.pad(gumbel, (n_numbers, 0)))


@dataclass(kw_only=True, eq=False, repr=False)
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
        ``False`` gives the papers' plain generator, which needs many more steps. The methods page
        says what it turns off in BAGAN, DAGAN and HexaGAN.
    gradient_penalty : float or "auto", default="auto"
        Weight of a zero-centred penalty on the discriminator's gradient at real rows, on top of any
        that the paper has. ``"auto"`` is 0.1, and 0 for BAGAN, DAGAN and HexaGAN.
    """

    width: int = param(128, COUNT)
    depth: int = param(2, COUNT)
    gaussian_start: bool = param(True, BOOLEAN)
    gradient_penalty: float | str = param("auto", AUTO | NOT_NEGATIVE)

    def recipe(self, layout: Any) -> Recipe:
        penalty = None if isinstance(self.gradient_penalty, str) else self.gradient_penalty
        return Recipe(bool(self.gaussian_start), penalty, (self.width,) * self.depth)

    def encoder(self, layout: Any, n_out: int, n_rows: int = 1) -> MLP:
        return MLP((n_rows * layout.shape[0], *[self.width] * self.depth, n_out))

    def decoder(self, layout: Any, n_in: int, last_gain: float = 1.0) -> MLP:
        return MLP((n_in, *[self.width] * self.depth, *layout.shape), last_gain)

    def generator(self, layout: Any, n_classes: int, n_latents: int = 32) -> TableGenerator:
        network = self.decoder(layout, n_latents + n_classes)
        return TableGenerator(network, OneHot(layout), n_classes)
