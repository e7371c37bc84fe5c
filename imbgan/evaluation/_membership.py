"""Whether generated rows show which real rows the generator was trained on."""

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min, roc_auc_score

from ..encoding import Features

MAX_REAL, MAX_GENERATED = 1000, 5000
REVEALS_ABOVE = 0.6


def membership(
    features: Features, trained: np.ndarray, made: np.ndarray, held: np.ndarray
) -> tuple[float, bool]:
    """Return the best attack's AUC, and whether it tells training rows from held-out ones.

    The positions are among the features' three sets of rows, in a random order.
    """
    trained, held, made = trained[:MAX_REAL], held[:MAX_REAL], made[:MAX_GENERATED]
    real = np.r_[features.of(0, trained), features.of(2, held)].astype(float)
    attacks = [-pairwise_distances_argmin_min(real, features.of(1, made).astype(float))[1]]
    if features.table is not None:
        cells, generated = (
            np.r_[features.cells(0, trained), features.cells(2, held)],
            features.cells(1, made),
        )
        attacks.append(sum(map(np.isin, cells.T, generated.T)))
    is_member = np.arange(len(real)) < len(trained)
    auc = max(roc_auc_score(is_member, scores) for scores in attacks)
    error = np.sqrt((1 / len(trained) + 1 / len(held)) / 12)
    return float(auc), bool(auc > max(REVEALS_ABOVE, 0.5 + 2.5 * error))
