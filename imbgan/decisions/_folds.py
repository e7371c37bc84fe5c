"""The folds on which ResampledClassifier sets its decision."""

from numbers import Integral
from typing import Any

import numpy as np

from .._warnings import warn
from ._examples import Examples, Fold

ASIDE = 4  # one part in so many


def make_folds(
    data: Examples, cv: Any, is_used: np.ndarray, groups: Any, rng: np.random.Generator
) -> list[Fold]:
    """Unlabelled rows, and a class that is all in one row or one group, are never held out."""
    units = data.group_indices(groups)
    pairs = np.unique(np.c_[data.strata, units][is_used & data.is_labelled], axis=0)
    is_whole = np.bincount(pairs[:, 0])[pairs[:, 0]] == 1
    can_test = is_used & data.is_labelled & ~np.isin(units, pairs[is_whole, 1])
    if isinstance(cv, Integral):
        splits = list(
            data.split(np.flatnonzero(can_test), groups, int(cv), int(rng.integers(2**31)))
        )
    else:
        splits = data.split_by(cv, np.arange(len(data)), groups)
    folds, lacking = [], []
    for train, test in splits:
        train = np.union1d(train, np.flatnonzero(~can_test))
        train, test = train[is_used[train]], test[can_test[test]]
        if not (counts := data.count(data.targets[train])).all():
            lacking.append(data.describe(*np.argwhere(counts == 0)[0]))
        elif len(test):
            folds.append((train, test))
    if lacking:
        fault = f"{len(lacking)} of the {len(splits)} folds have no training row for: {lacking[0]}."
        if not folds:
            raise ValueError(f"{fault} Give a cv whose training folds have every class.")
        warn(f"{fault} They are left out.")
    held = np.concatenate([np.arange(0), *(test for _, test in folds)])
    if len(unseen := np.argwhere(data.count(data.targets[held]) == 0)):
        names = ", ".join(data.describe(*own) for own in unseen[:3])
        warn(
            f"No fold has held-out rows for: {names}. It is in too few "
            f"{'rows' if groups is None else 'groups'} or folds, so its probabilities and "
            "threshold follow from the class frequencies alone."
        )
    return folds


def set_aside(
    data: Examples,
    cv: Any,
    is_used: np.ndarray,
    groups: Any,
    negative: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return rows that no estimator may see, on which to set the averaged model's threshold.

    An average errs less than its members, so their held-out rows would set it far too high. Where
    rows are independent, negatives alone will do, and no rare row is lost to training.
    """
    can_test = is_used & data.is_labelled
    if not isinstance(cv, Integral):
        held = data.split_by(cv, np.arange(len(data)), groups)[-1][1]
        choices = [held[can_test[held]]]
    else:
        units, is_negative = data.group_indices(groups), data.targets[:, 0] == negative
        is_clean = can_test & ~np.isin(units, units[can_test & ~is_negative])
        rows = np.flatnonzero(is_clean if 2 * is_clean.sum() > is_negative.sum() else can_test)
        choices = [test for _, test in data.split(rows, groups, ASIDE, int(rng.integers(2**31)))]
    for held in choices:
        rest = np.setdiff1d(np.flatnonzero(can_test), held)
        if negative in data.targets[held] and data.count(data.targets[rest]).all():
            return held
    raise ValueError(
        f"An OperatingPoint needs rows of {data.describe(0, negative)} that no estimator is fitted "
        "on, but the rows, groups or folds are too few to set any aside."
    )
