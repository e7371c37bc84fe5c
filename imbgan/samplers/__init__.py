"""The imbalanced-learn contract once, then one method a file."""

from ._acgan import ACGANSampler
from ._anchored import AnchoredGANSampler
from ._base import GANSampler
from ._fscgan import FSCGANSampler
from ._health import GeneratorWarning, SmallClassWarning
from ._mfcgan import MFCGANSampler
from ._multilabel import MultilabelSampler

__all__ = [
    "ACGANSampler",
    "AnchoredGANSampler",
    "FSCGANSampler",
    "GANSampler",
    "GeneratorWarning",
    "MFCGANSampler",
    "MultilabelSampler",
    "SmallClassWarning",
]
