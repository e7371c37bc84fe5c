"""ResampledClassifier, its calibration and its decision. It imports no torch."""

from ._decision import as_scorer, check_scoring
from ._examples import Examples, Fold, marker_of
from ._fitting import fit_with_weights, raw_scores
from ._nesting import MetaClassifier, last_step, split_pipeline, takes_weights
from ._resampled import ResampledClassifier

__all__ = ["ResampledClassifier"]
