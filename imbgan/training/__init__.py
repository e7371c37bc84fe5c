"""The training loop. It knows no paper and no kind of data."""

from ._batches import Batch, TrainingSet
from ._callbacks import Callback, ProgressBar, SampleRecorder
from ._checkpoint import Checkpoint
from ._game import Game, Move, Stage
from ._loop import Training

__all__ = [
    "Batch",
    "Callback",
    "Checkpoint",
    "Game",
    "Move",
    "ProgressBar",
    "SampleRecorder",
    "Stage",
    "Training",
    "TrainingSet",
]
