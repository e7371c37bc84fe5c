"""Find the few features that carry a class, which a forest would lose among many that do not."""

import numpy as np

MAX_FEATURES = 6  # for each class
MAX_CLASS_ROWS = 200
N_CHANCE_FEATURES = 20  # times the real ones, so that about one class in twenty gets a false one


def find_telling_features(X: np.ndarray, labels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the features in which a class's rows lie closer together than chance would put them.

    That holds for a class at one end, in a band, or at both ends.
    """
    rng = np.random.default_rng(0)
    shuffled = rng.permuted(np.broadcast_to(np.arange(len(X)), X.T.shape), axis=1)  # breaks ties
    order = np.take_along_axis(X.T, shuffled, axis=1).argsort(axis=1, kind="stable")
    ranked = labels[np.take_along_axis(shuffled, order, axis=1)]
    found = [np.arange(0)]
    for label in classes:
        n_rows = np.count_nonzero(labels == label)
        step, n_others = n_rows // MAX_CLASS_ROWS + 1, len(labels) - n_rows
        # Each row's place among the other classes' rows.
        places = (np.nonzero(ranked == label)[1].reshape(-1, n_rows) - np.arange(n_rows))[:, ::step]
        n_chances = min(N_CHANCE_FEATURES * X.shape[1], 4000)
        by_chance = np.sort(rng.integers(n_others + 1, size=(n_chances, places.shape[1])), axis=1)
        closeness = _closeness(places)
        best = np.argsort(-closeness)[:MAX_FEATURES]
        least = max(_closeness(by_chance).max(), closeness.max() - 1.5)
        found.append(best[closeness[best] > least])
    return np.unique(np.concatenate(found))


def _closeness(places: np.ndarray) -> np.ndarray:
    """Minus the entropy, from the distances between near rows (Vasicek's estimate)."""
    n_apart = max(1, round(places.shape[1] ** 0.5 / 2))
    return -np.log(places[:, n_apart:] - places[:, :-n_apart] + 1.0).mean(axis=1)
