"""Read the costs of wrong decisions by their labels."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from ..data import index_of, is_frame


def read_costs(scoring: Any, classes: np.ndarray) -> np.ndarray | None:
    """Return a row for each true class and a column for each predicted one; None for a score."""
    if isinstance(scoring, str) or callable(scoring):
        return None
    has_index = index_of(scoring) is not None
    if has_index and not is_frame(scoring):
        scoring = scoring.to_dict()
    elif has_index and any(_is_labelled(axis) for axis in scoring.axes):
        if scoring.shape != (len(classes), len(classes)) or scoring.columns.has_duplicates:
            raise ValueError(
                f"scoring must have one row and column for each of {classes.tolist()}."
            )
        scoring = scoring.to_dict("index")
    if isinstance(scoring, Mapping):
        costs = _by_label(scoring, classes.tolist())
    else:
        costs = _by_position(scoring, classes)
    if not np.isfinite(costs).all():
        raise ValueError("The costs in scoring must be finite numbers.")
    return costs


def _is_labelled(axis: Any) -> bool:
    return axis.tolist() != list(range(len(axis)))


def _by_position(scoring: Any, classes: np.ndarray) -> np.ndarray:
    costs, n_classes = np.asarray(scoring, dtype=float), len(classes)
    if costs.shape != (n_classes, n_classes):
        raise ValueError(
            f"As a cost matrix, scoring must hold {n_classes} by {n_classes} finite numbers: a row "
            f"for each true class, and a column for each predicted one. Got shape {costs.shape}."
        )
    if classes.dtype.kind not in "biuf" or (is_frame(scoring) and index_of(scoring) is None):
        first, second = classes[:2].tolist()
        example = {(first, second): 20, (second, first): 1}
        raise ValueError(
            "The order of the cost matrix's rows is ambiguous. Give the costs by label, from true "
            f"to predicted, as in scoring={example}, or as a pandas frame with the labels on both "
            "axes."
        )
    return costs


def _by_label(scoring: Mapping[Any, Any], classes: list[Any]) -> np.ndarray:
    def place(label: Any) -> int:
        if label not in classes:
            raise ValueError(f"scoring has the label {label!r}, but the classes are {classes}.")
        return classes.index(label)

    costs = np.where(np.eye(len(classes)), 0, np.nan)
    for key, value in scoring.items():
        if isinstance(key, tuple) and len(key) == 2:
            costs[place(key[0]), place(key[1])] = value
        elif isinstance(value, Real):  # whatever the class is mistaken for
            costs[place(key), np.arange(len(classes)) != place(key)] = value
        else:
            costs[place(key), list(map(place, value))] = list(value.values())
    for true, said in np.argwhere(np.isnan(costs)):
        raise ValueError(
            f"scoring has no cost for a row with the label {classes[true]!r} that is predicted as "
            f"{classes[said]!r}."
        )
    return costs
