"""One column that never exceeds another."""

from collections.abc import Iterator

import numpy as np

from ._rule import DIRTY_SHARE, MAX_RULES, Donors, Evidence, RowBatch, Rule, surprise_needed

N_PROBES, N_ROUNDS = 64, 4
MAX_SEARCHED = 100  # columns, for orders that some rows break


class Order(Rule):
    lower: int
    upper: int
    is_strict: bool

    @property
    def involved(self) -> tuple[int, ...]:
        return self.lower, self.upper

    def broken(self, batch: RowBatch) -> np.ndarray:
        low, high = batch.amounts(self.lower), batch.amounts(self.upper)
        return low >= high if self.is_strict else low > high

    def repair(self, batch: RowBatch, rows: np.ndarray, donors: Donors) -> None:
        """Raise the upper column no further than is needed, to keep the row like itself."""
        low, scale = batch.amounts(self.lower)[rows], batch.scales[self.upper]
        batch.place(rows, self.upper, scale.least_from(low, self.is_strict))


def find_orders(real: Evidence, settled: set[frozenset[int]]) -> Iterator[Rule]:
    for kind in ("number", "date", "duration"):
        columns = [j for j in real.of_kind(kind) if real.n_values(j) > 2]
        if len(columns) > 1:
            # From low to high, so that one pass repairs a chain.
            columns.sort(key=lambda j: np.nanmean(real.amounts(j)[:-1]))
            for lower, upper in [*_ordered_pairs(real, columns), *_dirty_pairs(real, columns)]:
                if frozenset((lower, upper)) not in settled and (
                    rule := _weigh(real, lower, upper, len(columns))
                ):
                    yield rule


def _ordered_pairs(real: Evidence, columns: list[int]) -> list[tuple[int, int]]:
    """Guess from a few rows, check the links of each chain on all, and learn from any failure."""
    ends = np.array([real.amounts(j)[[0, -2]] for j in columns])
    may_hold = (ends[:, None, 1] > ends[:, 0]) & ~np.eye(len(columns), dtype=bool)  # they overlap
    is_whole = np.array([len(real.table.columns[j].values) == real.n_values(j) for j in columns])
    probes = list(range(min(N_PROBES, real.n_rows)))
    held: set[tuple[int, ...]] = set()
    for _ in range(N_ROUNDS):
        for row in np.stack([real.amounts(j)[real.cells[probes, j]] for j in columns], axis=1):
            may_hold &= ~(row[:, None] > row)
        strict = (may_hold & ~may_hold.T).astype(np.float32)
        links = np.argwhere(may_hold & (strict[:, is_whole] @ strict[is_whole] == 0))
        probes = []
        for a, b in set(map(tuple, links[:MAX_RULES].tolist())) - held:
            if (is_above := real.values(columns[a]) > real.values(columns[b])).any():
                may_hold[a, b] = False
                probes.append(int(is_above.argmax()))
            else:
                held.add((a, b))
        if not (probes := sorted(set(probes))[: 2 * N_PROBES]):
            break
    return [(columns[a], columns[b]) for a, b in sorted(held)]


def _dirty_pairs(real: Evidence, columns: list[int]) -> list[tuple[int, int]]:
    """Return the links of chains that all but a few rows keep."""
    if len(columns) > MAX_SEARCHED:
        return []
    sample = np.stack([real.values(j, 500) for j in columns], axis=1)
    holds = (sample[:, :, None] > sample[:, None]).mean(axis=0) <= 1.5 * DIRTY_SHARE
    strict = (holds & ~holds.T).astype(np.float32)
    links = np.argwhere(holds & (strict @ strict == 0))
    pairs = [(columns[a], columns[b]) for a, b in links]
    return [(a, b) for a, b in pairs if (real.values(a) > real.values(b)).any()]


def _weigh(real: Evidence, lower: int, upper: int, n_columns: int) -> Rule | None:
    low, high = real.values(lower), real.values(upper)
    is_broken = low > high
    low, high = (values[low <= high] for values in (low, high))
    # Had the columns nothing to do with each other, each high would be any of those left.
    n_below = np.searchsorted(np.sort(high), np.sort(low)[::-1])
    n_allowed = len(high) - n_below - np.arange(len(high))
    surprise = -np.log(n_allowed / np.arange(len(high), 0, -1)).sum()
    exempt = real.excuse(is_broken, n_below.sum() / max(len(high), 1))
    if exempt is None or surprise < surprise_needed(n_columns**2) + real.dirt_surprise(is_broken):
        return None
    is_strict = bool((low < high).all())
    text = f"{real.name(lower)} {'<' if is_strict else '<='} {real.name(upper)}"
    return Order(text, lower, upper, is_strict, exempt=exempt)
