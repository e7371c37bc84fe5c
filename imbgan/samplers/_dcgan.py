"""Per-class DCGAN: a separate unconditional GAN for each class that needs rows."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from ..data import Inputs, Layout
from ..nn import Backbone, Noise, Recipe, call_fake, call_real, gradient_penalty
from ..training import Batch, Game, Move, TrainingSet
from ._base import GANSampler
from ._mirrored import MirroredGame

# A GAN with one class to learn needs this share of a conditional one's steps.
STEP_SHARE = 1 / 3

Deal = Sequence[tuple[Tensor, Tensor]]  # each class's real rows and fakes


class ClassGenerators(nn.Module):
    """Sends each label to its class's own generator."""

    def __init__(self, generators: Mapping[int, nn.Module], shape: tuple[int, ...]) -> None:
        super().__init__()
        self.codes, self.shape = list(generators), shape
        self.generators: Any = nn.ModuleList(generators.values())

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        rows = torch.empty(len(labels), *self.shape, dtype=torch.float32, device=labels.device)
        for code, generator in zip(self.codes, self.generators, strict=True):
            if len(places := (labels == code).nonzero()[:, 0]):
                rows[places] = generator(torch.zeros_like(places), noise)
        return rows


class DCGame(MirroredGame):
    """The GANs share no weight, so a step on the mean of their losses is a step of each."""

    def __init__(
        self, backbone: Backbone, layout: Layout, n_classes: int, noise: Noise, codes: list[int]
    ) -> None:
        self.codes = codes
        super().__init__(backbone, layout, n_classes, noise)

    def build_generator(self, layout: Layout, noise: Noise) -> ClassGenerators:
        generators = {code: self.backbone.generator(layout, 1, noise) for code in self.codes}
        return ClassGenerators(generators, layout.shape)

    def build_critics(self, layout: Layout, noise: Noise) -> None:
        self.discriminators = nn.ModuleList(
            self.backbone.discriminator(layout, 1, noise) for _ in self.codes
        )

    def prepare(self, data: TrainingSet, noise: Noise) -> None:
        for code, generator in zip(self.codes, self.generator.source.generators, strict=True):
            generator.start_from([data.group(code)], noise)

    def moves(self) -> list[Move]:
        return [
            Move("discriminator", self.discriminators, self.discriminator_loss),
            Move("generator", self.generator, self.generator_loss),
        ]

    def deal(self, batch: Batch, data: TrainingSet, noise: Noise) -> Deal:
        disturb, deal = self.backbone.disturb, []
        for code, generator in zip(self.codes, self.generator.source.generators, strict=True):
            own = data.draw_class(code, batch.n_labelled, noise)
            fake = generator(torch.zeros_like(own.labels), noise)
            deal.append((disturb(own.rows, noise), disturb(fake, noise)))
        return deal

    def discriminator_loss(self, deal: Deal) -> Tensor:
        weight, losses = self.backbone.gradient_penalty, []
        for discriminator, (real, fake) in zip(self.discriminators, deal, strict=True):
            real = real.detach().requires_grad_(weight > 0)
            on_real, on_fake = discriminator(torch.cat([real, fake.detach()])).chunk(2)
            loss = call_real(on_real) + call_fake(on_fake)
            losses.append(loss + weight * gradient_penalty(on_real, real) if weight else loss)
        return torch.stack(losses).mean()

    def generator_loss(self, deal: Deal) -> Tensor:
        pairs = zip(self.discriminators, deal, strict=True)
        return torch.stack([call_real(critic(fake)) for critic, (_, fake) in pairs]).mean()


class DCGANSampler(GANSampler):
    """Over-sample with one unconditional GAN for each class, which sees that class's rows alone.

    ``fit_resample`` trains GANs only for the classes that need rows, and ``sample`` then makes
    only those; ``fit`` trains one for every class. Each gets ``n_steps`` steps, so time and memory
    grow with their number. ``class_balance`` and unlabelled rows play no part in these GANs.
    See :class:`GANSampler` for the parameters and methods.
    """

    def _default_recipe(self, backbone: Backbone) -> Recipe:
        recipe = backbone.recipe()
        return dataclasses.replace(recipe, n_steps=max(200, int(recipe.n_steps * STEP_SHARE)))

    def _game_maker(self) -> Callable[..., Game]:
        return functools.partial(DCGame, codes=self._trained_codes)

    def _served_codes(self) -> list[int]:
        return self._trained_codes

    def _begin_fit(self, inputs: Inputs) -> None:
        super()._begin_fit(inputs)
        self._trained_codes: list[int] = super()._served_codes()

    def _serve_only(self, codes: list[int]) -> None:
        self._trained_codes = codes
