"""Turn a multi-label y into classes for a single-label sampler, and choose the rows to add."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _constraints as allowed
from ..data import AttributeCodec, cycle, find_column
from ._health import TINY_CLASS

# A combination of attributes is its own class if it has this many rows, and is among the largest.
MIN_COMBINATION_ROWS = 10
MAX_COMBINATIONS = 50
MAX_ROWS = 10**7


@dataclass(frozen=True)
class AttributeGroups:
    codec: AttributeCodec
    has: np.ndarray
    targets: dict[int, int]  # the rows that each rare attribute should end with
    groups: np.ndarray
    is_learned: np.ndarray  # False at the rows of groups too small to learn from

    @classmethod
    def find(cls, y: Any, n_rows: int, strategy: Any) -> "AttributeGroups":
        codec, has = AttributeCodec.read(y, n_rows)
        targets = _find_targets(has.sum(axis=0), codec.names, strategy)
        _, combination, sizes = np.unique(has, axis=0, return_inverse=True, return_counts=True)
        largest = np.argsort(-sizes, kind="stable")[:MAX_COMBINATIONS]
        is_common = np.isin(combination, largest[sizes[largest] >= MIN_COMBINATION_ROWS])
        keys = np.column_stack([np.where(is_common, combination, -1), has[:, list(targets)]])
        groups = np.unique(keys, axis=0, return_inverse=True)[1]
        is_learned = np.bincount(groups)[groups] > TINY_CLASS
        is_learned &= len(np.unique(groups[is_learned])) > 1
        return cls(codec, has, targets, groups, is_learned)

    def is_pooled(self) -> np.ndarray:
        """Mark the rows whose group holds more than one combination."""
        first = np.unique(self.groups, return_index=True)[1]
        differs = (self.has != self.has[first[self.groups]]).any(axis=1)
        return np.isin(self.groups, self.groups[differs])

    def choose_sources(self, rng: np.random.Generator) -> np.ndarray:
        """Pick a real row for each row to add, rarest attribute first; it counts for all it has."""
        counts, sources = self.has.sum(axis=0), np.arange(0)
        for column in sorted(self.targets, key=counts.tolist().__getitem__):
            n_lacking = max(0, self.targets[column] - counts[column])
            chosen = cycle(np.flatnonzero(self.has[:, column]), n_lacking, rng)
            counts, sources = counts + self.has[chosen].sum(axis=0), np.r_[sources, chosen]
        return sources


def _find_targets(
    counts: np.ndarray, names: list[Any], strategy: str | Mapping[Any, int]
) -> dict[int, int]:
    if isinstance(strategy, str):
        rare = np.flatnonzero((counts > 0) & (counts < counts.max() / 2))
        return dict.fromkeys(rare.tolist(), int(counts.max()))
    targets = {}
    for name, target in strategy.items():
        column = find_column(names, name, "sampling_strategy", "y")
        if not counts[column]:
            raise ValueError(f"No row has the attribute {name!r}, so none can be added.")
        if not allowed.COUNT.accepts(target) or not counts[column] <= target <= MAX_ROWS:
            raise ValueError(
                f"sampling_strategy must give {name!r} a whole number of rows from its present "
                f"{counts[column]} to {MAX_ROWS:,}. Got {target!r}."
            )
        targets[column] = target
    return targets
