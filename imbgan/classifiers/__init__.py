"""Classifiers to put after a sampler."""

from ._batch_weights import BalancedBatches, DynamicSampling
from ._cnn import CNNClassifier
from ._decisions import as_scorer, check_scoring
from ._eos import EOSClassifier
from ._examples import Examples, Fold, marker_of
from ._fitting import fit_with_weights, raw_scores
from ._nesting import last_step, takes_weights
from ._pretrained_features import PretrainedFeatures
from ._resampled import ResampledClassifier
from ._two_phase import TwoPhaseClassifier

__all__ = [
    "BalancedBatches",
    "CNNClassifier",
    "DynamicSampling",
    "EOSClassifier",
    "Examples",
    "Fold",
    "PretrainedFeatures",
    "ResampledClassifier",
    "TwoPhaseClassifier",
    "as_scorer",
    "check_scoring",
    "fit_with_weights",
    "last_step",
    "marker_of",
    "raw_scores",
    "takes_weights",
]
