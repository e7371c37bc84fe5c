"""ResampledClassifier, its calibration and its decision. It imports no torch."""

from ._blend import Blend
from ._calibration import Calibration
from ._costs import read_costs
from ._curve import Curve
from ._decision import Decision, as_scorer, check_scoring
from ._deferred import is_ours
from ._examples import Examples, Fold, marker_of
from ._fitting import Ensemble, Member, fit_with_weights, raw_scores
from ._nesting import MetaClassifier, last_step, split_pipeline, takes_weights
from ._operating import OperatingPoint
from ._resampled import ResampledClassifier

__all__ = ["OperatingPoint", "ResampledClassifier"]
