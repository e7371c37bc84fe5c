"""The imbalanced-learn contract once, then one method a file."""

from ._acgan import ACGANSampler
from ._anchored import AnchoredGANSampler
from ._bagan import BAGANSampler
from ._base import UNLABELED, GANSampler
from ._dagan import DAGANSampler
from ._dcgan import DCGANSampler
from ._estimator import GANEstimator
from ._flat import FlatSampler
from ._fscgan import FSCGANSampler
from ._health import GeneratorWarning, SmallClassWarning, warn_of_small_classes
from ._mfcgan import MFCGANSampler
from ._model import in_chunks
from ._multilabel import MultilabelSampler

__all__ = [
    "UNLABELED",
    "ACGANSampler",
    "AnchoredGANSampler",
    "BAGANSampler",
    "DAGANSampler",
    "DCGANSampler",
    "FSCGANSampler",
    "FlatSampler",
    "GANEstimator",
    "GANSampler",
    "GeneratorWarning",
    "MFCGANSampler",
    "MultilabelSampler",
    "SmallClassWarning",
    "in_chunks",
    "warn_of_small_classes",
]
