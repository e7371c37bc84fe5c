"""GAN over-samplers for imbalanced images and tables."""

import importlib
import sys
import types
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._warnings import *  # noqa: F403
    from .cnn import *  # noqa: F403
    from .decisions import *  # noqa: F403
    from .evaluation import *  # noqa: F403
    from .io import *  # noqa: F403
    from .methods import *  # noqa: F403
    from .nn import *  # noqa: F403
    from .samplers import *  # noqa: F403
    from .training import *  # noqa: F403

# Each name's package is imported at its first use, since most of them import torch.
_NAMES = {
    "_warnings": ["GeneratorWarning", "SmallClassWarning"],
    "cnn": [
        *("BalancedBatches", "CNNClassifier", "DynamicSampling", "EOSClassifier"),
        *("PretrainedFeatures", "TwoPhaseClassifier"),
    ],
    "decisions": ["OperatingPoint", "ResampledClassifier"],
    "evaluation": [
        *("Comparison", "LabeledStratifiedKFold", "Report", "compare_samplers", "per_class_report"),
        *("plot_columns", "plot_comparison", "plot_images", "plot_losses", "plot_transplants"),
        *("plot_operating_point", "quality_report"),
    ],
    "io": ["load_image_folder", "load_images", "save_image_folder", "upgrade_pickle"],
    "methods": [
        *("ACGANSampler", "AnchoredGANSampler", "BAGANSampler", "DAGANSampler", "DCGANSampler"),
        *("FSCGANSampler", "HexaGANClassifier", "HexaGANImputer", "HexaGANSampler"),
        *("MFCGANSampler", "TransplantSampler"),
    ],
    "nn": ["ConvBackbone", "MLPBackbone", "ResNetBackbone"],
    "samplers": [
        *("FlatSampler", "GANSampler", "MultilabelSampler", "ResampledDataset"),
        "TextAugmentSampler",
    ],
    "training": ["Callback", "Checkpoint", "SampleRecorder", "Training"],
}
_HOMES = {name: package for package, names in _NAMES.items() for name in names}

if not TYPE_CHECKING:  # a type checker would take any misspelt name for a lazy one
    __all__ = sorted(_HOMES)

    class _LazyModule(types.ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name not in _HOMES:
                raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
            return getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)

        @property
        def __dict__(self) -> dict[str, Any]:
            """So that ``vars`` and ``dir`` show every name."""
            globals().update({name: getattr(self, name) for name in __all__})
            return globals()

    sys.modules[__name__].__class__ = _LazyModule
