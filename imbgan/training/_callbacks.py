"""Hooks into training."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sklearn.base import BaseEstimator

from .._constraints import COUNT, check_parameters, param
from .._progress import progress_bar

if TYPE_CHECKING:
    from ._loop import Training


class Callback(BaseEstimator):
    """Base class of the objects in a sampler's ``callbacks``. Override any of its methods.

    Each is given the :class:`Training` in progress.
    """

    def on_train_begin(self, training: "Training") -> None:
        """Run before the first step."""

    def on_report(self, training: "Training") -> None:
        """Run every 25 steps and after the last, when ``training.history`` has a new entry."""

    def on_train_end(self, training: "Training") -> None:
        """Run when training ends, also after an error or Ctrl-C."""


@dataclass(eq=False, repr=False)
class ProgressBar(Callback):
    """Shows the steps, the time left and the latest losses."""

    title: str
    verbose: bool | str
    _bar: Any = None

    def on_train_begin(self, training: "Training") -> None:
        self._bar = progress_bar(self.title, training.n_steps, "step", self.verbose, training.step)

    def on_report(self, training: "Training") -> None:
        losses = {k: loss for k, loss in training.history[-1].items() if isinstance(loss, float)}
        self._bar.set_postfix(losses, refresh=False)
        self._bar.update(training.step - self._bar.n)

    def on_train_end(self, training: "Training") -> None:
        if self._bar is not None:
            self._bar.close()


@dataclass(eq=False, repr=False)
class SampleRecorder(Callback):
    """Record what the generator makes as training goes, from the same noise each time.

    Parameters
    ----------
    every : int, default=100
        Steps between records, rounded up to the next report. The first and last are always kept.
    n_rows : int, default=8
        Rows of each class in a record.

    Attributes
    ----------
    samples_ : dict
        From step to ``(X_new, y_new)``, in the types given to ``fit``.
    """

    every: int = param(100, COUNT)
    n_rows: int = param(8, COUNT)

    def on_train_begin(self, training: "Training") -> None:
        check_parameters(self)
        self.samples_ = {training.step: training.owner.preview(training.generator, self.n_rows)}

    def on_report(self, training: "Training") -> None:
        if training.step >= min(max(self.samples_) + self.every, training.n_steps):
            self.samples_[training.step] = training.owner.preview(training.generator, self.n_rows)
