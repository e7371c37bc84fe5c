"""One column that never exceeds another."""

from collections.abc import Iterator

import numpy as np

from ._rule import MAX_RULES, Donors, Draft, Evidence, Rule, surprise_needed

N_PROBES, N_ROUNDS = 64, 4


class Order(Rule):
    lower: int
    upper: int
    lower_values: np.ndarray
    upper_values: np.ndarray
    is_strict: bool

    def broken(self, draft: Draft) -> np.ndarray:
        low = draft.amounts(self.lower, self.lower_values)
        high = draft.amounts(self.upper, self.upper_values)
        return low >= high if self.is_strict else low > high

    def repair(self, draft: Draft, rows: np.ndarray, donors: Donors) -> None:
        """Raise the upper column no further than is needed, to keep the row like itself."""
        low, seen = draft.amounts(self.lower, self.lower_values)[rows], self.upper_values[:-1]
        least = np.searchsorted(seen, low, "right" if self.is_strict else "left")
        draft.cells[rows, self.upper] = least.clip(max=len(seen) - 1)


def find_orders(real: Evidence, settled: set[frozenset[int]]) -> Iterator[Rule]:
    for kind in ("number", "date", "duration"):
        columns = [j for j in real.of_kind(kind) if real.n_values(j) > 2]
        if len(columns) > 1:
            # From low to high, so that one pass repairs a chain.
            columns.sort(key=lambda j: np.nanmean(real.amounts(j)[:-1]))
            for lower, upper in _ordered_pairs(real, columns):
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


def _weigh(real: Evidence, lower: int, upper: int, n_columns: int) -> Rule | None:
    low, high = real.values(lower), real.values(upper)
    low, high = (values[~np.isnan(low + high)] for values in (low, high))
    # Had the columns nothing to do with each other, each high would be any of those left.
    n_allowed = (
        len(high) - np.searchsorted(np.sort(high), np.sort(low)[::-1]) - np.arange(len(high))
    )
    surprise = -np.log(n_allowed / np.arange(len(high), 0, -1)).sum()
    if surprise < surprise_needed(n_columns**2):
        return None
    is_strict = bool((low < high).all())
    text = f"{real.name(lower)} {'<' if is_strict else '<='} {real.name(upper)}"
    return Order(text, lower, upper, real.amounts(lower), real.amounts(upper), is_strict)
