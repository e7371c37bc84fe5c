"""Sources of rows, and the steps that change them on their way out."""

from ._anchors import Anchors, Augmenter, RealRows
from ._class_check import NEVER, ClassCheck, check_classes
from ._conditional import conditional_source
from ._copula import Copula, Marginals
from ._corrected import CorrectedCopula, CorrectedGaussians, FromNoise
from ._descriptions import CellFeatures, PixelFeatures, SignalFeatures
from ._donors import MatchedDonors, RandomDonors, SpreadCategories
from ._gaussians import GaussianImages, Gaussians
from ._guard import Check, Guard, KeepRules
from ._image_steps import Clip, Mirror, Move
from ._judge import Judge
from ._real_rows import PoolRareValues, RefuseRealRows
from ._synthesizer import NO_START, Adjustable, Critic, Draw, Source, Step, Synthesizer
from ._table_augmenter import TableAugmenter
from ._table_steps import MatchRanks, PickCategories
from ._telling import find_telling_features
from ._trees import TreeSource
from ._verdicts import Verdicts

__all__ = [
    "NEVER",
    "NO_START",
    "Adjustable",
    "Anchors",
    "Augmenter",
    "CellFeatures",
    "Check",
    "ClassCheck",
    "Clip",
    "Copula",
    "CorrectedCopula",
    "CorrectedGaussians",
    "Critic",
    "Draw",
    "FromNoise",
    "GaussianImages",
    "Gaussians",
    "Guard",
    "Judge",
    "KeepRules",
    "Marginals",
    "MatchRanks",
    "MatchedDonors",
    "Mirror",
    "Move",
    "PickCategories",
    "PixelFeatures",
    "PoolRareValues",
    "RandomDonors",
    "RealRows",
    "RefuseRealRows",
    "SignalFeatures",
    "Source",
    "SpreadCategories",
    "Step",
    "Synthesizer",
    "TableAugmenter",
    "TreeSource",
    "Verdicts",
    "check_classes",
    "conditional_source",
    "find_telling_features",
]
