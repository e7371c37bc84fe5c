"""CNNClassifier, its networks and augmentation, and remedies that work inside a network."""

from ._batch_weights import BalancedBatches, DynamicSampling
from ._classifier import CNNClassifier
from ._eos import EOSClassifier
from ._files import load_classifier, save_classifier
from ._onnx import export_onnx
from ._pretrained_features import PretrainedFeatures
from ._two_phase import TwoPhaseClassifier

__all__ = [
    "BalancedBatches",
    "CNNClassifier",
    "DynamicSampling",
    "EOSClassifier",
    "PretrainedFeatures",
    "TwoPhaseClassifier",
]
