"""HexaGAN's game: imputation, over-sampling and semi-supervised classification at once."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..data import Layout
from ..nn import MLP, NEAR_ZERO, Backbone, Noise, gradient_penalty, label_vector, straight_through
from ..training import Batch, Game, Move, Stage, TrainingSet
from ._networks import HexaNetworks, hidden_sizes

RECONSTRUCTION_WEIGHT = 10
PENALTY_WEIGHT = 10
CODE_CLASS_WEIGHT = 0.01
PSEUDO_LABEL_WEIGHT = 0.1
WEIGHT_DECAY = 2e-3
IMPUTER_RATE, CODE_GENERATOR_RATE = 0.3, 0.1  # times the learning rate
# A network that sees a cell can just copy it, so this share is hidden for it to learn from.
HIDDEN_SHARE = 0.15


@dataclass(frozen=True)
class Deal:
    """Flat real rows, unlabelled past ``labels``, and codes that were made for ``labels``."""

    rows: Tensor
    observed: Tensor
    shown: Tensor  # the observed cells that the encoder sees
    guess: Tensor  # the rows, with a first guess at every other cell
    labels: Tensor
    probes: Tensor  # for each row, one cell at which the element critic's gradient is taken
    made_codes: Tensor
    top_up_codes: Tensor
    top_up_labels: Tensor


class HexaGame(Game):
    """With one class there is nothing to balance or classify, so only imputation is played."""

    generator: HexaNetworks
    cell_of: Tensor

    def __init__(self, backbone: Backbone, layout: Layout, n_classes: int, noise: Noise) -> None:
        super().__init__(backbone, layout, n_classes, noise)
        self.generator = HexaNetworks(backbone, layout, n_classes, noise)
        width, hidden = math.prod(layout.shape) + n_classes, hidden_sizes(backbone)
        # Flat critics are what the paper's warm-up, on the penalties alone, arrives at.
        self.element_critic = MLP([width, *hidden, width], noise, NEAR_ZERO)
        self.code_critic = MLP([width, *hidden, 1], noise, NEAR_ZERO)
        self.n_cells = len(layout.cell_sizes)
        self.register_buffer("cell_of", torch.repeat_interleave(torch.tensor(layout.cell_sizes)))

    def prepare(self, data: TrainingSet, noise: Noise) -> None:
        self.generator.start_from(data, noise)

    def stages(self, n_steps: int) -> list[Stage]:
        nets = self.generator
        moves = [
            Move("element critic", self.element_critic, self.element_critic_loss),
            Move(
                "imputer",
                nn.ModuleList([nets.encoder, nets.imputer]),
                self.imputer_loss,
                rate=IMPUTER_RATE,
            ),
        ]
        if self.n_classes > 1:
            moves += [
                Move("classifier", nets.classifier, self.classifier_loss),
                Move("code critic", self.code_critic, self.code_critic_loss),
                Move(
                    "code generator",
                    nets.code_generator,
                    self.code_generator_loss,
                    rate=CODE_GENERATOR_RATE,
                ),
            ]
        return [Stage("adversarial", n_steps, self.deal, moves)]

    def deal(self, batch: Batch, data: TrainingSet, noise: Noise) -> Deal:
        # Unlabelled rows join in proportion to their number.
        n, n_labelled = batch.n_labelled, sum(data.sizes[: self.n_classes])
        used = slice(math.ceil(n * len(data.encoded) / n_labelled))
        rows, labels = batch.rows[used].flatten(1), batch.labels[:n]
        complete = torch.ones_like(rows, dtype=torch.bool)
        observed = complete if batch.observed is None else batch.observed[used]
        shown = observed & (noise.uniform(len(rows), self.n_cells) >= HIDDEN_SHARE)[:, self.cell_of]
        asked = noise.choice(self.n_classes, n)
        made, top_up = self.generator.make_codes(torch.cat([labels, asked]), noise).chunk(2)
        guess = self.generator.first_guess(rows, shown, noise)
        probes = noise.choice(rows.shape[1], len(rows))
        return Deal(rows, observed, shown, guess, labels, probes, made, top_up.detach(), asked)

    def element_critic_loss(self, deal: Deal) -> Tensor:
        with torch.no_grad():
            inputs = self._critic_inputs(deal, self._complete(deal)[0])
        scores, is_real = self.element_critic(inputs.requires_grad_()), self._real_elements(deal)
        gap = (_column_means(scores, ~is_real) - _column_means(scores, is_real)).mean()
        # One cell a row stands for the whole Jacobian, which would take a pass for each column.
        is_probed = deal.observed.gather(1, deal.probes[:, None])
        probed = scores[: len(deal.rows)].gather(1, deal.probes[:, None]) * is_probed
        (gradient,) = torch.autograd.grad(probed.sum(), inputs, create_graph=True)
        penalty = gradient[:, : deal.rows.shape[1]].square().sum() / is_probed.sum().clamp(min=1)
        return gap + PENALTY_WEIGHT * penalty

    def imputer_loss(self, deal: Deal) -> Tensor:
        completed, decoded = self._complete(deal)
        errors = _column_means((decoded - deal.rows).square().T, deal.observed.T)
        return self._fooling_loss(deal, completed) + RECONSTRUCTION_WEIGHT * errors.mean()

    def code_critic_loss(self, deal: Deal) -> Tensor:
        n = len(deal.labels)
        real = self.generator.encode(deal.guess[:n], deal.shown[:n]).detach().requires_grad_()
        on_real = self._code_scores(real, deal)
        gap = self._code_scores(deal.made_codes.detach(), deal).mean() - on_real.mean()
        return gap + PENALTY_WEIGHT * gradient_penalty(on_real, real)

    def code_generator_loss(self, deal: Deal) -> Tensor:
        logits = self.generator.classifier(self.generator.make_rows(deal.made_codes))
        return (
            -self._code_scores(deal.made_codes, deal).mean()
            + self._fooling_loss(deal, self._complete(deal)[0].detach())
            + CODE_CLASS_WEIGHT * F.cross_entropy(logits, deal.labels)
        )

    def classifier_loss(self, deal: Deal) -> Tensor:
        classifier, n = self.generator.classifier, len(deal.labels)
        with torch.no_grad():
            completed, top_up = self._complete(deal)[0], self.generator.make_rows(deal.top_up_codes)
        logits = classifier(torch.cat([completed[:n], top_up]))
        losses = F.cross_entropy(
            logits, torch.cat([deal.labels, deal.top_up_labels]), reduction="none"
        )
        weights = F.pad(self._top_up_weights(deal), (n, 0), value=1.0)
        decay = sum(weight.square().sum() for weight in classifier.parameters() if weight.ndim > 1)
        loss = (losses * weights).sum() / weights.sum() + WEIGHT_DECAY * decay
        if len(deal.rows) == n:  # no pseudo-label, so the critic has nothing of the classifier's
            return loss
        return loss + PSEUDO_LABEL_WEIGHT * self._fooling_loss(deal, completed)

    def _complete(self, deal: Deal) -> tuple[Tensor, Tensor]:
        """Return the real rows with their gaps imputed, and the imputer's whole output."""
        decoded = self.generator.decode(self.generator.encode(deal.guess, deal.shown))
        return deal.rows.where(deal.observed, decoded), decoded

    def _critic_inputs(self, deal: Deal, completed: Tensor) -> Tensor:
        """Labelled, unlabelled and generated rows, each joined to its label."""
        labels = label_vector(deal.labels, self.n_classes)
        soft = self.generator.classifier(completed[len(labels) :]).softmax(1)
        # Rounding alone would block the gradient, and leave the classifier out of the game.
        guessed = straight_through(label_vector(soft.argmax(1), self.n_classes), soft)
        rows = torch.cat([completed, self.generator.make_rows(deal.made_codes)])
        return torch.cat([rows, torch.cat([labels, guessed, labels])], 1)

    def _real_elements(self, deal: Deal) -> Tensor:
        n = len(deal.labels)
        is_real = F.pad(deal.observed, (0, self.n_classes, 0, n))
        is_real[:n, -self.n_classes :] = True
        return is_real

    def _fooling_loss(self, deal: Deal, completed: Tensor) -> Tensor:
        scores = self.element_critic(self._critic_inputs(deal, completed))
        return -_column_means(scores, ~self._real_elements(deal)).mean()

    def _code_scores(self, codes: Tensor, deal: Deal) -> Tensor:
        return self.code_critic(torch.cat([codes, label_vector(deal.labels, self.n_classes)], 1))

    def _top_up_weights(self, deal: Deal) -> Tensor:
        """Weigh the generated rows so that each class counts as much as the batch's largest."""
        real, made = (
            label_vector(c, self.n_classes).sum(0) for c in (deal.labels, deal.top_up_labels)
        )
        return ((real.max() - real) / made.clamp(min=1))[deal.top_up_labels]


def _column_means(values: Tensor, is_counted: Tensor) -> Tensor:
    """A column with nothing to count has a mean of 0."""
    return (values * is_counted).sum(0) / is_counted.sum(0).clamp(min=1)
