"""The training loop. It knows no paper and no kind of data."""

from ._batches import Batch, Batches
from ._callbacks import Callback, ProgressBar, SampleRecorder
from ._checkpoint import Checkpoint
from ._loop import Owner, Training
from ._method import Method, Problem, Stage, Update
from ._replay import Replay
from ._settings import Settings

__all__ = [
    "Batch",
    "Batches",
    "Callback",
    "Checkpoint",
    "Method",
    "Owner",
    "Problem",
    "ProgressBar",
    "Replay",
    "SampleRecorder",
    "Settings",
    "Stage",
    "Training",
    "Update",
]
