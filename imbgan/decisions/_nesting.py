"""Estimators inside estimators: find them through their parameters, and speak for them."""

import dataclasses
import inspect
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import has_fit_parameter

# These only hand X on to the classifiers inside them.
RELAYS = (
    CalibratedClassifierCV,
    FixedThresholdClassifier,
    StackingClassifier,
    TunedThresholdClassifierCV,
    VotingClassifier,
)


def settings_of(estimator: Any) -> dict[str, Any]:
    return estimator.get_params(deep=False) if hasattr(estimator, "get_params") else {}


def tags_of(estimator: Any) -> Tags:
    """Any object with ``fit`` and ``predict`` may serve, whether it has tags or not."""
    return get_tags(estimator if hasattr(estimator, "__sklearn_tags__") else BaseEstimator())


def parts_of(estimator: Any) -> Iterator[Any]:
    """Yield the estimator, and every estimator inside it."""
    yield estimator
    for child in _children(list(settings_of(estimator).values())):
        yield from parts_of(child)


def _children(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from _children(item)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        yield value


def has_folds(estimator: Any) -> bool:
    return "cv" in settings_of(estimator)


def is_search(estimator: Any) -> bool:
    return {"cv", "estimator", "refit", "error_score"} <= settings_of(estimator).keys()


def is_relay(estimator: Any) -> bool:
    settings = settings_of(estimator)
    has_members = settings.get("estimators") or settings.get("estimator") is not None
    is_known = isinstance(estimator, RELAYS) or is_search(estimator)
    return bool(is_known and has_members and not settings.get("passthrough"))


def split_pipeline(estimator: Any) -> tuple[list[Any], Any]:
    """Return the steps in front of the classifier that ends any pipelines, and that classifier."""
    if not isinstance(estimator, Pipeline):
        return [], estimator
    *front, last = (step for _, step in estimator.steps if step not in (None, "passthrough"))
    inner, last = split_pipeline(last)
    return [*front, *inner], last


def last_step(estimator: Any) -> tuple[str, Any]:
    """Return the classifier that ends any pipelines, and the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def takes_weights(estimator: Any) -> bool:
    """An ensemble may take them as ``**fit_params``, for its members."""
    last = last_step(estimator)[1]
    # Older releases' votes and stacks name the parameter, but only pass it on.
    if has_fit_parameter(last, "sample_weight") and not isinstance(
        last, VotingClassifier | StackingClassifier
    ):
        return True
    kinds = {parameter.kind for parameter in inspect.signature(last.fit).parameters.values()}
    members = [part for part in parts_of(last) if part is not last and hasattr(part, "predict")]
    are_plain = all(not isinstance(m, Pipeline) and takes_weights(m) for m in members)
    return inspect.Parameter.VAR_KEYWORD in kinds and bool(members) and are_plain


class MetaClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):
    estimator: Any
    estimator_: Any

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = dataclasses.replace(tags_of(self.estimator).input_tags, pairwise=False)
        return tags
