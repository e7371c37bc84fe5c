"""HexaGAN as a classifier."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import column_or_1d

from ... import _constraints as allowed
from ..._constraints import param
from ..._rollback import unchanged_on_failure
from ...data import read_inputs
from ...samplers import UNLABELED, warn_of_small_classes
from ._networks import HexaNetworks
from ._predictor import HexaPredictor


@dataclass(kw_only=True, eq=False, repr=False)
class HexaGANClassifier(ClassifierMixin, HexaPredictor):
    """Classify a table that has missing cells, rare classes and missing labels, with HexaGAN.

    Generated rows balance each batch, so its probabilities treat the classes as equally common.
    It takes ``unlabeled`` and the parameters of :class:`HexaGANImputer`, all as described for
    :class:`GANSampler`.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, in the order of ``predict_proba``'s columns.
    """

    unlabeled: Any = param(None, UNLABELED)
    n_steps: int | str = param("auto", allowed.AUTO | allowed.COUNT)

    def fit(self, X: Any, y: Any) -> Self:
        """Train on every row, with or without gaps and labels."""
        with unchanged_on_failure(self):
            self._check_parameters()
            inputs = read_inputs(X, y, self.unlabeled)
            if inputs.y.shape[1:] == (1,):
                column_or_1d(
                    inputs.class_indices[:, None], warn=True
                )  # as scikit-learn's classifiers warn
            warn_of_small_classes(inputs.labels, inputs.counts)
            self._fit(inputs, range(len(inputs.counts)))
            self.classes_ = inputs.labels.classes
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probability of each of ``classes_``."""
        return self._run(HexaNetworks.classify, self._read_new(X)[0].encoded)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label of each row; one-hot rows if ``fit`` was given those."""
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self._trained_model().labels.predictions(class_indices)
