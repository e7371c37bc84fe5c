"""The learning-rate schedule of CNNClassifier."""

import math
from typing import Any

from skorch.callbacks import Callback, LRScheduler

WARM_UP_SHARE = 0.1


class WarmUpAndDecay(Callback):
    """Raise the rate to ``net.lr`` over the first tenth of a fit, then lower it along a cosine.

    It stands aside for an ``LRScheduler``, whose rates it would otherwise overwrite.
    """

    def on_train_begin(self, net: Any, X: Any = None, y: Any = None, **kwargs: Any) -> None:
        self.step_ = 0
        self.is_needed_ = not any(isinstance(other, LRScheduler) for _, other in net.callbacks_)
        # A user's parameter groups may each have their own rate.
        self.rates_ = [group["lr"] for group in net.optimizer_.param_groups]

    def on_epoch_begin(self, net: Any, dataset_train: Any = None, **kwargs: Any) -> None:
        self.n_steps_ = net.n_epochs_ * net.batches_per_epoch(len(dataset_train))

    def on_batch_begin(
        self, net: Any, batch: Any = None, training: bool = False, **kwargs: Any
    ) -> None:
        if training:
            done = min(1.0, (self.step_ + 0.5) / self.n_steps_)
            self._scale(net, min(done / WARM_UP_SHARE, (1 + math.cos(math.pi * done)) / 2))
            self.step_ += 1

    def on_train_end(self, net: Any, X: Any = None, y: Any = None, **kwargs: Any) -> None:
        self._scale(net, 1.0)

    def _scale(self, net: Any, factor: float) -> None:
        if self.is_needed_:
            for group, rate in zip(net.optimizer_.param_groups, self.rates_, strict=True):
                group["lr"] = rate * factor
