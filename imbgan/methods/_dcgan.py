"""Per-class DCGAN: a separate unconditional GAN for each class that needs rows."""

import dataclasses
import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from ..encoding import ClassRows
from ..nn import RandomSource, ResNetBackbone
from ..samplers import GANSampler
from ..synthesis import Critic, Source, conditional_source
from ..training import Batch, Batches, Problem, Settings, Update
from ._gan import GAN

StepInputs = Sequence[tuple[Tensor, Tensor]]  # each class's real rows and fakes


class PerClass(Source):
    """Sends each label to its class's own source."""

    classes: tuple[int, ...]
    sources: Sequence[Source]
    shape: tuple[int, ...]

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        for label, source in zip(self.classes, self.sources, strict=True):
            source.prepare(data.only([label]), random)

    def finalize(self, data: ClassRows, random: RandomSource) -> None:
        for label, source in zip(self.classes, self.sources, strict=True):
            source.finalize(data.only([label]), random)

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self._gather(self.sources, labels, random)

    def sample(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self._gather([source.sample for source in self.sources], labels, random)

    def oversample(self, labels: Tensor, random: RandomSource) -> Tensor:
        return self._gather([source.oversample for source in self.sources], labels, random)

    def needs_held_out_rows(self) -> bool:
        return any(source.needs_held_out_rows() for source in self.sources)

    def refine(self, critic: Critic, held_out: ClassRows, random: RandomSource) -> None:
        def own_critic(label: int, rows: Tensor, _: int) -> Tensor:
            return critic(rows, label)

        for label, source in zip(self.classes, self.sources, strict=True):
            source.refine(functools.partial(own_critic, label), held_out.only([label]), random)

    def _gather(self, draws: Sequence[Callable], labels: Tensor, random: RandomSource) -> Tensor:
        rows = random.empty(len(labels), *self.shape)
        for label, draw in zip(self.classes, draws, strict=True):
            if len(places := (labels == label).nonzero()[:, 0]):
                rows[places] = draw(torch.zeros_like(places), random)
        return rows

    def untrained(self) -> Source:
        return PerClass(self.classes, [source.untrained() for source in self.sources], self.shape)

    def serves(self, label: int) -> bool:
        return label in self.classes


class DCGAN(GAN):
    """The GANs share no weight, so a step on the mean of their losses is a step of each."""

    takes_resnet = True
    max_auto_resnets = 10  # time and the card's memory grow with each

    @classmethod
    def prefers_resnet(cls, problem: Problem) -> bool:
        are_few = len(problem.wanted) <= cls.max_auto_resnets
        return cls is DCGAN and are_few and ResNetBackbone.suits(problem.layout)

    def default_settings(self) -> Settings:
        # A GAN with one class to learn needs a third of a conditional one's steps.
        settings = super().default_settings()
        n_steps = settings.n_steps
        return dataclasses.replace(settings, n_steps=max(min(200, n_steps), n_steps // 3))

    def build_source(self) -> PerClass:
        sources = [conditional_source(self.backbone, self.layout, 1) for _ in self.problem.wanted]
        return PerClass(self.problem.wanted, sources, self.layout.shape)

    def build_critics(self) -> None:
        critics = (self.backbone.encoder(self.layout, 1) for _ in self.problem.wanted)
        self.discriminators = nn.ModuleList(critics)

    def unused_options(self) -> set[str]:
        return set() if self.symmetry else {"class_balance"}

    def updates(self) -> list[Update]:
        return [
            Update("discriminator", self.discriminators, self.discriminator_loss),
            Update("generator", self.synthesizer, self.generator_loss),
        ]

    def inputs(self, batch: Batch, batches: Batches, random: RandomSource) -> StepInputs:
        inputs = []
        for label, source in zip(self.problem.wanted, self.synthesizer.source.sources, strict=True):
            own = batches.draw_class(label, random)
            fake = source(torch.zeros_like(own.labels), random)
            inputs.append((self.augment(own.rows, random), self.augment(fake, random)))
        return inputs

    def realness(self, rows: Tensor, label: int) -> Tensor:
        return self.discriminators[self.problem.wanted.index(label)](rows)[:, 0]

    def discriminator_loss(self, inputs: StepInputs) -> Tensor:
        losses = []
        for discriminator, (rows, fake) in zip(self.discriminators, inputs, strict=True):
            real = self.watched(rows)
            on_real, on_fake = discriminator(torch.cat([real, fake.detach()])).chunk(2)
            losses.append(
                self.objective.critic_loss(on_real, on_fake) + self.penalty(on_real, real)
            )
        return torch.stack(losses).mean()

    def generator_loss(self, inputs: StepInputs) -> Tensor:
        pairs = zip(self.discriminators, inputs, strict=True)
        losses = [self.objective.generator_loss(critic(fake)) for critic, (_, fake) in pairs]
        return torch.stack(losses).mean()


class DCGANSampler(GANSampler):
    """Over-sample with one unconditional GAN for each class, which sees that class's rows alone.

    ``fit_resample`` trains GANs only for the classes that need rows, and ``sample`` then makes
    only those; ``fit`` trains one for every class. Each gets ``n_steps`` steps, so time and memory
    grow with their number. ``class_balance`` and unlabelled rows play no part in these GANs.
    See :class:`GANSampler` for the parameters and methods.
    """

    method = DCGAN
