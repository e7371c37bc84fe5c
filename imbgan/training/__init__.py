"""The one training loop, and what it trains. It knows no paper."""

from ._batches import Batch, Batches
from ._callbacks import Callback, ProgressBar, SampleRecorder
from ._checkpoint import Checkpoint
from ._loop import FitContext, Training
from ._method import Method, Problem
from ._replay import Replay
from ._settings import Settings
from ._stage import Stage, Update
from ._symmetry import SymmetryTest

__all__ = [
    "Callback",
    "Checkpoint",
    "Method",
    "SampleRecorder",
    "Settings",
    "Stage",
    "Training",
    "Update",
]
