"""Fit any classifier with weights, and read its scores in the order of the classes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import config_context

from ._nesting import last_step


def fit_with_weights(
    estimator: Any, X: Any, y: Any, weights: np.ndarray | None, **options: Any
) -> Any:
    options |= {} if weights is None else {f"{last_step(estimator)[0]}sample_weight": weights}
    with config_context(enable_metadata_routing=False):
        estimator.fit(X, y, **options)
    return estimator


def raw_scores(estimator: Any, X: Any, classes: np.ndarray | None) -> tuple[np.ndarray, bool]:
    """Return scores as (targets, rows, classes), and whether they are probabilities.

    ``classes`` is None for a multi-label y.
    """
    are_chances = hasattr(estimator, "predict_proba")
    if are_chances:
        values = estimator.predict_proba(X)
        if classes is None and isinstance(values, list):  # as from scikit-learn's forests
            return np.array(values, dtype=float), True
    elif hasattr(estimator, "decision_function"):
        values = estimator.decision_function(X)
    else:
        values = np.asarray(estimator.predict(X))
        own = getattr(estimator, "classes_", classes)
        values = values - 0.5 if classes is None else values.reshape(-1, 1) == own
    values = np.asarray(values, dtype=float)
    if classes is None or values.shape[1:] in ((), (1,)):
        present = np.atleast_2d(values.T)
        pair = [1 - present, present] if are_chances else [-present / 2, present / 2]
        scores = np.stack(pair, axis=2)
    else:
        scores = values[None]
    if classes is None:
        return scores, are_chances
    return scores[..., _columns(estimator, classes, scores.shape[2])], are_chances


def _columns(estimator: Any, classes: np.ndarray, n_scores: int) -> list[int]:
    """An estimator may order the classes as it likes, or know them only by their numbers."""
    own = np.asarray(getattr(estimator, "classes_", classes)).tolist()
    choices = classes.tolist(), list(map(str, classes.tolist())), list(range(len(classes)))
    for names in choices if n_scores == len(own) == len(classes) else ():
        if all(name in own for name in names):
            return [own.index(name) for name in names]
    raise ValueError(
        f"{type(last_step(estimator)[1]).__name__} gives {n_scores} scores for its classes_, "
        f"{own}, but y has the classes {classes.tolist()}."
    )


def training_priors(classifier: Any, counts: np.ndarray) -> np.ndarray:
    """Allow for a classifier that rebalances the classes itself."""
    is_even = getattr(classifier, "class_weight", None) in ("balanced", "balanced_subsample")
    adjusted = counts ** (0 if is_even else 1 - getattr(classifier, "logit_adjustment", 0))
    return adjusted / adjusted.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class Member:
    estimator: Any
    priors: np.ndarray  # the class frequencies that it saw, for each target
    is_multilabel: bool

    def raw_scores(self, X: Any, classes: np.ndarray) -> tuple[np.ndarray, bool]:
        return raw_scores(self.estimator, X, None if self.is_multilabel else classes)

    def scores(self, raw: tuple[np.ndarray, bool], floor: np.ndarray) -> np.ndarray:
        """Return what are, in theory, log-likelihoods."""
        values, are_chances = raw
        logs = np.log(values.clip(min=floor)) if are_chances else values
        return logs - np.log(self.priors)[:, None]


@dataclass(frozen=True)
class Ensemble:
    """The estimator that saw all the rows, and then one for each fold."""

    members: list[Member]
    floor: Any  # the least probability

    @classmethod
    def of(
        cls, members: list[Member], held_out: list[Any], classes: np.ndarray, totals: np.ndarray
    ) -> tuple["Ensemble", np.ndarray]:
        """Also return the scores of each fold's held-out rows, end to end."""
        raw = [own.raw_scores(X, classes) for own, X in zip(members[1:], held_out, strict=True)]
        # A probability of exactly 0, as from a forest's votes, is read as just under the least.
        least = [v[v > 0].min() / 2 for v, _ in raw if (v == 0).any() and (v > 0).any()]
        # Nor may it ever count in a class's favour, however rare that class is.
        priors = np.min([member.priors for member in members[1:]] or [totals], axis=0)[:, None]
        floor = np.minimum(max(1e-30, min(least, default=0)), priors / 2)
        scores = (member.scores(own, floor) for member, own in zip(members[1:], raw, strict=True))
        return cls(members, floor), np.concatenate([totals[:, None][:, :0], *scores], axis=1)

    def scores(self, X: Any, classes: np.ndarray) -> list[np.ndarray]:
        return [own.scores(own.raw_scores(X, classes), self.floor) for own in self.members]
