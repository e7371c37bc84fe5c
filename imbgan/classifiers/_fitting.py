"""Fit any classifier with weights, and keep added rows from its early stopping."""

import warnings
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter
from skorch import NeuralNet
from skorch.dataset import Dataset, ValidSplit
from skorch.helper import predefined_split

AUTO_STOPPING_ROWS = 10_000  # above this, scikit-learn's boosted trees stop early by default


def last_step(estimator: Any) -> tuple[str, Any]:
    """Return the classifier that ends any pipelines, and the prefix of its parameters."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def takes_weights(estimator: Any) -> bool:
    return has_fit_parameter(last_step(estimator)[1], "sample_weight")


def validation_share(estimator: Any, n_real: int) -> float:
    """Return the share of real rows to set aside for early stopping.

    An estimator that would split the rows itself, and cannot be given others, has it turned off.
    """
    prefix, last = last_step(estimator)
    settings = last.get_params(deep=False)
    if isinstance(last, NeuralNet) and isinstance(split := last.train_split, ValidSplit):
        return (
            split.cv if isinstance(split.cv, float) else 1 / getattr(split.cv, "n_splits", split.cv)
        )
    if "validation_fraction" not in settings:
        return 0.0
    switch, off = (
        ("early_stopping", False) if "early_stopping" in settings else ("n_iter_no_change", None)
    )
    wish = settings.get(switch)
    is_on = n_real > AUTO_STOPPING_ROWS if wish == "auto" else bool(wish)
    size = settings["validation_fraction"]
    has_sampler = any(hasattr(step, "fit_resample") for _, step in getattr(estimator, "steps", ()))
    if (
        is_on
        and size
        and has_fit_parameter(last, "X_val")
        and prefix.count("__") < 2
        and not has_sampler
    ):
        estimator.set_params(**{prefix + switch: True})
        return size if size < 1 else size / n_real
    if is_on and wish != "auto":
        warnings.warn(
            f"{type(last).__name__} would validate on added rows, and cannot be given real ones, "
            f"so it is fitted with {switch}={off}.",
            stacklevel=5,
        )
    estimator.set_params(**{prefix + switch: off})
    return 0.0


def fit_with_weights(
    estimator: Any, X: Any, y: Any, weights: np.ndarray | None, held_out: tuple[Any, ...] | None
) -> Any:
    """``held_out`` has the rows, labels and weights for early stopping."""
    prefix, last = last_step(estimator)
    options = {} if weights is None else {"sample_weight": weights}
    with config_context(enable_metadata_routing=False):
        if held_out is None:
            return estimator.fit(X, y, **{prefix + name: value for name, value in options.items()})
        X_held, y_held, held_weights = held_out
        if prefix and len(estimator) > 1:
            front = Pipeline(estimator.steps[:-1])
            X, X_held = front.fit_transform(X, y), front.transform(X_held)
        if isinstance(last, NeuralNet):
            split, last.train_split = last.train_split, predefined_split(Dataset(X_held, y_held))
            last.fit(X, y, **options).train_split = split  # a deployed model holds no rows
        else:
            last.fit(X, y, **options, X_val=X_held, y_val=y_held, sample_weight_val=held_weights)
    return estimator


def raw_scores(estimator: Any, X: Any, is_multilabel: bool) -> tuple[np.ndarray, bool]:
    """Return scores as (targets, rows, classes), and whether they are probabilities."""
    are_chances = hasattr(estimator, "predict_proba")
    if are_chances:
        values = estimator.predict_proba(X)
        if is_multilabel and isinstance(values, list):  # as from scikit-learn's forests
            return np.array(values, dtype=float), True
    elif hasattr(estimator, "decision_function"):
        values = estimator.decision_function(X)
    else:
        values = np.asarray(estimator.predict(X))
        values = values - 0.5 if is_multilabel else values[:, None] == estimator.classes_
    values = np.asarray(values, dtype=float)
    if values.ndim == 2 and not is_multilabel:
        return values[None], are_chances
    present = np.atleast_2d(values.T)
    pair = [1 - present, present] if are_chances else [-present / 2, present / 2]
    return np.stack(pair, axis=2), are_chances


def taught_frequencies(estimator: Any, counts: np.ndarray) -> np.ndarray:
    """Allow for an estimator that rebalances the classes itself."""
    last = last_step(estimator)[1]
    is_even = getattr(last, "class_weight", None) in ("balanced", "balanced_subsample")
    adjusted = counts ** (0 if is_even else 1 - getattr(last, "logit_adjustment", 0))
    return adjusted / adjusted.sum(axis=1, keepdims=True)


def limit_neighbours(sampler: Any, n_rarest: int) -> None:
    """A fold has fewer rare rows than the whole set, and SMOTE refuses more neighbours."""
    for name, value in sampler.get_params().items():
        if name.endswith("k_neighbors") and isinstance(value, int) and value >= n_rarest > 1:
            sampler.set_params(**{name: int(n_rarest) - 1})
