"""Scores of one model on one fold, at a cost that does not grow with the square of the classes."""

from typing import Any

import numpy as np

from ..decisions import Examples, raw_scores

METRICS = ("g_mean", "balanced_accuracy", "f1", "average_precision", "brier", "false_alarms")


def score_fold(
    model: Any, data: Examples, rows: np.ndarray, weights: np.ndarray, costs: np.ndarray | None
) -> tuple[dict[str, float], set[str]]:
    """Also name the classes that got no row right. The scores of attributes are averaged."""
    X, counts = data.take(rows), data.count(data.targets)
    said = data.targets_of(model.predict(X))
    ranks, are_chances = raw_scores(model, X, None if data.is_multilabel else data.classes)
    scores, missed, weights = [], set(), weights[rows]
    for column, truth in enumerate(data.targets[rows].T):
        if len(present := np.unique(truth[weights > 0])) < 2:
            continue
        sizes = counts[column]
        is_second_rare = data.is_multilabel or sizes[1] <= sizes[0]
        positives = present if len(sizes) > 2 else [int(is_second_rare)]
        recalls, f1 = _recalls_and_f1(truth, said[:, column], weights, len(sizes))
        missed |= {data.describe(column, k) for k in present if not recalls[k]}
        alarms = 1 - recalls[commonest] if (commonest := sizes.argmax()) in present else np.nan
        recalls, own = recalls[present], ranks[column]
        precisions = [average_precision(truth == k, own[:, k], weights) for k in positives]
        brier = _brier(truth, own, weights) if are_chances else np.nan
        g_mean = np.prod(recalls ** (1 / len(recalls)))
        scores.append(
            [g_mean, recalls.mean(), f1[positives].mean(), np.mean(precisions), brier, alarms]
        )
    means = dict(zip(METRICS, np.array(scores).mean(axis=0).tolist(), strict=True))
    if costs is not None:
        means["cost"] = float(
            np.average(costs[data.targets[rows], said].mean(axis=1), weights=weights)
        )
    return means, missed


def _recalls_and_f1(
    truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    hits, real, said = (
        np.bincount(class_indices, own, n_classes)
        for class_indices, own in [
            (truth, weights * (truth == predicted)),
            (truth, weights),
            (predicted, weights),
        ]
    )
    return hits / real.clip(min=1e-300), 2 * hits / (real + said).clip(min=1e-300)


def _brier(truth: np.ndarray, chances: np.ndarray, weights: np.ndarray) -> float:
    """As scikit-learn's, it is halved for two classes."""
    errors = np.einsum("ij,ij->i", chances, chances) - 2 * chances[np.arange(len(truth)), truth] + 1
    return float(np.average(errors, weights=weights) / (1 + (chances.shape[1] == 2)))


def average_precision(is_positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """As scikit-learn's, whose checks of each class's input would take far longer than this."""
    is_rival = (scores >= scores[is_positive].min()) & (weights > 0)
    places, weights = np.unique(-scores[is_rival], return_inverse=True)[1], weights[is_rival]
    hits, flagged = (
        np.bincount(places, weights * is_positive[is_rival]),
        np.bincount(places, weights),
    )
    return float(np.average(hits.cumsum() / flagged.cumsum(), weights=hits))
