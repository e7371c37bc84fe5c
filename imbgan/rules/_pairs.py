"""Pairs of values that never occur together."""

import itertools
from collections.abc import Iterator

import numpy as np

from ..encoding import Coarsening
from ._rule import MAX_RULES, Donors, Evidence, RowBatch, Rule, by_level, surprise_needed

MAX_STATES = 4000  # over all columns; the commonest are kept
MAX_PRODUCTS = 10**11
MIN_ROWS = 5  # of a state


class NeverTogether(Rule):
    first: int
    second: int
    first_states: np.ndarray
    second_states: np.ndarray
    pairs: np.ndarray  # as from pair_keys

    @property
    def involved(self) -> tuple[int, ...]:
        return self.first, self.second

    def coarsened(self, coarsening: Coarsening) -> Rule | None:
        a, b = coarsening.levels(self.first), coarsening.levels(self.second)
        states = by_level(self.first_states, a), by_level(self.second_states, b)
        return NeverTogether(self.text, self.first, self.second, *states, self.pairs)

    def broken(self, batch: RowBatch) -> np.ndarray:
        a = self.first_states[batch.cells[:, self.first]]
        return np.isin(pair_keys(a, self.second_states[batch.cells[:, self.second]]), self.pairs)

    def repair(self, batch: RowBatch, rows: np.ndarray, donors: Donors) -> None:
        own = self.first_states[donors.levels(self.first)]
        wanted = self.first_states[batch.cells[rows, self.first]]
        donated = donors.pick(batch.labels[rows], own, wanted)
        batch.put(rows, self.second, donated[:, self.second])


def pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first.astype(np.int64) + 1 << 32) + second + 1


def find_pairs(real: Evidence, settled: set[frozenset[int]]) -> Iterator[Rule]:
    """``settled`` has the pairs of columns that another rule already covers."""
    owners, states = _commonest_states(real)
    n_rows = real.sample_size(
        len(states), most=min(50_000, MAX_PRODUCTS // max(len(states), 1) ** 2)
    )
    marks = np.empty((len(states), n_rows), dtype=np.float32)
    for i, (j, state) in enumerate(zip(owners, states, strict=True)):
        marks[i] = real.states(j)[real.cells[:n_rows, j]] == state
    # Beyond the sample, only pairs that it makes surprising by itself are worth checking.
    sizes = marks.sum(axis=1)
    a, b = np.nonzero((marks @ marks.T == 0) & (owners[:, None] < owners))
    surprise = -sizes[b] * np.log1p(-sizes[a].clip(max=n_rows - 1) / n_rows)
    is_surprising = surprise > surprise_needed(len(states) ** 2 / 2)
    a, b = a[is_surprising], b[is_surprising]
    keys = pair_keys(owners[a], owners[b])
    order = np.argsort(keys, kind="stable")
    starts = np.unique(keys[order], return_index=True)[1]
    found = (order[start:end] for start, end in itertools.pairwise([*starts, len(order)]))
    unsettled = (i for i in found if frozenset((owners[a[i[0]]], owners[b[i[0]]])) not in settled)
    for own in itertools.islice(unsettled, MAX_RULES):
        pairs = np.stack([states[a[own]], states[b[own]]], axis=1)
        if rule := _verify(real, int(owners[a[own[0]]]), int(owners[b[own[0]]]), pairs):
            yield rule


def _commonest_states(real: Evidence) -> tuple[np.ndarray, np.ndarray]:
    found = [np.empty((3, 0), dtype=int)]
    for j in real.columns:
        counts = np.bincount(real.states(j)[real.cells[:, j]] + 1)
        states = np.flatnonzero((counts >= MIN_ROWS) & (counts < real.n_rows))
        found.append(np.stack([np.full(len(states), j), states - 1, counts[states]]))
    owners, states, counts = np.concatenate(found, axis=1)
    kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_STATES])
    return owners[kept], states[kept]


def _verify(real: Evidence, first: int, second: int, pairs: np.ndarray) -> Rule | None:
    states = [real.states(j).astype(np.int32) for j in (first, second)]
    seen = pair_keys(states[0][real.cells[:, first]], states[1][real.cells[:, second]])
    pairs = pairs[~np.isin(pair_keys(*pairs.T), seen)]
    if not len(pairs):
        return None
    text = (
        f"{real.name(first)} is never {real.show_state(first, pairs[0, 0])} when "
        f"{real.name(second)} is {real.show_state(second, pairs[0, 1])}"
    )
    more = f" (and {len(pairs) - 1} more such pairs)" * (len(pairs) > 1)
    return NeverTogether(text + more, first, second, states[0], states[1], pair_keys(*pairs.T))
