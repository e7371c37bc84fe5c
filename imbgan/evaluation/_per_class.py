"""Scores of each class against the rest."""

from typing import Any

import numpy as np
from sklearn.metrics import multilabel_confusion_matrix
from sklearn.utils.multiclass import unique_labels

from ..data import AttributeCodec, is_multilabel, read_labels
from ._report import Report


def per_class_report(y_true: Any, y_pred: Any) -> Report:
    """Score each class against all the others.

    Parameters
    ----------
    y_true, y_pred : array, list or series
        Labels, one-hot rows, or a column of 0s and 1s for each of several attributes.

    Returns
    -------
    Report
        For each label: ``sensitivity`` (recall), ``specificity``, ``balanced_accuracy`` (their
        mean), ``precision``, ``f1``, ``g_mean`` (their geometric mean) and ``support``.
        A ratio with nothing to divide by is 0.

    Examples
    --------
    >>> from imbgan import per_class_report
    >>> per_class_report(["ok", "ok", "ok", "bad"], ["ok", "ok", "bad", "bad"])
    class  sensitivity  specificity  balanced_accuracy  precision     f1  g_mean  support
    bad          1.000        0.667              0.833      0.500  0.667   0.816        1
    ok           0.667        1.000              0.833      1.000  0.800   0.816        3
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
    return Report(title, rows)


def _as_labels(y: Any) -> np.ndarray:
    codec, _, class_indices = read_labels(y, min_classes=1)
    return codec.classes[class_indices]
