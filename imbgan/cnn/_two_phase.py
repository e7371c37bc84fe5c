"""Two-phase learning: balanced data first, then the data as it is."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from imblearn.over_sampling import RandomOverSampler
from scipy import sparse
from skorch import NeuralNet

from .. import _constraints as allowed
from .._constraints import REQUIRED, check_parameters, param
from .._seeding import resolve_seed, seeded_clone
from ..data import read_inputs
from ..samplers import FlatSampler
from ._wrapper import Wrapper


@dataclass(eq=False, repr=False)
class TwoPhaseClassifier(Wrapper):
    """Train on over-sampled data, then fine-tune on the original rows.

    The second phase moves the classifier back towards the natural class frequencies. That raises
    the rare classes' precision and lowers their recall.

    Parameters
    ----------
    estimator : classifier with ``partial_fit``
        Such as :class:`CNNClassifier`, any skorch net, or scikit-learn's ``MLPClassifier``.
    sampler : over-sampler, default=None
        Makes the first phase's data. ``None`` adds random copies.
    n_epochs : int, default=1
        Passes over the original rows in the second phase.
    rate : float, default=0.01
        Multiplies a skorch net's ``lr`` in the second phase. Other estimators keep their own.
    random_state : int, numpy generator or None, default=None
        Seeds the sampler and the estimator, where they have no seed of their own.

    Attributes
    ----------
    estimator_, sampler_
        The fitted clones.
    """

    estimator: Any = param(REQUIRED, allowed.having("partial_fit", "a classifier"))
    sampler: Any = param(None, allowed.NONE | allowed.having("fit_resample", "a sampler"))
    _: KW_ONLY
    n_epochs: int = param(1, allowed.COUNT)
    rate: float = param(0.01, allowed.POSITIVE)
    random_state: Any = param(None, allowed.RANDOM_STATE)

    def fit(self, X: Any, y: Any) -> Self:
        """Run both phases."""
        check_parameters(self)
        seed = None if self.random_state is None else resolve_seed(self.random_state)
        sampler = seeded_clone(_copier(X) if self.sampler is None else self.sampler, seed)
        estimator = seeded_clone(self.estimator, seed).fit(*sampler.fit_resample(X, y))
        if (unlabeled := getattr(sampler, "unlabeled", None)) is not None:
            X, y = read_inputs(X, y, unlabeled).extended([], np.arange(0))
        if isinstance(estimator, NeuralNet):
            for group in estimator.optimizer_.param_groups:
                group["lr"] *= self.rate
            estimator.partial_fit(X, y, epochs=self.n_epochs)
        else:
            for _ in range(self.n_epochs):
                estimator.partial_fit(X, y)
        self.estimator_, self.sampler_ = estimator, sampler
        return self


def _copier(X: Any) -> Any:
    return RandomOverSampler() if sparse.issparse(X) else FlatSampler(RandomOverSampler())
