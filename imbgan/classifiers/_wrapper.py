"""What the classifiers that wrap another one share."""

import copy
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils import get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted


def _wrapped_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class Wrapper(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    """Predicts with ``estimator_``, the fitted clone of ``estimator``."""

    estimator: Any
    estimator_: Any

    @property
    def classes_(self) -> np.ndarray:
        return self.estimator_.classes_

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimator_.feature_names_in_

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        return tags


def seeded_clone(estimator: Any, seed: int | None) -> Any:
    """Clone, and pass the seed on to any part that has none of its own."""
    try:
        estimator = clone(estimator, safe=False)
    except RuntimeError:  # CatBoost fails clone's own check when it has a list of cat_features
        estimator = copy.deepcopy(estimator)
    if not hasattr(estimator, "get_params"):
        return estimator
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.split("__")[-1] == "random_state" and value is None and "callbacks" not in name
    ]
    if seed is not None and unseeded:
        estimator.set_params(**dict.fromkeys(unseeded, seed % 2**31))
    return estimator
