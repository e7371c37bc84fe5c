"""One paper a file: its networks, losses and defaults, and the sampler that trains it."""

from ._acgan import ACGANSampler
from ._anchored import AnchoredGANSampler
from ._bagan import BAGANSampler
from ._class_head import ClassHeadGAN
from ._dagan import DAGANSampler
from ._dcgan import DCGANSampler
from ._fscgan import FSCGANSampler
from ._gan import GAN
from ._mfcgan import MFCGAN, MFCGANSampler
from .hexagan import HexaGANClassifier, HexaGANImputer, HexaGANSampler
from .transplant import TransplantSampler

__all__ = [
    "GAN",
    "MFCGAN",
    "ACGANSampler",
    "AnchoredGANSampler",
    "BAGANSampler",
    "DAGANSampler",
    "DCGANSampler",
    "FSCGANSampler",
    "HexaGANClassifier",
    "HexaGANImputer",
    "HexaGANSampler",
    "MFCGANSampler",
    "TransplantSampler",
]
