"""The four networks of HexaGAN that outlive training."""

import math
from typing import Any

import torch
from torch import Tensor

from ...encoding import ClassRows, ImageLayout, Layout, TableLayout, for_layout
from ...nn import MLP, NEAR_ZERO, Backbone, OneHot, Part, RandomSource, Recipe, fitted
from ...synthesis import (
    Clip,
    CorrectedCopula,
    CorrectedGaussians,
    Source,
    Synthesizer,
    conditional_source,
    output_moves,
)
from ._gaps import GapFiller


def flat_network(recipe: Recipe, n_in: int, n_out: int, gain: float = 1.0) -> MLP:
    return MLP((n_in, *recipe.mlp_sizes, n_out), gain)


class HexaNetworks(Source):
    """Latents have a row's width. With the Gaussian start, they begin as the row, gaps filled.

    All but ``forward`` and ``sample`` take and give flat rows.
    """

    shape: tuple[int, ...]
    filler: GapFiller
    encoder: MLP
    imputer: MLP
    latent_generator: Synthesizer
    classifier: MLP
    limit: Part
    is_residual: bool
    # On few rows the networks' corrections are mostly memorised. This many rows keep half of them.
    half_trust: float = 2000
    trust: Tensor = fitted()
    errors: Tensor = fitted()  # the imputer's, as in Guesses

    @classmethod
    def of(cls, backbone: Backbone, layout: Layout, n_classes: int) -> "HexaNetworks":
        recipe = backbone.recipe(layout)
        width, gain = math.prod(layout.shape), NEAR_ZERO if recipe.from_data else 1.0
        limits: dict[type, Any] = {ImageLayout: lambda _: Clip(), TableLayout: OneHot}
        starts: dict[type, Any] = {ImageLayout: CorrectedGaussians, TableLayout: CorrectedCopula}
        return cls(
            layout.shape,
            GapFiller(),
            flat_network(recipe, 2 * width, width, gain),
            flat_network(recipe, width, width, gain),
            Synthesizer(
                conditional_source(backbone, layout, n_classes, starts),
                output_moves(recipe, layout),
            ),
            flat_network(recipe, width, n_classes),
            for_layout(limits, layout)(layout),
            recipe.from_data,
        )

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        self.latent_generator.prepare(data.labelled, random)
        n_rows = len(data.encoded)
        self.trust = random.empty().fill_(n_rows / (n_rows + self.half_trust))
        if self.is_residual:
            self.filler.fit(data.encoded, random)

    def untrained(self) -> Source:
        changes: dict[str, Any] = {
            "latent_generator": self.latent_generator.untrained(),
            "half_trust": math.inf,
        }
        return HexaNetworks(**self.settings() | changes)

    def first_guess(
        self, rows: Tensor, observed: Tensor, random: RandomSource | None = None
    ) -> Tensor:
        """What the encoder finds in the gaps: the Gaussian's means, or noise, or noise's mean."""
        if self.is_residual:
            return self.filler(rows, observed)
        return rows.where(observed, random.signed(*rows.shape) if random else 0)

    def encode(self, guess: Tensor, observed: Tensor, kept: Tensor | float = 1.0) -> Tensor:
        output = self.encoder(torch.cat([guess, (~observed).to(guess)], 1))
        return guess + kept * output if self.is_residual else output

    def decode(self, latents: Tensor, kept: Tensor | float = 1.0) -> Tensor:
        output = self.imputer(latents)
        return latents + kept * output if self.is_residual else output

    def impute(self, rows: Tensor, observed: Tensor) -> Tensor:
        latents = self.encode(self.first_guess(rows, observed), observed, self.trust)
        return rows.where(observed, self.decode(latents, self.trust))

    def spreads(self, observed: Tensor) -> Tensor:
        """How uncertain each gap is, up to a factor for each column."""
        return self.filler.spreads(observed) if self.is_residual else (~observed).double()

    def classify(self, rows: Tensor, observed: Tensor) -> Tensor:
        return self.classifier(self.impute(rows, observed)).softmax(1)

    def make_latents(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.latent_generator(labels, random).flatten(1)

    def make_rows(self, latents: Tensor, kept: Tensor | float = 1.0) -> Tensor:
        return self.limit(self.decode(latents, kept))

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.make_rows(self.make_latents(labels, random)).view(-1, *self.shape)

    def sample(self, labels: Tensor, random: RandomSource) -> Tensor:
        latents = self.latent_generator.sample(labels, random).flatten(1)
        return self.make_rows(latents, self.trust).view(-1, *self.shape)
