"""Read and check an (X, y) pair."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._containers import Container, Rows, concatenate, take, unwrap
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

    def cycle_through(
        self, n_rows: np.ndarray, rng: np.random.Generator, is_allowed: np.ndarray | bool = True
    ) -> np.ndarray:
        """Pick rows of each class by cycling through a shuffle, so each is used about as often."""
        members = np.split(self.by_class, self.counts.cumsum())
        is_allowed = np.broadcast_to(is_allowed, len(self.by_class))
        pools = ((rows[is_allowed[rows]], n) for rows, n in zip(members, n_rows, strict=False) if n)
        chosen = (np.resize(rng.permutation(rows), n) for rows, n in pools if len(rows))
        return np.concatenate([self.by_class[:0], *chosen])

    def extended(self, added: Sequence[Rows], class_indices: np.ndarray) -> tuple[Any, Any]:
        """Return new X and y in the user's containers: the labelled rows, then the added ones."""
        kept = self.labelled
        X, y = (rows if len(kept) == len(rows) else take(rows, kept) for rows in (self.X, self.y))
        return (
            self.container.wrap(concatenate([X, *added])),
            self.labels.container.wrap(concatenate([y, self.labels.decode(class_indices)])),
        )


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
    if len(rows) != len(class_indices):
        raise ValueError(
            f"X and y have inconsistent numbers of samples: their lengths are {len(rows)} "
            f"and {len(class_indices)}."
        )
    return Inputs(rows, container, y_rows, labels, class_indices)
