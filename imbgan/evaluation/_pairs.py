"""Real and generated rows, paired by class, or by attribute for a multi-label y."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data import AttributeCodec, Rows, is_multilabel, read_inputs, read_rows


@dataclass(frozen=True)
class Pair:
    real: np.ndarray  # positions
    new: np.ndarray
    is_rare: bool


def read_pairs(X: Any, y: Any, X_new: Any, y_new: Any) -> tuple[Rows, Rows, dict[Any, Pair]]:
    """Return both sets of rows, and a pair for each label that some generated row has."""
    if is_multilabel(y):
        rows, new_rows = read_rows(X)[0], read_rows(X_new)[0]
        codec, has = AttributeCodec.read(y, len(rows))
        sizes, new_has = has.sum(axis=0), codec.read_like(y_new, len(new_rows))
        marks = zip(codec.names, has.T, new_has.T, strict=True)
    else:
        real, new = (read_inputs(*pair, min_classes=1) for pair in ((X, y), (X_new, y_new)))
        rows, new_rows, sizes, indices = real.X, new.X, real.counts, new.indices_in(real.labels)
        names = real.labels.classes.tolist()
        marks = ((names[k], real.class_indices == k, indices == k) for k in np.unique(indices))  # type: ignore[assignment]
    pairs = {
        name: Pair(np.flatnonzero(old), np.flatnonzero(made), old.sum() < sizes.max() / 2)
        for name, old, made in marks
        if made.any() and old.any()
    }
    return rows, new_rows, pairs
