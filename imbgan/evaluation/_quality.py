"""How generated rows compare with real ones, class by class."""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import pairwise_distances, pairwise_distances_argmin_min
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.neighbors import NearestNeighbors

from ..data import is_multilabel, read_inputs, take
from ..encoding import Features
from ._membership import membership
from ._pairs import read_pairs
from ._report import Report
from ._validity import Validity

N_NEIGHBOURS = 5
MAX_ROWS = 500
MIN_ROWS = 3
# A row is a near copy within this share of the usual gap between distinct real rows.
COPY_DISTANCE = 0.25
COLLAPSED_BELOW = 0.35
COPYING_ABOVE = 0.5
MISLABELLED_BELOW = 0.5
UNREALISTIC_BELOW = 0.2
FOREIGN_ABOVE = 0.1
DETECTABLE_ABOVE = 0.75
MAX_NAMED_RULES = 3
MAX_DETECTOR_COLUMNS = 256
MEASURES = (
    "fidelity",
    "coverage",
    "diversity",
    "detection",
    "label_match",
    "distance_ratio",
    "memorisation",
    "foreign",
    "broken",
)


def quality_report(
    X: Any,
    y: Any,
    X_new: Any,
    y_new: Any,
    *,
    held_out: tuple[Any, Any] | None = None,
    channel_axis: Any = "auto",
    random_state: int = 0,
) -> Report:
    """Check generated rows against the real rows that the generator was trained on.

    Distances are between standardised columns, or pixels. They catch a broken generator, but only
    :func:`compare_samplers` can tell whether its rows help a classifier.

    Parameters
    ----------
    X, y
        The real, labelled training rows.
    X_new, y_new
        Generated rows alone, as from ``sampler.sample``.
    held_out : (X, y), default=None
        Real rows like the training ones, which the generator has not seen. They add ``membership``.
    channel_axis : {"auto", 1, -1, None}, default="auto"
        Where the channels of images or signals are.
    random_state : int, default=0
        Seeds the choice of up to 500 rows of each class, and the classifiers.

    Returns
    -------
    Report
        For each class or attribute in ``y_new``, with the ideal in brackets:

        - ``fidelity`` (near 1): the share of generated rows that lie within some real row's five
          nearest neighbours.
        - ``coverage`` (near 1): the share of real rows with a generated row that close.
        - ``diversity`` (1): how far apart generated rows are, over how far apart real ones are.
        - ``detection`` (0.5): the cross-validated ROC AUC of boosted trees that tell the two apart.
        - ``label_match`` (1 or more): how often a generated row's neighbours among all real rows
          are of its class, over how often a real row's are.
        - ``distance_ratio`` (1): the mean distance to the nearest training row, over the mean
          distance from a training row to its nearest other one.
        - ``memorisation`` (0): the share of near copies, beyond that among the real rows.
        - ``foreign`` (0): the share that a forest trained on real rows takes for another class,
          beyond that among the real rows. It is NaN where the forest is weak on real rows too.
        - ``broken`` (0): the share that break a rule which the real rows keep.
        - ``membership`` (0.5): the ROC AUC with which training rows are told from held-out ones,
          by their distance to a generated row or by looking up their cells, whichever does better.
        - ``flags``: any of ``"collapsed"``, ``"copying"``, ``"mislabelled"``, ``"unrealistic"``,
          ``"detectable"``, ``"reveals training rows"``, ``"breaks <rule>"`` for up to three rules,
          and ``"too few rows"`` (under three, which leaves the figures NaN).

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from imbgan import quality_report
    >>> X, y = load_wine(return_X_y=True)
    >>> quality_report(X, y, X[y == 2], y[y == 2])[2]["flags"]
    ('copying',)
    """
    if held_out is not None and not (isinstance(held_out, tuple | list) and len(held_out) == 2):
        raise TypeError("held_out must be a pair: real rows that were not trained on, and their y.")
    if not is_multilabel(y):
        return Report("class", _by_class(X, y, X_new, y_new, held_out, channel_axis, random_state))
    rows, new_rows, pairs = read_pairs(X, y, X_new, y_new)
    held_pairs = held_out and read_pairs(X, y, *held_out)
    by_attribute = {}
    for name, pair in pairs.items():
        has, new = np.isin(np.arange(len(rows)), pair.real), take(new_rows, pair.new)
        asked, held = np.ones(len(new), dtype=bool), None
        if held_pairs:
            marked: Any = held_pairs[2][name].new if name in held_pairs[2] else []
            held = held_pairs[1], np.isin(np.arange(len(held_pairs[1])), marked)
        by_attribute[name] = _by_class(rows, has, new, asked, held, channel_axis, random_state)[
            True
        ]
    return Report("attribute", by_attribute)


def _by_class(
    X: Any, y: Any, X_new: Any, y_new: Any, held_out: Any, channel_axis: Any, random_state: int
) -> dict[Any, dict[str, Any]]:
    given = (X, y), (X_new, y_new), *[held_out] * (held_out is not None)
    real, new, *held = (read_inputs(rows, labels, min_classes=1) for rows, labels in given)
    new_indices, measures = new.indices_in(real.labels), MEASURES + ("membership",) * len(held)
    features = Features([inputs.X for inputs in (real, new, *held)], channel_axis)
    rng = np.random.default_rng(random_state)

    def shuffled(class_indices: np.ndarray, class_index: int) -> np.ndarray:
        return rng.permutation(np.flatnonzero(class_indices == class_index))

    members = [shuffled(real.class_indices, class_index) for class_index in range(len(real.counts))]
    reference = [features.of(0, rows[:MAX_ROWS]) for rows in members]
    validity = Validity(features, real, new_indices)
    rows: dict[Any, dict[str, Any]] = {}
    for class_index in np.unique(new_indices):
        fake = features.of(1, (made := shuffled(new_indices, class_index))[:MAX_ROWS])
        label = real.labels.classes[class_index].item()
        if min(len(fake), len(members[class_index])) < MIN_ROWS:
            rows[label] = dict.fromkeys(measures, np.nan) | {"flags": ("too few rows",)}
            continue
        n = min(len(fake), len(reference[class_index]))  # equal sizes make the figures comparable
        broken, rules = validity.broken_rules(class_index)
        scores = {
            "foreign": validity.foreign(class_index),
            "broken": broken,
            **_neighbourhoods(reference[class_index][:n], fake[:n]),
            "detection": _detection(reference[class_index][:n], fake[:n], random_state),
            "label_match": _label_match(reference, class_index, fake),
            **_memorisation(features.of(0, members[class_index]), fake),
        }
        scores["membership"], reveals = np.nan, False
        unseen = shuffled(held[0].indices_in(real.labels), class_index) if held else made[:0]
        if len(unseen) >= MIN_ROWS:
            scores["membership"], reveals = membership(features, members[class_index], made, unseen)
        flags = [*_flag(scores, n), *["reveals training rows"] * reveals]
        flags += [f"breaks {rule}" for rule in rules[:MAX_NAMED_RULES]]
        rows[label] = {name: float(scores[name]) for name in measures} | {"flags": tuple(flags)}
    return rows


def _ratio(top: float, bottom: float) -> float:
    return top / bottom if bottom > 0 else np.nan


def _radii(rows: np.ndarray) -> np.ndarray:
    neighbours = NearestNeighbors(n_neighbors=min(N_NEIGHBOURS, len(rows) - 1))
    return neighbours.fit(rows).kneighbors()[0][:, -1]


def _neighbourhoods(real: np.ndarray, fake: np.ndarray) -> dict[str, float]:
    radii = _radii(real)
    is_near = pairwise_distances(fake, real) <= radii + 1e-3
    return {
        "fidelity": is_near.any(axis=1).mean(),
        "coverage": is_near.any(axis=0).mean(),
        "diversity": _ratio(_radii(fake).mean(), radii.mean()),
    }


def _detection(real: np.ndarray, fake: np.ndarray, seed: int) -> float:
    rows, is_fake = np.r_[real, fake], np.repeat([0, 1], len(real))
    if rows.shape[1] > MAX_DETECTOR_COLUMNS:
        rows = rows[
            :, np.random.default_rng(seed).choice(rows.shape[1], MAX_DETECTOR_COLUMNS, False)
        ]
    leaf_size = int(np.clip(len(real) // 10, 1, 20))
    trees = HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=40,
        max_leaf_nodes=15,
        min_samples_leaf=leaf_size,
        random_state=seed,
    )
    # Repeats of a row share a fold, or the trees would only have to remember them.
    repeats = np.unique(np.c_[rows, is_fake], axis=0, return_inverse=True)[1]
    enough = min(len(set(repeats[is_fake == side])) for side in (0, 1)) >= 4 * MIN_ROWS
    folds = (
        list(StratifiedGroupKFold(MIN_ROWS).split(rows, is_fake, repeats)) if enough else MIN_ROWS
    )
    return cross_val_score(trees, rows, is_fake, cv=folds, scoring="roc_auc").mean()


def _label_match(reference: list[np.ndarray], class_index: int, fake: np.ndarray) -> float:
    """Neighbours vote with the inverse of their class's size, so a rare class can win."""
    sizes = np.array([len(rows) for rows in reference])
    class_indices = np.arange(len(sizes)).repeat(sizes)
    k = min(max(N_NEIGHBOURS, 2 * sizes.max() // sizes[class_index]), len(class_indices) // 2)
    index = NearestNeighbors().fit(np.concatenate(reference))

    def own_share(neighbours: np.ndarray) -> float:
        weights = 1 / sizes[class_indices[neighbours]]
        return (
            (weights * (class_indices[neighbours] == class_index)).sum(axis=1) / weights.sum(axis=1)
        ).mean()

    around_real = index.kneighbors(reference[class_index], k + 1)[1][:, 1:]
    return _ratio(own_share(index.kneighbors(fake, k)[1]), own_share(around_real))


def _memorisation(real: np.ndarray, fake: np.ndarray) -> dict[str, float]:
    real, fake = real.astype(float), fake.astype(float)  # float32 would blur a distance of zero
    to_real = pairwise_distances_argmin_min(fake, real)[1]
    among_real = NearestNeighbors(n_neighbors=2).fit(real).kneighbors(real[:MAX_ROWS])[0][:, 1]
    gaps = among_real[among_real > 1e-5]
    if not len(gaps):
        return {"distance_ratio": np.nan, "memorisation": np.nan}
    near = COPY_DISTANCE * np.median(gaps)
    copies, natural = (to_real < near).mean(), (among_real < near).mean()
    return {
        "distance_ratio": to_real.mean() / among_real.mean(),
        "memorisation": max(0, (copies - natural) / (1 - natural)),
    }


def _flag(scores: dict[str, float], n_rows: int) -> tuple[str, ...]:
    by_chance = n_rows**-0.5  # about two standard errors of a share or an AUC
    faults = {
        "collapsed": scores["diversity"] < COLLAPSED_BELOW,
        "copying": scores["memorisation"] > COPYING_ABOVE,
        "mislabelled": scores["label_match"] < MISLABELLED_BELOW
        or scores["foreign"] > max(FOREIGN_ABOVE, 1.5 * by_chance),
        "unrealistic": scores["fidelity"] < UNREALISTIC_BELOW,
        "detectable": scores["detection"] > max(DETECTABLE_ABOVE, 0.5 + 2 * by_chance),
    }
    return tuple(name for name, is_found in faults.items() if is_found)
