"""Scores of each class against the rest."""

from typing import Any

import numpy as np
from imblearn.metrics import sensitivity_specificity_support
from sklearn.metrics import precision_recall_fscore_support
from sklearn.utils.multiclass import unique_labels

from ..data import read_labels
from ._report import Report


def per_class_report(y_true: Any, y_pred: Any) -> Report:
    """Score each class against all the others.

    Parameters
    ----------
    y_true, y_pred : array, list or series
        Labels, or one-hot rows.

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
    truth, predicted = (_as_labels(y) for y in (y_true, y_pred))
    labels = unique_labels(truth, predicted)
    sensitivity, specificity, support = sensitivity_specificity_support(
        truth, predicted, labels=labels, warn_for=()
    )
    precision, _, f1, _ = precision_recall_fscore_support(
        truth, predicted, labels=labels, zero_division=0
    )
    columns = {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "balanced_accuracy": (sensitivity + specificity) / 2,
        "precision": precision,
        "f1": f1,
        "g_mean": np.sqrt(sensitivity * specificity),
        "support": support.astype(int),
    }
    rows = {
        label: {name: values[i].item() for name, values in columns.items()}
        for i, label in enumerate(labels.tolist())
    }
    return Report("class", rows)


def _as_labels(y: Any) -> np.ndarray:
    codec, _, class_indices = read_labels(y, min_classes=1)
    return codec.classes[class_indices]
