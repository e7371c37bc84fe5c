"""Scores of one model on one fold, at a cost that does not grow with the square of the classes."""

import numpy as np


def recalls_and_f1(
    truth: np.ndarray, predicted: np.ndarray, n_classes: int
) -> tuple[np.ndarray, np.ndarray]:
    hits, real, said = (
        np.bincount(class_indices, minlength=n_classes)
        for class_indices in (truth[truth == predicted], truth, predicted)
    )
    return hits / real.clip(min=1), 2 * hits / (real + said).clip(min=1)


def average_precision(is_positive: np.ndarray, scores: np.ndarray) -> float:
    """As scikit-learn's, whose checks of each class's input would take far longer than this."""
    positives = np.sort(scores[is_positive])
    n_hits = len(positives) - np.searchsorted(positives, positives)
    rivals = np.sort(scores[scores >= positives[0]])
    return float(np.mean(n_hits / (len(rivals) - np.searchsorted(rivals, positives))))
