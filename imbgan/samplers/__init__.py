"""The imbalanced-learn contract, written once, and the samplers that train no GAN of their own."""

from ._base import UNLABELED, GANSampler
from ._dataset import ResampledDataset
from ._estimator import GANEstimator
from ._flat import FlatSampler
from ._health import warn_of_small_classes
from ._job import Job
from ._model import Model
from ._multilabel import MultilabelSampler
from ._plans import Maker, Variants
from ._training_set import TrainingSet
from ._varying import VaryingSampler
from .text import TextAugmentSampler

__all__ = [
    "FlatSampler",
    "GANSampler",
    "MultilabelSampler",
    "ResampledDataset",
    "TextAugmentSampler",
]
