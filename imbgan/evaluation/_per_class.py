"""Scores of each class against the rest."""

from collections import Counter
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.metrics import multilabel_confusion_matrix
from sklearn.utils.multiclass import unique_labels

from ..data import AttributeCodec, is_multilabel, read_labels
from ._report import Report

MIN_SUMMARIZED = 6


def per_class_report(y_true: Any, y_pred: Any, *, y_train: Any = None) -> Report:
    """Score each class against all the others.

    Parameters
    ----------
    y_true, y_pred : array, list or series
        Labels, one-hot rows, or a column of 0s and 1s for each of several attributes.
    y_train : the same, default=None
        The training labels, before any resampling, which rank the classes by size. Without them
        ``y_true`` does, so give them if the test set is balanced.

    Returns
    -------
    Report
        For each label: ``sensitivity`` (recall), ``specificity``, ``balanced_accuracy`` (their
        mean), ``precision``, ``f1``, ``g_mean`` (their geometric mean) and ``support``.
        A ratio with nothing to divide by is 0.

        With six classes or more, of unequal sizes, its ``summary`` is a report of the means over
        the ``head``, ``middle`` and ``tail``: the thirds of the classes from largest to smallest.
        Otherwise that is ``None``.

    Examples
    --------
    >>> from imbgan import per_class_report
    >>> per_class_report(["ok", "ok", "ok", "bad"], ["ok", "ok", "bad", "bad"])
    class  sensitivity  specificity  balanced_accuracy  precision     f1  g_mean  support
    bad          1.000        0.667              0.833      0.500  0.667   0.816        1
    ok           0.667        1.000              0.833      1.000  0.800   0.816        3
    <BLANKLINE>
    33.3% of the commonest class, 'ok', is flagged as another (1 of 3).
    """
    if is_multilabel(y_true) or is_multilabel(y_pred):
        codec, truth = AttributeCodec.read(y_true)
        title, labels = "attribute", codec.names
        counts = multilabel_confusion_matrix(truth, codec.read_like(y_pred, len(truth)))
    else:
        truth, predicted = _as_labels(y_true), _as_labels(y_pred)
        title, labels = "class", unique_labels(truth, predicted).tolist()
        counts = multilabel_confusion_matrix(truth, predicted)
    rejected, false_alarms, missed, hits = counts.reshape(-1, 4).T
    sensitivity = hits / (hits + missed).clip(min=1)
    specificity = rejected / (rejected + false_alarms).clip(min=1)
    columns = {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "precision": hits / (hits + false_alarms).clip(min=1),
        "f1": 2 * hits / (2 * hits + missed + false_alarms).clip(min=1),
        "g_mean": np.sqrt(sensitivity * specificity),
        "support": hits + missed,
    }
    rows = {
        label: {name: values[i].item() for name, values in columns.items()}
        for i, label in enumerate(labels)
    }
    sizes = columns["support"]
    if y_train is not None and title == "attribute":
        sizes = codec.read_like(y_train).sum(axis=0)
    elif y_train is not None:
        sizes = np.array(list(map(Counter(_as_labels(y_train).tolist()).__getitem__, labels)))
    footnote, common = "", int((sizes * (columns["support"] > 0)).argmax())
    if title == "class":
        footnote = (
            f"{1 - sensitivity[common]:.1%} of the commonest class, {labels[common]!r}, is flagged "
            f"as another ({missed[common]:,} of {columns['support'][common]:,})."
        )
    return Report(title, rows, _summarize(columns, sizes), footnote)


def _summarize(columns: dict[str, np.ndarray], sizes: np.ndarray) -> Report | None:
    """Classes of one size stay together. A class with no test row has no score to count."""
    is_tested = columns["support"] > 0
    if is_tested.sum() < MIN_SUMMARIZED or sizes[is_tested].max() < 2 * sizes[is_tested].min():
        return None
    parts = np.full(len(sizes), -1)
    parts[is_tested] = (rankdata(-sizes[is_tested]) - 0.5) * 3 // is_tested.sum()
    rows = {
        name: {column: values[is_in].mean().item() for column, values in columns.items()}
        | {"support": columns["support"][is_in].sum().item(), "classes": is_in.sum().item()}
        for part, name in enumerate(("head", "middle", "tail"))
        if (is_in := parts == part).any()
    }
    return Report("part", rows)


def _as_labels(y: Any) -> np.ndarray:
    codec, _, class_indices = read_labels(y, min_classes=1)
    return codec.classes[class_indices]
