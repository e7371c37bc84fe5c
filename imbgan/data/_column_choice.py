"""Find the columns that a user names by name, position or mask."""

from collections import Counter
from numbers import Integral
from typing import Any

import numpy as np


def find_column(names: list[Any], column: Any, setting: str, owner: str = "X") -> int:
    is_position = isinstance(column, Integral) and -len(names) <= int(column) < len(names)
    named = names.index(column) if column in names else None
    if is_position and named not in (None, int(column) % len(names)):
        raise ValueError(
            f"{setting} has {column!r}, which is the name of one column of {owner} and the "
            f"position of another. Give the columns names that are text, as with "
            f"{owner}.columns = {owner}.columns.astype(str)."
        )
    if is_position:
        return int(column) % len(names)
    if named is None:
        raise ValueError(f"{setting} names {column!r}, which is not a column of {owner}.")
    return named


def find_declared(names: list[Any], categorical_features: Any) -> set[int]:
    """Return the positions of the columns that the user calls categories."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"X has duplicate column names: {repeated}. Rename or drop them.")
    if isinstance(categorical_features, str):
        return set()
    features = list(categorical_features)
    if features and all(isinstance(feature, bool | np.bool_) for feature in features):
        if len(features) != len(names):
            raise ValueError(
                f"categorical_features is a mask of {len(features)} values, "
                f"but X has {len(names)} columns."
            )
        return set(np.flatnonzero(features).tolist())
    return {find_column(names, feature, "categorical_features") for feature in features}
