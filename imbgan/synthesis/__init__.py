"""Sources of rows, and the steps that change them on their way out."""

from ._anchors import Anchors, Augmenter, RealRows
from ._copula import Copula, Marginals
from ._corrected import FromNoise, conditional_source
from ._gaussians import GaussianImages, Gaussians
from ._image_steps import Clip, Mirror, Move
from ._synthesizer import NO_START, Draw, Source, Step, Synthesizer
from ._table_augmenter import TableAugmenter
from ._table_steps import MatchRanks, PickCategories

__all__ = [
    "NO_START",
    "Anchors",
    "Augmenter",
    "Clip",
    "Copula",
    "Draw",
    "FromNoise",
    "GaussianImages",
    "Gaussians",
    "Marginals",
    "MatchRanks",
    "Mirror",
    "Move",
    "PickCategories",
    "RealRows",
    "Source",
    "Step",
    "Synthesizer",
    "TableAugmenter",
    "conditional_source",
]
