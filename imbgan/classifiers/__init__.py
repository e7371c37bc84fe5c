"""Classifiers to put after a sampler."""

from ._batch_weights import BalancedBatches, DynamicSampling
from ._cnn import CNNClassifier
from ._eos import EOSClassifier
from ._two_phase import TwoPhaseClassifier

__all__ = [
    "BalancedBatches",
    "CNNClassifier",
    "DynamicSampling",
    "EOSClassifier",
    "TwoPhaseClassifier",
]
