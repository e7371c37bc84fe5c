"""Read y in any of its forms as class indices, and write indices back in that form."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.multiclass import type_of_target

from ._cells import is_missing, read_cells
from ._containers import Container, unwrap
from ._frames import Rows, is_frame, split_columns, take


@dataclass(frozen=True)
class LabelCodec:
    """Class k is ``classes[k]``; the index ``len(classes)`` marks a row with no label."""

    classes: np.ndarray
    examples: Rows  # one row of y for each class, which carries the dtype, name and width
    container: Container

    @property
    def is_one_hot(self) -> bool:
        return self.examples.shape[1:] not in ((), (1,))

    def decode(self, class_indices: np.ndarray) -> Rows:
        return take(self.examples, class_indices)

    def predictions(self, class_indices: np.ndarray) -> np.ndarray:
        """Return what a classifier predicts: an array of labels, or of one-hot rows."""
        return (np.asarray(self.examples) if self.is_one_hot else self.classes)[class_indices]

    def as_arrays(self) -> "LabelCodec":
        """All that predictions need, with nothing of pandas or polars."""
        return LabelCodec(self.classes, np.asarray(self.examples), Container())

    def indices_of(self, labels: Iterable[Any]) -> np.ndarray:
        known = {label: class_index for class_index, label in enumerate(self.classes.tolist())}
        try:
            return np.array([known[label] for label in labels], dtype=np.int64)
        except KeyError as error:
            raise ValueError(
                f"{error.args[0]!r} is not one of the classes, which are {list(known)}."
            ) from None

    def read_like(self, y: Any) -> np.ndarray:
        """Return the class indices of other labels, which need not include every class."""
        found, _, places = read_labels(y, min_classes=1)
        return self.indices_of(found.classes.tolist())[places]

    def name_of(self, class_index: int) -> str:
        return repr(self.classes[class_index : class_index + 1].tolist()[0])


def read_labels(
    y: Any, unlabeled: Any = None, min_classes: int = 2
) -> tuple[LabelCodec, Rows, np.ndarray]:
    """Return the codec, the rows of y and their class indices."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    rows, container = unwrap(y, "y")
    if len(rows) == 0:
        raise ValueError("y has no rows.")
    if len(rows.shape) > 2:
        raise ValueError(f"y must hold one label for each row. Got shape {rows.shape}.")
    if len(rows.shape) == 2 and rows.shape[1] > 1:
        names, positions = _read_one_hot(rows)
    else:
        names, positions = _read_column(rows if len(rows.shape) == 1 else split_columns(rows)[0])
    if unlabeled is None or not is_missing(unlabeled):
        _refuse_missing(positions)
    # The marker is also compared as text, since numpy turns ["cat", -1] into ["cat", "-1"].
    kept = [
        position
        for position, name in enumerate(names)
        if unlabeled is None or is_missing(unlabeled) or not _same_label(name, unlabeled)
    ]
    classes = _as_classes([names[position] for position in kept])
    if len(classes) < min_classes:
        raise ValueError(f"y needs more than 1 class. Got {len(classes)} class instead.")
    order = np.argsort(classes, kind="stable")
    index_at = np.full(len(names) + 1, len(classes))
    index_at[np.array(kept, dtype=int)[order]] = np.arange(len(classes))
    class_indices = index_at[positions]
    first = np.unique(class_indices, return_index=True)[1][: len(classes)]
    classes = classes[order]
    if isinstance(rows, np.ndarray) and rows.size == len(rows) and rows.dtype != object:
        classes = classes.astype(rows.dtype)
    return LabelCodec(classes, take(rows, first), container), rows, class_indices


def _same_label(name: Any, marker: Any) -> bool:
    return bool(name == marker) or str(name) == str(marker)


def _read_column(column: Rows) -> tuple[list[Any], np.ndarray]:
    cells = read_cells(column)
    names = list(cells.values)[: len(cells.keys)]
    return [name.item() if isinstance(name, np.generic) else name for name in names], cells.indices


def _read_one_hot(rows: Rows) -> tuple[list[Any], np.ndarray]:
    """As in imbalanced-learn, a one-hot class is named by its column's position."""
    matrix = rows.to_numpy() if is_frame(rows) else rows
    ones = matrix == 1
    if not (ones | (matrix == 0)).all() or (ones.sum(axis=1) > 1).any():
        raise ValueError(
            "Multilabel and multioutput targets are not supported. y must be one column of "
            "labels, or one-hot with a single 1 in each row. Several labels a row are for "
            "MultilabelSampler, CNNClassifier and ResampledClassifier."
        )
    used = np.flatnonzero(ones.any(axis=0))
    positions = np.where(ones.any(axis=1), np.searchsorted(used, ones.argmax(axis=1)), -1)
    return used.tolist(), positions


def _refuse_missing(positions: np.ndarray) -> None:
    if n_missing := int((positions < 0).sum()):
        raise ValueError(
            f"y has {n_missing} rows with a missing label (NaN, None or a one-hot row of zeros). "
            "Drop them, or set unlabeled=float('nan') to learn from them."
        )


def _as_classes(names: list[Any]) -> np.ndarray:
    is_text = [isinstance(name, str) for name in names]
    if any(is_text) and not all(is_text):
        raise ValueError(
            f"y mixes text and numbers: {names[:5]}. If one of them means 'no label', "
            "name it in `unlabeled`."
        )
    classes = np.array(names)
    if classes.dtype.kind == "f" and np.isinf(classes).any():
        raise ValueError("y contains infinity, which is not a class label.")
    if classes.dtype.kind not in "biuU" and len(classes):
        # Repeats keep scikit-learn from warning that the labels are mostly distinct.
        kind = type_of_target(classes.repeat(3))
        if kind not in ("binary", "multiclass"):
            raise ValueError(f"Unknown label type: {kind}. y must hold class labels.")
    return classes
