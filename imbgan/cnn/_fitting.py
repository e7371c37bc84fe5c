"""Run skorch's fit loop, so that Ctrl-C stops the program and no broken net is returned."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from skorch.callbacks import BatchScoring, EpochScoring
from torch import nn

from ._dataset import LOADERS, ImageDataset, has_plain_loader
from ._rates import WarmUpAndDecay
from ._scoring import score_on_labels


def train(net: Any, dataset: ImageDataset, fit_params: dict[str, Any]) -> None:
    """As skorch's ``partial_fit``, which would swallow Ctrl-C and return an untrained net."""
    targets = dataset.y.numpy()
    # skorch's callbacks expect batches on the host.
    if not net.callbacks and all(has_plain_loader(net, name) for name in LOADERS):
        dataset.move_to(torch.device(net.device))
    _refuse_unwatchable(net)
    score_on_labels(net)
    net.notify("on_train_begin", X=dataset, y=targets)
    with _counting_ctrl_c() as presses:
        try:
            net.fit_loop(dataset, targets, net.n_epochs_, **fit_params)
        except BaseException as error:
            # Callbacks stop a fit early by raising this error themselves, after an epoch.
            is_early_stop = isinstance(error, KeyboardInterrupt) and not presses
            if not (is_early_stop and "train_batch_count" in net.history[-1]):
                for _, callback in net.callbacks_:
                    if isinstance(callback, WarmUpAndDecay):
                        callback.on_train_end(net)
                raise
    net.notify("on_train_end", X=dataset, y=targets)


@contextmanager
def _counting_ctrl_c() -> Iterator[list[int]]:
    """Only the main thread gets signals."""
    presses: list[int] = []
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield presses
        return

    def count(number: int, frame: Any) -> None:
        presses.append(number)
        handler(number, frame)

    signal.signal(signal.SIGINT, count)
    try:
        yield presses
    finally:
        signal.signal(signal.SIGINT, handler)


def run_quiet_epoch(
    net: Any, batches: Any, training: bool, prefix: str, step_fn: Any, **fit_params: Any
) -> None:
    """As skorch's epoch, but losses reach the host only at its end, so no step waits for a GPU."""
    losses, records = [], []
    for batch in batches:
        net.notify("on_batch_begin", batch=batch, training=training)
        step = step_fn(batch, **fit_params)
        net.history.record_batch(f"{prefix}_batch_size", len(batch[0]))
        net.notify("on_batch_end", batch=batch, training=training, **step)
        losses.append(step["loss"].detach())
        records.append(net.history[-1]["batches"][-1])
    for record, loss in zip(records, torch.stack(losses).tolist(), strict=True):
        record[f"{prefix}_loss"] = loss
    net.history.record(f"{prefix}_batch_count", len(losses))


def refuse_divergence(module: nn.Module) -> None:
    if not torch.stack([weight.isfinite().all() for weight in module.parameters()]).all():
        raise FloatingPointError("The network's weights are no longer finite. Lower lr.")


def _refuse_unwatchable(net: Any) -> None:
    """With no rows held out, no validation score exists for a callback to watch."""
    if net.train_split:
        return
    held_out_scores = {
        callback.name_
        for _, callback in net.callbacks_
        if isinstance(callback, EpochScoring | BatchScoring) and not callback.on_train
    }
    for name, callback in net.callbacks_:
        monitor = getattr(callback, "monitor", None)
        if isinstance(monitor, str) and monitor.removesuffix("_best") in {
            "valid_loss",
            *held_out_scores,
        }:
            raise ValueError(
                f"The callback {name} watches {monitor!r}, but CNNClassifier holds out no rows. "
                "Set train_split, for example to predefined_split(Dataset(X_held, y_held)) with "
                "real images, or watch 'train_loss'."
            )
