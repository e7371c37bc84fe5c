"""Read and check X, y and the weights of their rows."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._containers import Container, check_lengths, unwrap
from ._frames import Rows, concatenate, take
from ._labels import LabelCodec, read_labels


@dataclass(frozen=True)
class Inputs:
    X: Rows
    container: Container
    y: Rows
    labels: LabelCodec
    class_indices: np.ndarray

    @functools.cached_property
    def by_class(self) -> np.ndarray:
        """The rows' positions, class after class."""
        return np.argsort(self.class_indices, kind="stable")

    @functools.cached_property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.class_indices < len(self.labels.classes))

    @functools.cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.class_indices)[: len(self.labels.classes)]

    def indices_in(self, other: LabelCodec) -> np.ndarray:
        """Number the rows' labels as ``other`` does."""
        return other.indices_of(self.labels.classes.tolist())[self.class_indices]

    def extended(self, added: Sequence[Rows], class_indices: np.ndarray) -> tuple[Any, Any]:
        """Return new X and y in the user's containers: the labelled rows, then the added ones."""
        X = self.container.wrap(concatenate([self._labelled(self.X), *added]))
        return X, self.extended_labels(class_indices)

    def extended_labels(self, class_indices: np.ndarray) -> Any:
        y = concatenate([self._labelled(self.y), self.labels.decode(class_indices)])
        return self.labels.container.wrap(y)

    def _labelled(self, rows: Rows) -> Rows:
        return rows if len(self.labelled) == len(rows) else take(rows, self.labelled)


def read_rows(X: Any) -> tuple[Rows, Container]:
    rows, container = unwrap(X)
    if len(rows) == 0:
        raise ValueError("X has no rows; at least 1 sample is required.")
    if len(rows.shape) < 2:
        raise ValueError(
            "X has one dimension, but must be a table or a stack of images. "
            "Reshape your data with X.reshape(-1, 1) if it is a single column."
        )
    if 0 in rows.shape:
        raise ValueError(
            f"X has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required."
        )
    if isinstance(rows, np.ndarray) and rows.dtype.kind == "c":
        raise ValueError("Complex data not supported: X holds complex numbers.")
    return rows, container


def read_inputs(X: Any, y: Any, unlabeled: Any = None, min_classes: int = 2) -> Inputs:
    return label_rows(*read_rows(X), y, unlabeled, min_classes)


def label_rows(
    rows: Rows, container: Container, y: Any, unlabeled: Any = None, min_classes: int = 2
) -> Inputs:
    labels, y_rows, class_indices = read_labels(y, unlabeled, min_classes)
    check_lengths(len(rows), len(class_indices))
    return Inputs(rows, container, y_rows, labels, class_indices)


def read_weights(sample_weight: Any, n_rows: int) -> np.ndarray:
    weights = np.ones(n_rows) if sample_weight is None else np.array(sample_weight, dtype=float)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise ValueError("sample_weight must hold finite numbers that are not negative.")
    if not weights.any():
        raise ValueError("Every sample_weight is zero; at least one must be above zero.")
    return weights
