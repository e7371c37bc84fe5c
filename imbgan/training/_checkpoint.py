"""Let a fit that was killed go on from where it was."""

from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from .._constraints import BOOLEAN, COUNT, REQUIRED, check_parameters, instance_of, param
from ..io import read_archive, write_archive
from ._callbacks import Callback
from ._loop import Training


@dataclass(eq=False, repr=False)
class Checkpoint(Callback):
    """Save the training state as it goes, and resume from it when the same fit starts again.

    A seeded fit that resumes gives the same rows as an unbroken one. The file is named by a hash
    of the data and settings, so the folds of a search can share a folder. The hash leaves out
    ``n_steps``, so a fit with more steps goes on from it too.

    Parameters
    ----------
    folder : str or path
        Where checkpoints are kept. It is made if need be.
    every : int, default=100
        Steps between saves, rounded up to the next report.
    keep : bool, default=False
        Save the last step too, so that a finished fit can be extended. By default the file is
        deleted when training completes.
    """

    folder: str | PathLike[str] = param(REQUIRED, instance_of(str | PathLike, "a path"))
    every: int = param(100, COUNT)
    keep: bool = param(False, BOOLEAN)
    _is_own = False

    def on_train_begin(self, training: Training) -> None:
        check_parameters(self)
        path = self._path(training)
        path.parent.mkdir(parents=True, exist_ok=True)
        self._is_own = True
        with suppress(FileNotFoundError):
            state = read_archive(path)
            # The file of a longer fit is of no use to this one, and must outlive it.
            self._is_own = training.can_resume(state)
            if self._is_own:
                training.load_state_dict(state)
        self._saved_at = training.step

    def on_report(self, training: Training) -> None:
        is_last = training.step == training.n_steps
        if self._is_own and (
            self.keep if is_last else training.step >= self._saved_at + self.every
        ):
            write_archive(training.state_dict(), self._path(training))
            self._saved_at = training.step

    def on_train_end(self, training: Training) -> None:
        if training.step == training.n_steps and self._is_own and not self.keep:
            self._path(training).unlink(missing_ok=True)

    def _path(self, training: Training) -> Path:
        return Path(self.folder) / f"checkpoint-{training.owner.key}.pt"
