"""What CNNClassifier needs to know of a user's skorch callbacks."""

import dis
from typing import Any

from skorch.callbacks import BatchScoring, EpochScoring


def refuse_unwatchable(net: Any) -> None:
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


def is_early_stop(interrupt: KeyboardInterrupt) -> bool:
    """skorch's callbacks end a fit with ``raise KeyboardInterrupt`` in ``on_epoch_end``.

    Ctrl-C raises the same error, but never at a ``raise`` statement.
    """
    last = interrupt.__traceback__
    assert last is not None
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    is_raised = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return is_raised and code.co_name == "on_epoch_end"
