"""A classifier that predicts with the one that it wraps."""

from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..decisions import MetaClassifier


def _wrapped_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class Wrapper(MetaClassifier):
    """Predicts with ``estimator_``, the fitted clone of ``estimator``."""

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable label of each row."""
        check_is_fitted(self)
        return self.estimator_.predict(X)

    @_wrapped_has("predict_proba")
    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probability of each of ``classes_``."""
        check_is_fitted(self)
        return self.estimator_.predict_proba(X)

    @_wrapped_has("decision_function")
    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.estimator_.decision_function(X)
