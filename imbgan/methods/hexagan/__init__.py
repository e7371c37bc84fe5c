"""HexaGAN: one method, three estimators."""

from ._classifier import HexaGANClassifier
from ._imputer import HexaGANImputer
from ._method import HexaGANSampler

__all__ = ["HexaGANClassifier", "HexaGANImputer", "HexaGANSampler"]
