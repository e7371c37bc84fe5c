"""Sources of rows, and the steps that change them on their way out."""

from ._anchors import Anchors, Augmenter, RealRows
from ._class_check import NEVER, ClassCheck, check_classes
from ._conditional import conditional_source
from ._copula import Marginals
from ._corrected import CorrectedCopula, CorrectedGaussians
from ._defect import Defect, inpaint
from ._donors import MatchedDonors, RandomDonors, SpreadCategories
from ._gaussians import Gaussians
from ._guard import Guard, KeepRules, passes
from ._image_augmenter import ImageAugmenter, SignalAugmenter
from ._image_steps import Clip, output_moves
from ._mirror import Mirror, possible_flips
from ._paster import Paster
from ._real_rows import PoolRareValues, RefuseRealRows
from ._synthesizer import NO_START, Adjustable, Critic, Draw, Source, Step, Synthesizer
from ._table_augmenter import TableAugmenter
from ._table_steps import MatchRanks, PickCategories
from ._transplants import Transplants
from ._validation import Validation, fit_judges

__all__ = ["Adjustable", "Source", "Step", "conditional_source"]
