"""Fill the rare attributes of a multi-label y with any single-label over-sampler."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, clone
from sklearn.metrics import pairwise_distances_argmin

from .. import _parameters as rules
from ..data import (
    Container,
    Features,
    Rows,
    column_names,
    concatenate,
    find_column,
    read_rows,
    record_features,
    take,
    unwrap,
)
from ._health import TINY_CLASS

# A combination of attributes is its own class if it has this many rows, and is among the largest.
MIN_COMBINATION_ROWS = 10
MAX_COMBINATIONS = 50
MAX_ROWS = 10**7
RULES = {
    "sampler": rules.having("fit_resample", "an over-sampler"),
    "sampling_strategy": rules.AUTO | rules.instance_of(dict, "a dict"),
    "random_state": rules.RANDOM_STATE,
}


class MultilabelSampler(OneToOneFeatureMixin, BaseEstimator):
    """Over-sample the rare attributes of a multi-label ``y``, such as faces with glasses.

    Each common combination of attributes is one class for ``sampler``. Uncommon ones are pooled
    by their rare attributes, and a row generated for a pool takes the labels of the nearest real
    row in it. So every added row has a combination that a real row has. A pool of five rows or
    fewer is filled with copies.

    Parameters
    ----------
    sampler : over-sampler
        Any GAN sampler or :class:`FlatSampler`. Its own ``sampling_strategy`` is not used.
    sampling_strategy : "auto" or dict, default="auto"
        From a column of ``y`` (its name or position) to the number of rows that should have that
        attribute, at least. ``"auto"`` raises every attribute with under half the rows of the
        commonest one to that one's count.
    random_state : int, numpy generator or None, default=None
        Chooses among the combinations. ``None`` follows the seed of ``sampler``.

    Attributes
    ----------
    sampler_ : over-sampler
        The fitted clone.
    synthetic_mask_ : ndarray of bool
        True at the added rows.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> import numpy as np
    >>> from imbgan import MFCGANSampler, MultilabelSampler
    >>> X, digit = load_digits(return_X_y=True)
    >>> y = np.c_[digit % 2 == 0, digit > 4, digit == 9]
    >>> sampler = MultilabelSampler(MFCGANSampler(n_steps=25), sampling_strategy={2: 500})
    >>> int(sampler.fit_resample(X, y)[1][:, 2].sum())
    500
    """

    def __init__(
        self, sampler: Any, *, sampling_strategy: Any = "auto", random_state: Any = None
    ) -> None:
        self.sampler = sampler
        self.sampling_strategy = sampling_strategy
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the input rows, unchanged, and then the added ones. ``y`` holds 0s and 1s."""
        rules.check_parameters(self, RULES)
        (rows, container), (labels, label_container) = read_rows(X), unwrap(y, "y")
        has = _read_attributes(labels, len(rows))
        targets = self._find_targets(has, column_names(labels))
        self.sampler_ = clone(self.sampler)
        seed = self.random_state
        if seed is None:
            seed = self.sampler_.get_params().get(self._parameter("random_state"))
        sources = _choose_sources(has, targets, np.random.default_rng(rules.resolve_seed(seed)))
        groups = _group(has, list(targets))
        is_learned = np.bincount(groups)[groups] > TINY_CLASS
        is_learned &= len(np.unique(groups[is_learned])) > 1
        copied, wanted = sources[~is_learned[sources]], groups[sources[is_learned[sources]]]
        learned = np.flatnonzero(is_learned)
        new, nearest = self._generate(take(rows, learned), container, groups[learned], wanted)
        donors = np.concatenate([learned[nearest], copied])
        record_features(self, rows)
        self.synthetic_mask_ = np.repeat([False, True], [len(rows), len(donors)])
        return (
            container.wrap(concatenate([rows, new, take(rows, copied)])),
            label_container.wrap(concatenate([labels, take(labels, donors)])),
        )

    def _parameter(self, name: str) -> str:
        """Find a parameter of the sampler, or of the one that it wraps."""
        return name if name in self.sampler_.get_params() else f"sampler__{name}"

    def _find_targets(self, has: np.ndarray, names: list[Any]) -> dict[int, int]:
        counts = has.sum(axis=0)
        if self.sampling_strategy == "auto":
            rare = np.flatnonzero((counts > 0) & (counts < counts.max() / 2))
            return dict.fromkeys(rare.tolist(), int(counts.max()))
        targets = {}
        for name, target in self.sampling_strategy.items():
            column = find_column(names, name, "sampling_strategy", "y")
            if not counts[column]:
                raise ValueError(f"No row has the attribute {name!r}, so none can be added.")
            if not rules.COUNT.accepts(target) or not counts[column] <= target <= MAX_ROWS:
                raise ValueError(
                    f"sampling_strategy must give {name!r} a whole number of rows from its present "
                    f"{counts[column]} to {MAX_ROWS:,}. Got {target!r}."
                )
            targets[column] = target
        return targets

    def _generate(
        self, rows: Rows, container: Container, groups: np.ndarray, wanted: np.ndarray
    ) -> tuple[Rows, np.ndarray]:
        """Return a new row for each wanted group, and the nearest real row of that group."""
        if not len(wanted):
            return take(rows, wanted), wanted
        totals = np.bincount(np.concatenate([groups, wanted]))
        strategy = {group: totals[group] for group in np.unique(wanted)}
        self.sampler_.set_params(**{self._parameter("sampling_strategy"): strategy})
        X_res, groups_res = self.sampler_.fit_resample(container.wrap(rows), groups)
        new = take(unwrap(X_res)[0], np.arange(len(rows), len(groups_res)))
        settings = self.sampler_.get_params()
        features = Features([rows, new], settings.get("backbone__channel_axis", "auto"))
        nearest = np.empty(len(new), dtype=int)
        for group in strategy:
            real, made = (np.flatnonzero(g == group) for g in (groups, groups_res[len(rows) :]))
            nearest[made] = real[
                pairwise_distances_argmin(features.of(1, made), features.of(0, real))
            ]
        return new, nearest


def _read_attributes(labels: Rows, n_rows: int) -> np.ndarray:
    matrix = np.asarray(labels)
    if matrix.ndim != 2 or not set(matrix.flat) <= {0, 1}:
        raise ValueError("y must have one column of 0s and 1s, or of bools, for each attribute.")
    if len(matrix) != n_rows:
        raise ValueError(f"X and y have different lengths: {n_rows} and {len(matrix)}.")
    return matrix.astype(bool)


def _choose_sources(
    has: np.ndarray, targets: dict[int, int], rng: np.random.Generator
) -> np.ndarray:
    """Pick a real row for each row to add, rarest attribute first; it counts for all it has."""
    counts, sources = has.sum(axis=0), np.arange(0)
    for column in sorted(targets, key=counts.tolist().__getitem__):
        candidates = rng.permutation(np.flatnonzero(has[:, column]))
        chosen = np.resize(candidates, max(0, targets[column] - counts[column]))
        counts, sources = counts + has[chosen].sum(axis=0), np.concatenate([sources, chosen])
    return sources


def _group(has: np.ndarray, rare: list[int]) -> np.ndarray:
    _, combination, sizes = np.unique(has, axis=0, return_inverse=True, return_counts=True)
    largest = np.argsort(-sizes, kind="stable")[:MAX_COMBINATIONS]
    is_common = np.isin(combination, largest[sizes[largest] >= MIN_COMBINATION_ROWS])
    keys = np.column_stack([np.where(is_common, combination, -1), has[:, rare]])
    return np.unique(keys, axis=0, return_inverse=True)[1]
