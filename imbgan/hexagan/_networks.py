"""The four networks of HexaGAN that outlive training."""

import math

import torch
from torch import Tensor, nn

from ..data import Layout
from ..nn import MLP, NEAR_ZERO, Backbone, Noise
from ..training import TrainingSet
from ._gaps import GapFiller

MIN_WIDTH = 64
# On few rows the networks' corrections are mostly memorised. This many rows keep half of them.
HALF_TRUST = 2000


def hidden_sizes(backbone: Backbone) -> list[int]:
    return [max(backbone.width, MIN_WIDTH)] * getattr(backbone, "depth", 1)


class HexaNetworks(nn.Module):
    """A code has a row's width. With the Gaussian start, it begins as the row, with gaps filled.

    All but ``forward`` take and give flat rows.
    """

    trust: Tensor

    def __init__(self, backbone: Backbone, layout: Layout, n_classes: int, noise: Noise) -> None:
        super().__init__()
        self.shape, self.is_residual = layout.shape, backbone.gaussian_start
        width, hidden = math.prod(layout.shape), hidden_sizes(backbone)
        gain = NEAR_ZERO if self.is_residual else 1.0
        self.filler = GapFiller()
        self.encoder = MLP([2 * width, *hidden, width], noise, gain)
        self.imputer = MLP([width, *hidden, width], noise, gain)
        self.code_generator = backbone.generator(layout, n_classes, noise)
        self.classifier = MLP([width, *hidden, n_classes], noise)
        self.limit = backbone.limiter(layout)
        self.register_buffer("trust", torch.empty(0))

    def start_from(self, data: TrainingSet, noise: Noise) -> None:
        self.code_generator.start_from(map(data.group, range(data.n_classes)), noise)
        if self.is_residual:
            self.filler.fit(data.encoded, noise)
            self.trust = data.bounds.new_tensor(
                len(data.encoded) / (len(data.encoded) + HALF_TRUST)
            )

    def first_guess(self, rows: Tensor, observed: Tensor, noise: Noise | None = None) -> Tensor:
        """What the encoder finds in the gaps: the Gaussian's means, or noise, or noise's mean."""
        if self.is_residual:
            return self.filler(rows, observed)
        return rows.where(observed, noise.signed(*rows.shape) if noise else 0)

    def encode(self, guess: Tensor, observed: Tensor) -> Tensor:
        return self._step(guess, self.encoder(torch.cat([guess, (~observed).to(guess)], 1)))

    def decode(self, codes: Tensor) -> Tensor:
        return self._step(codes, self.imputer(codes))

    def impute(self, rows: Tensor, observed: Tensor) -> Tensor:
        return rows.where(
            observed, self.decode(self.encode(self.first_guess(rows, observed), observed))
        )

    def spreads(self, observed: Tensor) -> Tensor:
        """How uncertain each gap is, up to a factor for each column."""
        return self.filler.spreads(observed) if self.is_residual else (~observed).double()

    def classify(self, rows: Tensor, observed: Tensor) -> Tensor:
        return self.classifier(self.impute(rows, observed)).softmax(1)

    def make_codes(self, labels: Tensor, noise: Noise) -> Tensor:
        return self.code_generator(labels, noise).flatten(1)

    def make_rows(self, codes: Tensor) -> Tensor:
        return self.limit(self.decode(codes))

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        return self.make_rows(self.make_codes(labels, noise)).view(-1, *self.shape)

    def _step(self, start: Tensor, output: Tensor) -> Tensor:
        if not self.is_residual:
            return output
        return start + (output if self.training else self.trust * output)
