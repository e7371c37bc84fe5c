"""What every kind of rule offers, and the evidence from which rules are found."""

import functools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._savable import Savable
from ..data import Scale, Table
from ..encoding import Coarsening

MAX_STATES = 20  # a number with more values than this is only missing, at its spike, or neither
SPIKE_SHARE = 0.1
MAX_VALUES = 2**24  # in the sample on which candidates are sought
MAX_RULES = 4000  # of each kind
# Dirty rows may be this share of all rows, and this share of those that put a rule to the test.
DIRTY_SHARE, DIRTY_TELLING_SHARE = 0.03, 0.08
EXEMPT_SHARE = 0.1  # in a class with more, breaking the rule may be what marks the class


class RowBatch:
    """Rows of cell indices or positions, with their classes, that rules check and repair."""

    def __init__(
        self, positions: np.ndarray, labels: np.ndarray, scales: Mapping[int, Scale]
    ) -> None:
        self.cells, self.labels, self.scales = positions.astype(np.int32, order="F"), labels, scales
        self.fractions = np.asfortranarray(positions - self.cells, dtype=float)
        self.worked_out: dict[int, np.ndarray] = {}  # values that need not have been seen
        self._amounts: dict[int, np.ndarray] = {}  # a column may be a term of hundreds of ties

    def positions(self, places: Any = slice(None)) -> np.ndarray:
        return self.cells[places] + self.fractions[places] * (self.cells[places] >= 0)

    def place(self, rows: np.ndarray, j: int, positions: np.ndarray) -> None:
        self.cells[rows, j], self.fractions[rows, j] = positions, positions % 1
        if j in self._amounts:
            self._amounts[j][rows] = self.scales[j].amounts(positions)

    def put(self, rows: np.ndarray, j: int, levels: Any) -> None:
        """Change cells' levels. Each keeps its fraction."""
        self.cells[rows, j] = levels
        self._amounts.pop(j, None)

    def own_amounts(self, j: int) -> np.ndarray:
        if j not in self._amounts:
            self._amounts[j] = self.scales[j].amounts(self.positions((slice(None), j)))
        return self._amounts[j]

    def amounts(self, j: int) -> np.ndarray:
        return self.worked_out[j] if j in self.worked_out else self.own_amounts(j)


@dataclass(frozen=True)
class Donors:
    """Rows that keep the rules, from which a repair takes cells."""

    cells: np.ndarray
    labels: np.ndarray
    rng: np.random.Generator

    def levels(self, j: int) -> np.ndarray:
        return self.cells[:, j].astype(np.int32)

    def pick(self, labels: np.ndarray, own: Any = 0, wanted: Any = 0) -> np.ndarray:
        """Return a row for each label: of that class if one fits, and with ``own == wanted``."""
        own, wanted = np.broadcast_to(own, len(self.cells)), np.broadcast_to(wanted, len(labels))
        n_classes = int(max(self.labels.max(), labels.max(initial=0))) + 1
        keys = own.astype(np.int64) * n_classes + self.labels
        order = np.argsort(keys, kind="stable")
        first = wanted.astype(np.int64) * n_classes
        start, end = np.searchsorted(keys[order], [first + labels, first + labels + 1])
        any_start, any_end = np.searchsorted(keys[order], [first, first + n_classes])
        start, end = np.where(start < end, [start, end], [any_start, any_end])
        chosen = self.rng.integers(start, np.maximum(end, start + 1))
        return self.cells[order[chosen.clip(max=len(order) - 1)]]


class Rule(Savable):
    """Something that the real rows keep, all but a few dirty ones."""

    text: str
    exempt: tuple[int, ...] = field(default=(), kw_only=True)  # classes that often break it

    @property
    def involved(self) -> tuple[int, ...]:
        raise NotImplementedError

    def applies(self, batch: RowBatch) -> np.ndarray | bool:
        return ~np.isin(batch.labels, self.exempt) if self.exempt else True

    def breaches(self, batch: RowBatch) -> np.ndarray:
        return self.broken(batch) & self.applies(batch)

    def coarsened(self, coarsening: Coarsening) -> "Rule | None":
        """Restate the rule for columns that are kept as curves; None if it needs their values."""
        return self

    def broken(self, batch: RowBatch) -> np.ndarray:
        raise NotImplementedError

    def repair(self, batch: RowBatch, rows: np.ndarray, donors: Donors) -> None:
        """Change the cells of these rows, which break the rule."""
        raise NotImplementedError


class Evidence:
    """The real rows. A copied row counts once, or any column would seem to fix every other."""

    def __init__(self, table: Table, rows: np.ndarray, labels: np.ndarray) -> None:
        self.table = table
        self.columns = [
            j
            for j, kind in enumerate(table.kinds)
            if kind != "identifier" and len(table.columns[j].values) > 1
        ]
        rng, hashes = np.random.default_rng(0), labels.astype(np.uint64)
        for j in self.columns:
            hashes += table.matrix[rows, j].astype(np.uint64) * rng.integers(2**63, dtype=np.uint64)
        distinct = np.unique(hashes, return_index=True)[1]
        # Where no amount tells rows apart, repeats are natural, and each is evidence.
        sizes = np.array([self.n_values(j) for j in self.of_kind("number", "date", "duration")])
        shares = sizes[sizes > MAX_STATES] / len(distinct)
        are_copies = (shares > 0.8).any() or (shares > 0.4).sum() > 1
        distinct = rng.permutation(distinct if are_copies else len(rows))
        # In a random order, so that the first rows are a fair sample.
        self.cells = np.asfortranarray(table.matrix[rows[distinct]])
        self.labels, self.n_rows = labels[distinct], len(distinct)
        self.amounts = functools.cache(table.amounts)
        self.states = functools.cache(self._states)

    def sample_size(self, n_columns: int, most: int) -> int:
        return min(self.n_rows, most, max(256, MAX_VALUES // max(n_columns, 1)))

    def values(self, j: int, n_rows: int | None = None) -> np.ndarray:
        return self.amounts(j)[self.cells[:n_rows, j]]

    def n_values(self, j: int) -> int:
        return len(self.table.columns[j].keys)

    def of_kind(self, *kinds: str) -> list[int]:
        kinds_of, forms = self.table.kinds, self.table.forms
        return [j for j in self.columns if kinds_of[j] in kinds and not forms[j].origin]

    def is_single(self, j: int) -> bool:
        return self.table.columns[j].keys.dtype == np.float32

    def excuse(self, is_broken: np.ndarray, n_telling: float) -> tuple[int, ...] | None:
        """Return the classes that are exempt from a rule, or None if too many rows break it."""
        if is_broken.sum() > min(DIRTY_SHARE * self.n_rows, DIRTY_TELLING_SHARE * n_telling):
            return None
        n_broken, sizes = np.bincount(self.labels, is_broken), np.bincount(self.labels)
        return tuple(np.flatnonzero(n_broken > np.maximum(1, EXEMPT_SHARE * sizes)).tolist())

    def dirt_surprise(self, is_broken: np.ndarray) -> float:
        """How much more surprising a rule must be, since it was free to leave these rows out."""
        return float(is_broken.sum() * np.log(self.n_rows))

    def name(self, j: int) -> str:
        name = self.table.names[j]
        return repr(name) if isinstance(name, str) else f"column {name}"

    def _states(self, j: int) -> np.ndarray:
        """Map each cell index, and last the missing one, to the first index of its state."""
        states = np.append(np.arange(self.n_values(j)), -1)
        if self.table.kinds[j] == "category" or self.n_values(j) <= MAX_STATES:
            return states
        counts = np.bincount(self.cells[:, j] + 1, minlength=len(states))[1:]
        is_spike = counts > max(SPIKE_SHARE * self.n_rows, 3 * np.sort(counts)[-2])
        return np.where(np.append(is_spike, True), states, np.argmin(is_spike))

    def show_state(self, j: int, state: int) -> str:
        states = self.states(j)
        if (states == state).sum() == 1:
            return self.table.show(j, state)
        spikes = np.unique(states[(states != state) & (states >= 0)])
        return f"other than {self.table.show(j, spikes[0])}" if len(spikes) else "present"


def by_level(per_value: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Keep the entry of each level's first value, and last that of the missing one."""
    return per_value[np.flatnonzero(np.diff(levels, prepend=-2))]


def surprise_needed(n_tests: float) -> float:
    """A rule's chance must be under e to the minus this, so that about 1 table in 100 gets one."""
    return math.log(max(n_tests, 1)) + math.log(100)


def list_names(names: Sequence[str], most: int = 4) -> str:
    shown = names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return f"{', '.join(shown[:-1])} and {shown[-1]}"
