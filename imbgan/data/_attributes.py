"""A multi-label y: one column of 0s and 1s for each attribute."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ._containers import Container, check_lengths, unwrap
from ._frames import Rows, column_names, is_frame, like, take
from ._labels import read_labels


def is_multilabel(y: Any) -> bool:
    """Rows with exactly one 1 each are one-hot classes."""
    if y is None or len((rows := unwrap(y, "y")[0]).shape) != 2 or rows.shape[1] < 2:
        return False
    matrix = rows.to_numpy() if is_frame(rows) else rows
    return bool(((matrix == 0) | (matrix == 1)).all() and ((matrix == 1).sum(axis=1) != 1).any())


@dataclass(frozen=True)
class AttributeCodec:
    header: Rows  # no rows
    container: Container

    @classmethod
    def read(cls, y: Any, n_rows: int | None = None) -> tuple["AttributeCodec", np.ndarray]:
        rows, container = unwrap(y, "y")
        matrix = rows.to_numpy() if is_frame(rows) else np.asarray(rows)
        if matrix.ndim != 2 or not set(matrix.flat) <= {0, 1}:
            raise ValueError(
                "y must have one column of 0s and 1s, or of bools, for each attribute."
            )
        if n_rows is not None:
            check_lengths(n_rows, len(matrix))
        return cls(take(rows, np.arange(0)), container), matrix.astype(bool)

    @property
    def names(self) -> list[Any]:
        return column_names(self.header)

    @property
    def classes(self) -> np.ndarray:
        return np.arange(self.header.shape[1])

    def as_arrays(self) -> "AttributeCodec":
        return AttributeCodec(np.asarray(self.header), Container())

    def read_like(self, y: Any, n_rows: int | None = None) -> np.ndarray:
        other, has = self.read(y, n_rows)
        are_named = is_frame(self.header) and is_frame(other.header)
        if len(other.names) != len(self.names) or (are_named and other.names != self.names):
            raise ValueError(f"y must have the attributes {self.names}. Got {other.names}.")
        return has

    def write(self, has: np.ndarray) -> Any:
        return self.container.wrap(like(self.header, has.astype(np.int8)))

    def predictions(self, has: np.ndarray) -> np.ndarray:
        """Return what a classifier predicts: an array of 0s and 1s."""
        return has.astype(int)


def read_targets(y: Any, unlabeled: Any = None) -> tuple[Any, np.ndarray]:
    """Return a codec, and a class index for each row or a row of bools for its attributes."""
    if unlabeled is None and is_multilabel(y):
        return AttributeCodec.read(y)
    return read_labels(y, unlabeled)[::2]
