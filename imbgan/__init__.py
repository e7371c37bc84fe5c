"""GAN over-samplers for imbalanced images and tables."""

from .classifiers import CNNClassifier
from .evaluation import FlatSampler
from .nn import ConvBackbone, MLPBackbone
from .samplers import (
    ACGANSampler,
    AnchoredGANSampler,
    FSCGANSampler,
    GANSampler,
    GeneratorWarning,
    MFCGANSampler,
    SmallClassWarning,
)
from .training import Callback, Training

__all__ = [
    "ACGANSampler",
    "AnchoredGANSampler",
    "CNNClassifier",
    "Callback",
    "ConvBackbone",
    "FSCGANSampler",
    "FlatSampler",
    "GANSampler",
    "GeneratorWarning",
    "MFCGANSampler",
    "MLPBackbone",
    "SmallClassWarning",
    "Training",
]
