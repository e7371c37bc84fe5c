"""GAN over-samplers for imbalanced images and tables."""

from .classifiers import (
    BalancedBatches,
    CNNClassifier,
    DynamicSampling,
    EOSClassifier,
    TwoPhaseClassifier,
)
from .evaluation import (
    Comparison,
    LabeledStratifiedKFold,
    Report,
    compare_samplers,
    per_class_report,
    plot_columns,
    plot_comparison,
    plot_images,
    plot_losses,
    quality_report,
)
from .hexagan import HexaGANClassifier, HexaGANImputer, HexaGANSampler
from .io import load_image_folder
from .nn import ConvBackbone, MLPBackbone
from .samplers import (
    ACGANSampler,
    AnchoredGANSampler,
    BAGANSampler,
    DAGANSampler,
    DCGANSampler,
    FlatSampler,
    FSCGANSampler,
    GANSampler,
    GeneratorWarning,
    MFCGANSampler,
    MultilabelSampler,
    SmallClassWarning,
)
from .text import TextAugmentSampler
from .training import Callback, Checkpoint, SampleRecorder, Training

__all__ = [
    "ACGANSampler",
    "AnchoredGANSampler",
    "BAGANSampler",
    "BalancedBatches",
    "CNNClassifier",
    "Callback",
    "Checkpoint",
    "Comparison",
    "ConvBackbone",
    "DAGANSampler",
    "DCGANSampler",
    "DynamicSampling",
    "EOSClassifier",
    "FSCGANSampler",
    "FlatSampler",
    "GANSampler",
    "GeneratorWarning",
    "HexaGANClassifier",
    "HexaGANImputer",
    "HexaGANSampler",
    "LabeledStratifiedKFold",
    "MFCGANSampler",
    "MLPBackbone",
    "MultilabelSampler",
    "Report",
    "SampleRecorder",
    "SmallClassWarning",
    "TextAugmentSampler",
    "Training",
    "TwoPhaseClassifier",
    "compare_samplers",
    "load_image_folder",
    "per_class_report",
    "plot_columns",
    "plot_comparison",
    "plot_images",
    "plot_losses",
    "quality_report",
]
