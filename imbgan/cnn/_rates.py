"""The learning rates of CNNClassifier: of each group of weights, and over a fit."""

import functools
import math
from typing import Any

import torch
from skorch.callbacks import Callback, LRScheduler
from torch.optim.lr_scheduler import LambdaLR

from ._dataset import batches_per_epoch
from ._muon import Muon
from ._networks import is_pooled

WARM_UP_SHARE = 0.1


FINE_TUNING_RATE = 0.01  # times lr, for the pretrained layers


def arrange_optimizer(net: Any, groups: Any, options: dict[str, Any]) -> tuple[Any, Any]:
    is_arranged = "param_groups" in net.get_params_for("optimizer")
    if net.optimizer is Muon and is_pooled(net) and not is_arranged:
        filters = net.module_.inner_filters()
        others = [w for w in net.module_.parameters() if all(w is not own for own in filters)]
        groups = [{"params": others}, {"params": filters, "orthogonal": True}]
    if net.fine_tune and not is_arranged:
        head, trunk = (list(part.parameters()) for part in (net.module_.head, net.module_.trunk))
        slow = {"name": "pretrained", "lr": options["lr"] * FINE_TUNING_RATE}
        groups = [{"params": head}, {"params": trunk, **slow}]
    is_fused = (
        net.optimizer in (Muon, torch.optim.Adam)
        and net.module is None
        and "foreach" not in options
    )
    return (groups,), {"fused": True, **options} if is_fused else options


def slow_pretrained_weights(optimizer: torch.optim.Optimizer) -> None:
    """skorch gives a new rate to every group, the pretrained one too."""
    for group in optimizer.param_groups:
        if group.get("name") == "pretrained":
            group["lr"] = optimizer.param_groups[0]["lr"] * FINE_TUNING_RATE


def _factor(step: int, first_step: int, n_steps: int, is_linear: bool) -> float:
    done = min(1.0, (first_step + step + 0.5) / n_steps)
    decay = (1 - done) / (1 - WARM_UP_SHARE) if is_linear else (1 + math.cos(math.pi * done)) / 2
    return min(done / WARM_UP_SHARE, decay)


class WarmUpAndDecay(Callback):
    """Raise the rate to ``net.lr`` over the first tenth of a fit, then lower it to nothing.

    The pooled network gains from a straight line, and the others follow a cosine.
    Between epochs the optimiser has its full rate, so that a checkpoint never stores a decayed one.
    It stands aside for an ``LRScheduler``, whose rates it would otherwise overwrite.
    """

    def initialize(self) -> "WarmUpAndDecay":
        self.scheduler_: LambdaLR | None = None
        return self

    def on_train_begin(self, net: Any, X: Any = None, y: Any = None, **kwargs: Any) -> None:
        self.step_ = 0

    def on_epoch_begin(self, net: Any, dataset_train: Any = None, **kwargs: Any) -> None:
        if not any(isinstance(other, LRScheduler) for _, other in net.callbacks_):
            n_steps = net.n_epochs_ * batches_per_epoch(net, len(dataset_train))
            factor = functools.partial(
                _factor, first_step=self.step_, n_steps=n_steps, is_linear=is_pooled(net)
            )
            self.scheduler_ = LambdaLR(net.optimizer_, factor)

    def on_batch_end(
        self, net: Any, batch: Any = None, training: bool = False, **kwargs: Any
    ) -> None:
        if training and self.scheduler_ is not None:
            self.scheduler_.step()
            self.step_ += 1

    def on_epoch_end(self, net: Any, **kwargs: Any) -> None:
        if self.scheduler_ is not None:
            for group in net.optimizer_.param_groups:
                group["lr"] = group.pop("initial_lr")
            self.scheduler_ = None

    on_train_end = on_epoch_end
