"""HexaGAN's losses, which impute, over-sample and classify at once, and its sampler."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...nn import NEAR_ZERO, RandomSource, gradient_penalty, label_vector, straight_through
from ...samplers import GANSampler
from ...synthesis import Step
from ...training import Batch, Batches, Method, Problem, Stage, Update
from ._networks import HexaNetworks, flat_network


@dataclass(frozen=True)
class StepInputs:
    """Flat real rows, unlabelled past ``labels``, and latents that were made for ``labels``."""

    rows: Tensor
    observed: Tensor
    shown: Tensor  # the observed cells that the encoder sees
    guess: Tensor  # the rows, with a first guess at every other cell
    labels: Tensor
    probes: Tensor  # for each row, one cell at which the element critic's gradient is taken
    made_latents: Tensor
    top_up_latents: Tensor
    top_up_labels: Tensor


class HexaGAN(Method):
    """With one class there is nothing to balance or classify, so only the imputer is trained."""

    symmetry_steps = 0
    reconstruction_weight, latent_class_weight, pseudo_label_weight = 10, 0.01, 0.1
    papers_penalty_weight, weight_decay = 10, 2e-3
    imputer_rate, latent_generator_rate = 0.3, 0.1  # times the learning rate
    # A network that sees a cell can just copy it, so this share is hidden for it to learn from.
    hidden_share = 0.15
    max_row_values = 2**16  # six networks have a weight for each value and hidden unit

    def __init__(self, problem: Problem) -> None:
        if (n_values := math.prod(problem.layout.shape)) > self.max_row_values:
            raise ValueError(
                f"HexaGAN takes rows of at most {self.max_row_values:,} values, and these have "
                f"{n_values:,}. Make them smaller, or use AnchoredGANSampler."
            )
        super().__init__(problem)
        self.n_cells = len(self.layout.cell_sizes)
        self.cell_of = nn.Buffer(torch.repeat_interleave(torch.tensor(self.layout.cell_sizes)))
        self.penalty_weight = self.papers_penalty_weight + (self.recipe.penalty or 0)

    @property
    def networks(self) -> HexaNetworks:
        return self.synthesizer.source

    def build_source(self) -> HexaNetworks:
        return HexaNetworks.of(self.backbone, self.layout, self.n_classes)

    def output_steps(self) -> list[Step]:
        return []  # the latent generator has its own

    def build_critics(self) -> None:
        width = math.prod(self.layout.shape) + self.n_classes
        # Flat critics are what the paper's warm-up, on the penalties alone, arrives at.
        self.element_critic = flat_network(self.recipe, width, width, NEAR_ZERO)
        self.latent_critic = flat_network(self.recipe, width, 1, NEAR_ZERO)

    def unused_options(self) -> set[str]:
        return {"augmentation", "learn_mirroring", "mirror"}

    def stages(self, n_steps: int) -> list[Stage]:
        nets = self.networks
        updates = [
            Update("element critic", self.element_critic, self.element_critic_loss),
            Update(
                "imputer",
                nn.ModuleList([nets.encoder, nets.imputer]),
                self.imputer_loss,
                rate=self.imputer_rate,
            ),
        ]
        if self.n_classes > 1:
            updates += [
                Update("classifier", nets.classifier, self.classifier_loss),
                Update("code critic", self.latent_critic, self.latent_critic_loss),
                Update(
                    "code generator",
                    nets.latent_generator,
                    self.latent_generator_loss,
                    rate=self.latent_generator_rate,
                ),
            ]
        return [Stage("adversarial", n_steps, self.inputs, updates)]

    def inputs(self, batch: Batch, batches: Batches, random: RandomSource) -> StepInputs:
        # Unlabelled rows join in proportion to their number.
        data = batches.data
        n, n_labelled = batch.n_labelled, sum(data.sizes[: self.n_classes])
        used = slice(math.ceil(n * len(data.encoded) / n_labelled))
        rows, labels = batch.rows[used].flatten(1), batch.labels[:n]
        complete = torch.ones_like(rows, dtype=torch.bool)
        observed = complete if batch.observed is None else batch.observed[used]
        shown = (
            observed
            & (random.uniform(len(rows), self.n_cells) >= self.hidden_share)[:, self.cell_of]
        )
        asked = random.choice(self.n_classes, n)
        made, top_up = self.networks.make_latents(torch.cat([labels, asked]), random).chunk(2)
        guess = self.networks.first_guess(rows, shown, random)
        probes = random.choice(rows.shape[1], len(rows))
        return StepInputs(
            rows, observed, shown, guess, labels, probes, made, top_up.detach(), asked
        )

    def element_critic_loss(self, inputs: StepInputs) -> Tensor:
        with torch.no_grad():
            seen = self._critic_inputs(inputs, self._complete(inputs)[0])
        scores, is_real = self.element_critic(seen.requires_grad_()), self._real_elements(inputs)
        gap = (_column_means(scores, ~is_real) - _column_means(scores, is_real)).mean()
        # One cell a row stands for the whole Jacobian, which would take a pass for each column.
        is_probed = inputs.observed.gather(1, inputs.probes[:, None])
        probed = scores[: len(inputs.rows)].gather(1, inputs.probes[:, None]) * is_probed
        (gradient,) = torch.autograd.grad(probed.sum(), seen, create_graph=True)
        penalty = gradient[:, : inputs.rows.shape[1]].square().sum() / is_probed.sum().clamp(min=1)
        return gap + self.penalty_weight * penalty

    def imputer_loss(self, inputs: StepInputs) -> Tensor:
        completed, decoded = self._complete(inputs)
        errors = _column_means((decoded - inputs.rows).square().T, inputs.observed.T)
        return self._fooling_loss(inputs, completed) + self.reconstruction_weight * errors.mean()

    def latent_critic_loss(self, inputs: StepInputs) -> Tensor:
        n = len(inputs.labels)
        real = self.networks.encode(inputs.guess[:n], inputs.shown[:n]).detach().requires_grad_()
        on_real = self._latent_scores(real, inputs)
        gap = self._latent_scores(inputs.made_latents.detach(), inputs).mean() - on_real.mean()
        return gap + self.penalty_weight * gradient_penalty(on_real, real)

    def latent_generator_loss(self, inputs: StepInputs) -> Tensor:
        logits = self.networks.classifier(self.networks.make_rows(inputs.made_latents))
        return (
            -self._latent_scores(inputs.made_latents, inputs).mean()
            + self._fooling_loss(inputs, self._complete(inputs)[0].detach())
            + self.latent_class_weight * F.cross_entropy(logits, inputs.labels)
        )

    def classifier_loss(self, inputs: StepInputs) -> Tensor:
        classifier, n = self.networks.classifier, len(inputs.labels)
        with torch.no_grad():
            completed, top_up = (
                self._complete(inputs)[0],
                self.networks.make_rows(inputs.top_up_latents),
            )
        logits = classifier(torch.cat([completed[:n], top_up]))
        losses = F.cross_entropy(
            logits, torch.cat([inputs.labels, inputs.top_up_labels]), reduction="none"
        )
        weights = F.pad(self._top_up_weights(inputs), (n, 0), value=1.0)
        decay = sum(weight.square().sum() for weight in classifier.parameters() if weight.ndim > 1)
        loss = (losses * weights).sum() / weights.sum() + self.weight_decay * decay
        if len(inputs.rows) == n:  # no pseudo-label, so the critic has nothing of the classifier's
            return loss
        return loss + self.pseudo_label_weight * self._fooling_loss(inputs, completed)

    def _complete(self, inputs: StepInputs) -> tuple[Tensor, Tensor]:
        """Return the real rows with their gaps imputed, and the imputer's whole output."""
        decoded = self.networks.decode(self.networks.encode(inputs.guess, inputs.shown))
        return inputs.rows.where(inputs.observed, decoded), decoded

    def _critic_inputs(self, inputs: StepInputs, completed: Tensor) -> Tensor:
        """Labelled, unlabelled and generated rows, each joined to its label."""
        labels = label_vector(inputs.labels, self.n_classes)
        soft = self.networks.classifier(completed[len(labels) :]).softmax(1)
        # Rounding alone would block the gradient, and leave the classifier out of the contest.
        guessed = straight_through(label_vector(soft.argmax(1), self.n_classes), soft)
        rows = torch.cat([completed, self.networks.make_rows(inputs.made_latents)])
        return torch.cat([rows, torch.cat([labels, guessed, labels])], 1)

    def _real_elements(self, inputs: StepInputs) -> Tensor:
        n = len(inputs.labels)
        is_real = F.pad(inputs.observed, (0, self.n_classes, 0, n))
        is_real[:n, -self.n_classes :] = True
        return is_real

    def _fooling_loss(self, inputs: StepInputs, completed: Tensor) -> Tensor:
        scores = self.element_critic(self._critic_inputs(inputs, completed))
        return -_column_means(scores, ~self._real_elements(inputs)).mean()

    def _latent_scores(self, latents: Tensor, inputs: StepInputs) -> Tensor:
        return self.latent_critic(
            torch.cat([latents, label_vector(inputs.labels, self.n_classes)], 1)
        )

    def _top_up_weights(self, inputs: StepInputs) -> Tensor:
        """Weigh the generated rows so that each class counts as much as the batch's largest."""
        real, made = (
            label_vector(c, self.n_classes).sum(0) for c in (inputs.labels, inputs.top_up_labels)
        )
        return ((real.max() - real) / made.clamp(min=1))[inputs.top_up_labels]


def _column_means(values: Tensor, is_counted: Tensor) -> Tensor:
    """A column with nothing to count has a mean of 0."""
    return (values * is_counted).sum(0) / is_counted.sum(0).clamp(min=1)


class HexaGANSampler(GANSampler):
    """Over-sample a table with HexaGAN, which learns from missing cells and unlabelled rows.

    As with every sampler, real rows keep their gaps, and generated rows get gaps at their class's
    rate. Put :class:`HexaGANImputer` after it to fill both. It takes images too, but its
    critics see them as flat rows, so prefer :class:`AnchoredGANSampler` for those.
    See :class:`GANSampler` for the parameters and methods.
    """

    method = HexaGAN
