"""How many rows to add to each class, and from which real rows."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from imblearn.utils import check_sampling_strategy

from ._inputs import Inputs


def _whole_sizes(counts: Mapping[Any, Any], name: str) -> dict[Any, int]:
    for size in counts.values():
        if not isinstance(size, Real) or size % 1 != 0 or size < 0:
            raise ValueError(f"{name} must give whole, non-negative numbers of rows. Got {size!r}.")
    return {key: int(size) for key, size in counts.items()}


def read_counts(counts: Any, names: list[Any], kind: str) -> dict[Any, int]:
    """Read ``sample``'s argument. One number stands for each of ``names``."""
    counts = dict.fromkeys(names, counts) if isinstance(counts, Integral) else counts
    if not isinstance(counts, Mapping):
        raise TypeError(f"counts must be a dict from {kind} to number of rows. Got {counts!r}.")
    return _whole_sizes(counts, "counts")


def read_strategy(setting: Any, inputs: Inputs) -> tuple[dict[Any, int], np.ndarray]:
    """Return the rows to add by label, as imbalanced-learn gives them, and by class index."""
    classes = inputs.labels.classes
    labels = classes[inputs.class_indices[inputs.labelled]]
    found = check_sampling_strategy(setting, labels, "over-sampling")
    strategy = _whole_sizes(found, "sampling_strategy")
    return strategy, np.array([strategy.get(label, 0) for label in classes])


def cycle(rows: np.ndarray, n_picks: int, rng: np.random.Generator) -> np.ndarray:
    """Pick by cycling through a shuffle, so that each row is used about as often."""
    return np.resize(rng.permutation(rows), n_picks)


def pick_parents(
    inputs: Inputs, counts: np.ndarray, rng: np.random.Generator, is_allowed: Any = True
) -> np.ndarray:
    """Return so many rows of each class; none of a class that has no allowed row."""
    members = np.split(inputs.by_class, inputs.counts.cumsum())
    is_allowed = np.broadcast_to(is_allowed, len(inputs.by_class))
    pools = ((rows[is_allowed[rows]], n) for rows, n in zip(members, counts, strict=False) if n)
    return np.concatenate([inputs.by_class[:0], *(cycle(r, n, rng) for r, n in pools if len(r))])


def record_sources(sampler: Any, real: np.ndarray, sources: np.ndarray) -> None:
    """The real rows come first. An added row's source is -1 if it has no real row behind it."""
    sampler.sample_indices_ = np.concatenate([real, sources])
    sampler.synthetic_mask_ = np.arange(len(sampler.sample_indices_)) >= len(real)


def forget_sources(sampler: Any) -> None:
    for name in ("sample_indices_", "synthetic_mask_"):
        vars(sampler).pop(name, None)
