"""Let a fit that was killed go on from where it was."""

from contextlib import suppress
from os import PathLike
from pathlib import Path

from .._parameters import COUNT, check_parameters, instance_of
from ..io import read_archive, write_archive
from ._callbacks import Callback
from ._loop import Training


class Checkpoint(Callback):
    """Save the training state as it goes, and resume from it when the same fit starts again.

    A seeded fit that resumes gives the same rows as an unbroken one. The file is named by a hash
    of the data and settings, so the folds of a search can share a folder. It is deleted when
    training completes.

    Parameters
    ----------
    folder : str or path
        Where checkpoints are kept. It is made if need be.
    every : int, default=100
        Steps between saves, rounded up to the next report.
    """

    def __init__(self, folder: str | PathLike[str], every: int = 100) -> None:
        self.folder = folder
        self.every = every

    def on_train_begin(self, training: Training) -> None:
        check_parameters(self, {"folder": instance_of(str | PathLike, "a path"), "every": COUNT})
        path = self._path(training)
        path.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileNotFoundError):
            training.load_state_dict(read_archive(path))
        self._saved_at = training.step

    def on_report(self, training: Training) -> None:
        if training.step == training.n_steps:
            self._path(training).unlink(missing_ok=True)
        elif training.step >= self._saved_at + self.every:
            write_archive(training.state_dict(), self._path(training))
            self._saved_at = training.step

    def _path(self, training: Training) -> Path:
        return Path(self.folder) / f"checkpoint-{training.owner.key}.pt"
