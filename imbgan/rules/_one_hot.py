"""Groups of two-valued columns of which one at most is on."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..encoding import Coarsening
from ._rule import (
    DIRTY_TELLING_SHARE,
    Donors,
    Evidence,
    RowBatch,
    Rule,
    list_names,
    surprise_needed,
)


class OneHotGroup(Rule):
    columns: tuple[int, ...]
    on: tuple[int, ...]  # each column's cell index for "on"
    least: int  # 0 where a first category was dropped

    @property
    def involved(self) -> tuple[int, ...]:
        return self.columns

    def coarsened(self, coarsening: Coarsening) -> Rule | None:
        return self if all(coarsening.levels(j)[1] == 1 for j in self.columns) else None

    def broken(self, batch: RowBatch) -> np.ndarray:
        n_on = (batch.cells[:, self.columns] == self.on).sum(axis=1)
        return (n_on > 1) | (n_on < self.least)

    def repair(self, batch: RowBatch, rows: np.ndarray, donors: Donors) -> None:
        on, places = np.array(self.on), (rows[:, None], self.columns)
        is_on = batch.cells[places] == on
        kept = (is_on + donors.rng.random(is_on.shape)).argmax(axis=1)
        one_left = np.where(kept[:, None] == np.arange(len(on)), on, 1 - on)
        donated = donors.pick(batch.labels[rows])[:, self.columns]
        mended = np.where(is_on.any(axis=1, keepdims=True), one_left, donated)
        for j, cells in zip(self.columns, mended.T, strict=True):
            batch.put(rows, j, cells)


def find_one_hot_groups(real: Evidence) -> Iterator[OneHotGroup]:
    flags = [j for j in real.columns if real.n_values(j) == len(real.table.columns[j].values) == 2]
    on = np.array([_on_index(real, j) for j in flags], dtype=int)
    n_rows = real.sample_size(len(flags), most=20_000)
    sample = (real.cells[:n_rows, flags] == on).astype(np.float32)
    counts = sample.sum(axis=0)
    by_chance = np.outer(counts, counts) / n_rows
    together, dirt = sample.T @ sample, 4 * DIRTY_TELLING_SHARE * by_chance * (by_chance > 4)
    left = list(range(len(flags)))
    # Encoders put a group's columns side by side; the second pass finds those that were shuffled.
    # That one allows no dirt, or it would leave a rare member out and take its rows for dirt.
    for are_adjacent in (True, False):
        overlaps = together > dirt * are_adjacent
        for group in list(_exclusive_sets(left, overlaps, counts, n_rows, are_adjacent)):
            columns, shares = tuple(flags[i] for i in group), counts[group] / n_rows
            n_on = (real.cells[:, columns] == on[group]).sum(axis=1)
            n_expected = real.n_rows * (shares.sum() ** 2 - (shares**2).sum()) / 2
            is_whole = real.excuse(n_on != 1, n_expected * are_adjacent) is not None
            is_broken = (n_on > 1) | (n_on < is_whole)
            exempt = real.excuse(is_broken, n_expected)
            needed = surprise_needed(len(flags)) + real.dirt_surprise(n_on > 1)
            if exempt is not None and (is_whole or are_adjacent) and n_expected > needed:
                names = list_names([real.name(j) for j in columns])
                text = f"{'exactly' if is_whole else 'at most'} one of {names} is on"
                marks = tuple(on[group].tolist())
                yield OneHotGroup(text, columns, marks, int(is_whole), exempt=exempt)
                left = [i for i in left if i not in group] if is_whole else left


def _on_index(real: Evidence, j: int) -> int:
    keys = real.table.columns[j].keys
    return int(
        keys.argmax() if keys.dtype.kind in "biuf" else np.bincount(real.cells[:, j]).argmin()
    )


def _exclusive_sets(
    flags: Sequence[int], overlaps: np.ndarray, counts: np.ndarray, n_rows: int, are_adjacent: bool
) -> Iterator[list[int]]:
    left = list(flags) if are_adjacent else sorted(flags, key=lambda i: -counts[i])
    while left:
        group, is_excluded = [left[0]], overlaps[left[0]].copy()
        for i in left[1:]:
            if (counts[group].sum() == n_rows and counts[i]) or (is_excluded[i] and are_adjacent):
                break
            if not is_excluded[i]:
                group.append(i)
                is_excluded |= overlaps[i]
        if len(group) > 1:
            yield group
        left = [i for i in left if i not in group]
