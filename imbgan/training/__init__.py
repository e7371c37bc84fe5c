"""The training loop. It knows no paper and no kind of data."""

from ._batches import Batch, TrainingSet
from ._callbacks import Callback, ProgressBar
from ._game import Game, Move, Stage
from ._loop import Training

__all__ = ["Batch", "Callback", "Game", "Move", "ProgressBar", "Stage", "Training", "TrainingSet"]
