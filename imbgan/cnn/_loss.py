"""CNNClassifier's loss: the user's criterion, adjusted for the classes' sizes and weighted."""

import functools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ._networks import is_pooled
from ._targets import Classes

SMOOTHING = 0.05


@dataclass
class Loss:
    targets: Classes
    class_weights: Tensor
    log_prior: Tensor | None  # added to the logits in training
    weighs_classes: bool
    shares: Tensor | None  # of the classes in a batch, towards which labels are smoothed
    row_weights: Tensor | None = None  # of the batch in hand, since skorch passes only pairs

    @classmethod
    def of(cls, cnn: Any, draws: np.ndarray | None = None, device: str = "cpu") -> "Loss":
        """``draws`` says how often a row of each class is drawn.

        That is undone in the logits, so it leaves the probabilities as they were.
        """
        weights = cnn.targets_.class_weights(cnn.class_weight)
        prior = cnn.logit_adjustment * cnn.targets_.log_prior(weights)
        offsets = prior if draws is None else prior + np.log(draws)
        shares = cnn.targets_.sizes * weights * (1 if draws is None else draws)
        is_smooth = is_pooled(cnn) and cnn.criterion is nn.CrossEntropyLoss and shares.ndim == 1
        place = functools.partial(torch.tensor, dtype=torch.float32, device=device)
        return cls(
            cnn.targets_,
            place(weights),
            place(offsets) if offsets.any() else None,
            cnn.class_weight is not None,
            place(shares / shares.sum()) if is_smooth else None,
        )

    def take_weights(self, batch: Any) -> Any:
        """Leave the batch a pair, in place, as skorch's callbacks expect it."""
        self.row_weights = batch.pop() if len(batch) > 2 else None
        return batch

    def __call__(
        self, apply: Callable[..., Tensor], criterion: Any, output: Any, y: Tensor, training: bool
    ) -> Tensor:
        """``apply`` gives the criterion's own loss of an output and its targets."""
        if training and self.log_prior is not None:
            output = with_first(output, first_output(output) + self.log_prior)
        if isinstance(criterion, nn.NLLLoss):  # skorch takes the log itself
            output = output.softmax(1)
        loss = self._weighted(apply, criterion, output, y)
        if not training or self.shares is None:
            return loss
        return loss.lerp(-(output.log_softmax(1) @ self.shares).mean(), SMOOTHING)

    def _weighted(self, apply: Any, criterion: Any, output: Any, y: Tensor) -> Tensor:
        rows, self.row_weights = self.row_weights, None
        if rows is None and not self.weighs_classes:
            return apply(output, y)
        with _unreduced(criterion):
            losses = apply(output, y)
        device = losses.device
        losses = losses * self.targets.weigh(y.to(device), self.class_weights.to(device))
        return losses.mean() if rows is None else (losses.movedim(0, -1) * rows.to(device)).mean()


@contextmanager
def _unreduced(criterion: Any) -> Iterator[None]:
    if not hasattr(criterion, "reduction"):
        raise ValueError(
            "class_weight and sample_weight need a criterion with a `reduction` attribute, "
            "which gives one loss for each image when it is 'none'."
        )
    reduction, criterion.reduction = criterion.reduction, "none"
    try:
        yield
    finally:
        criterion.reduction = reduction


def are_probabilities(scores: Tensor, n_outputs: int) -> bool:
    if scores.shape[1:] != (n_outputs,):
        raise ValueError(
            f"The module gives outputs of shape {tuple(scores.shape[1:])} for an image, "
            f"but y has {n_outputs} classes. End it in a layer of that width."
        )
    return bool((scores.sum(1) - 1).abs().max() < 1e-4 and scores.min() >= 0)


def first_output(output: Any) -> Tensor:
    return output[0] if isinstance(output, tuple) else output


def with_first(output: Any, first: Tensor) -> Any:
    return (first, *output[1:]) if isinstance(output, tuple) else first
