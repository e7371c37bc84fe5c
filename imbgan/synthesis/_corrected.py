"""Sources with a network: a start from the real data and a learned correction, or noise alone."""

from typing import Any

import torch
from torch import Tensor

from ..encoding import ClassRows, Layout
from ..nn import (
    NEAR_ZERO,
    Backbone,
    ConvDecoder,
    ConvEncoder,
    Part,
    RandomSource,
    ResNetGenerator,
    clip,
    fitted,
    label_vector,
)
from ._copula import Copula
from ._gaussians import GaussianImages
from ._synthesizer import Adjustable, Source


class FromNoise(Source):
    """The papers' plain generator, which learns everything in training."""

    generator: Part

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self.generator(labels, random)

    def finalize(self, data: ClassRows, random: RandomSource) -> None:
        if isinstance(self.generator, ResNetGenerator):
            self.generator.refresh_statistics(random)


class CorrectedGaussians(Source, Adjustable):
    """Noise shaped by the class's Gaussian, and a U-Net that learns what to add to it.

    The label acts through the Gaussian alone, so what the U-Net learns holds for every class.
    """

    start: GaussianImages
    encoder: ConvEncoder
    decoder: ConvDecoder
    partly_corrected: float = 0.7  # the share of samples that get less than the whole correction
    knobs = ("correction",)

    @classmethod
    def of(cls, backbone: Any, layout: Layout, n_classes: int, n_latents: int = 128) -> Source:
        encoder = backbone.encoder(layout, n_latents)
        decoder = backbone.decoder(layout, n_latents, NEAR_ZERO)
        return cls(GaussianImages(layout.shape), encoder, decoder)

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        self.start.prepare(data, random)

    def correction(self, images: Tensor) -> Tensor:
        latents, maps = self.encoder.features(images)
        return self.decoder(self.encoder.pyramid.activate(latents), maps)

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        start = self.start(labels, random)
        return clip(start + self.correction(start))

    def sample(self, labels: Tensor, random: RandomSource) -> Tensor:
        start = self.start(labels, random, self.start.spread)
        # Varying its share leaves a classifier no single look to take for the class.
        shares = (random.uniform(len(start), 1, 1, 1) / self.partly_corrected).clamp(max=1)
        return clip(
            start + self.correction(start) * shares * self.kept_for(labels)[..., None, None]
        )

    def untrained(self) -> Source:
        return self.start


class CorrectedCopula(Source):
    """Rows from the class's copula, and an MLP that learns what to add to them."""

    start: Copula
    network: Part
    n_classes: int
    # In the class's standard deviations, so that training gone wrong cannot carry rows far.
    max_correction: float = 1.5
    # Training pulls a small class onto its few rows. One of this size keeps half of its correction.
    half_trust: float = 30
    trust: Tensor = fitted()

    @classmethod
    def of(cls, backbone: Backbone, layout: Any, n_classes: int) -> Source:
        network = backbone.decoder(layout, layout.shape[0] + n_classes, NEAR_ZERO)
        return cls(Copula.of(layout), network, n_classes)

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        self.start.prepare(data, random)
        trust = [size / (size + self.half_trust) for size in data.sizes]
        self.trust = torch.tensor(trust, dtype=torch.float32, device=data.device)

    def correct(
        self, rows: Tensor, labels: Tensor, condition: Tensor, kept: Tensor | float
    ) -> Tensor:
        inputs = torch.cat([self.start.one_hot(rows), condition], 1)
        bounded = (self.network(inputs) / self.max_correction).tanh() * self.max_correction
        return self.start.one_hot(rows + bounded * self.start.marginals.spreads[labels] * kept)

    def forward(self, labels: Tensor, random: RandomSource, kept: Tensor | float = 1.0) -> Tensor:
        rows = self.start.soft(labels, random)
        return self.correct(rows, labels, label_vector(labels, self.n_classes), kept)

    def sample(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self(labels, random, self.trust[labels, None])

    def untrained(self) -> Source:
        return self.start
