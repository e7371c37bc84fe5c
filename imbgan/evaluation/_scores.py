"""Scores of one model on one fold, at a cost that does not grow with the square of the classes."""

from typing import Any

import numpy as np

from ..decisions import Examples, raw_scores

METRICS = ("g_mean", "balanced_accuracy", "f1", "average_precision", "brier")


def score_fold(model: Any, data: Examples, rows: np.ndarray) -> tuple[dict[str, float], set[str]]:
    """Also name the classes that got no row right. The scores of attributes are averaged."""
    X, counts = data.take(rows), data.count(data.targets)
    said = data.targets_of(model.predict(X))
    ranks, are_chances = raw_scores(model, X, None if data.is_multilabel else data.classes)
    scores, missed = [], set()
    for column, truth in enumerate(data.targets[rows].T):
        if len(present := np.unique(truth)) < 2:
            continue
        sizes = counts[column]
        is_second_rare = data.is_multilabel or sizes[1] <= sizes[0]
        positives = present if len(sizes) > 2 else [int(is_second_rare)]
        recalls, f1 = _recalls_and_f1(truth, said[:, column], len(sizes))
        missed |= {data.describe(column, k) for k in present if not recalls[k]}
        recalls, own = recalls[present], ranks[column]
        precisions = [average_precision(truth == k, own[:, k]) for k in positives]
        brier = _brier(truth, own) if are_chances else np.nan
        g_mean = np.prod(recalls ** (1 / len(recalls)))
        scores.append([g_mean, recalls.mean(), f1[positives].mean(), np.mean(precisions), brier])
    return dict(zip(METRICS, np.array(scores).mean(axis=0).tolist(), strict=True)), missed


def _recalls_and_f1(
    truth: np.ndarray, predicted: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    hits, real, said = (
        np.bincount(class_indices, minlength=n_classes)
        for class_indices in (truth[truth == predicted], truth, predicted)
    )
    return hits / real.clip(min=1), 2 * hits / (real + said).clip(min=1)


def _brier(truth: np.ndarray, chances: np.ndarray) -> float:
    """As scikit-learn's, it is halved for two classes."""
    errors = np.einsum("ij,ij->i", chances, chances) - 2 * chances[np.arange(len(truth)), truth] + 1
    return float(errors.mean() / (1 + (chances.shape[1] == 2)))


def average_precision(is_positive: np.ndarray, scores: np.ndarray) -> float:
    """As scikit-learn's, whose checks of each class's input would take far longer than this."""
    positives = np.sort(scores[is_positive])
    n_hits = len(positives) - np.searchsorted(positives, positives)
    rivals = np.sort(scores[scores >= positives[0]])
    return float(np.mean(n_hits / (len(rivals) - np.searchsorted(rivals, positives))))
