"""One column that fixes another, or that fixes whether it is missing or at its spike."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln, logsumexp

from ..encoding import Coarsening
from ._lookups import MIN_VALUES, TIME_CYCLES, find_bands, find_cycle, on_the_clock, places_in_cycle
from ._pairs import pair_keys
from ._rule import (
    DIRTY_TELLING_SHARE,
    MAX_RULES,
    Donors,
    Evidence,
    RowBatch,
    Rule,
    by_level,
    surprise_needed,
)

N_PROBES = (32, 1024)  # pairs of neighbouring rows that a candidate must pass, in two rounds
MANY_COLUMNS = 200
UNSEEN = -2


class Dependency(Rule):
    first: int
    second: int
    states: np.ndarray  # of the second column, for each of its cell indices
    needed: np.ndarray  # the state that goes with each cell index of the first

    @property
    def fixes_value(self) -> bool:
        return len(np.unique(self.states)) == len(self.states)

    @property
    def involved(self) -> tuple[int, ...]:
        return self.first, self.second

    def keys(self, batch: RowBatch) -> np.ndarray:
        """Return each row's place in ``needed``."""
        return batch.cells[:, self.first]

    def broken(self, batch: RowBatch) -> np.ndarray:
        needed = self.needed[self.keys(batch)]
        return (needed != UNSEEN) & (self.states[batch.cells[:, self.second]] != needed)

    def repair(self, batch: RowBatch, rows: np.ndarray, donors: Donors) -> None:
        needed, own = self.needed[self.keys(batch)[rows]], self.states[donors.levels(self.second)]
        donated = donors.pick(batch.labels[rows], own, needed)[:, self.second].astype(np.int32)
        # A state is named by one of its cell indices, which serves if no donor has it.
        batch.put(rows, self.second, np.where(self.states[donated] == needed, donated, needed))

    def coarsened(self, coarsening: Coarsening) -> Rule | None:
        table, a, b = coarsening.table, *map(coarsening.levels, self.involved)
        if self.fixes_value and table.is_common[self.second].mean() < 0.5:
            return None
        needed = np.where(self.needed == UNSEEN, UNSEEN, b[self.needed])
        shared = self.text, self.first, self.second, b[by_level(self.states, b)]
        per_level = Dependency(*shared, by_level(needed, a), exempt=self.exempt)
        if self.first not in coarsening.starts:
            return per_level
        seen, is_time = np.flatnonzero(needed[:-1] != UNSEEN), table.is_time(self.first)
        zone = table.zone(self.first)
        evidence = on_the_clock(table.amounts(self.first)[seen], zone), needed[seen], is_time
        bands = find_bands(*evidence)
        # Of the two, the shorter account is the likelier to hold between the real values.
        if cycle := find_cycle(*evidence, UNSEEN, len(bands[1]) if bands else np.inf):
            states = np.append(cycle[1], needed[-1])
            return Cycle(*shared, states, cycle[0], zone, exempt=self.exempt)
        if bands:
            states = np.append(bands[1], needed[-1])
            return Bands(*shared, states, bands[0], zone, exempt=self.exempt)
        return per_level if (per_level.needed[a[seen]] == needed[seen]).all() else None


class Bands(Dependency):
    edges: np.ndarray
    zone: str

    def keys(self, batch: RowBatch) -> np.ndarray:
        amounts = on_the_clock(batch.amounts(self.first), self.zone)
        return np.where(np.isnan(amounts), -1, np.searchsorted(self.edges, amounts, "right"))


class Cycle(Dependency):
    unit: int
    zone: str

    def keys(self, batch: RowBatch) -> np.ndarray:
        amounts = on_the_clock(batch.amounts(self.first), self.zone)
        places = places_in_cycle(np.nan_to_num(amounts), self.unit, len(self.needed) - 1)
        return np.where(np.isnan(amounts), -1, places)


def find_dependencies(real: Evidence) -> Iterator[Dependency]:
    """Columns of more values come first, so that repairs run from cause to effect."""
    columns = sorted(real.columns, key=lambda j: -len(real.table.columns[j].values))
    targets = [(j, np.append(np.arange(real.n_values(j)), -1)) for j in columns]
    targets += [
        (j, real.states(j))
        for j in columns
        if 1 < len(set(real.states(j)[real.cells[:, j]])) < real.n_values(j)
    ]
    if not targets:
        return
    n_rows = real.sample_size(len(targets), most=20_000)
    sample = np.stack([states[real.cells[:n_rows, j]] for j, states in targets], 1).astype(np.int32)
    surprise = surprise_needed(len(columns) * len(targets))
    dirt = 2 * DIRTY_TELLING_SHARE * (sample[1:2048] != sample[:2048][:-1]).mean(axis=0)
    # Among very many columns, rules of pairs cover those with two values at far less cost.
    firsts = [j for j in columns if real.n_values(j) > 2 or len(columns) < MANY_COLUMNS]
    candidates = (
        (first, groups, *targets[target])
        for first in firsts
        for groups in _groupings(real, first)
        for target in _candidates(groups[real.cells[:n_rows, first]], sample, dirt)
        if targets[target][0] != first
    )
    covered: set[tuple[int, int]] = set()
    for first, groups, second, states in itertools.islice(candidates, 4 * MAX_RULES):
        if (first, second) not in covered and (
            rule := _verify(real, first, groups, second, states, surprise)
        ):
            covered |= {(first, second), (second, first)}
            yield rule


def _groupings(real: Evidence, j: int) -> Iterator[np.ndarray]:
    """Give each cell index a group. Times seldom repeat, but their places in a week or year do."""
    yield np.append(np.arange(real.n_values(j)), -1)
    if real.table.is_time(j):
        seconds = on_the_clock(real.table.amounts(j)[:-1], real.table.zone(j))
        for unit, period in TIME_CYCLES:
            if MIN_VALUES * period <= len(seconds):
                yield np.append(places_in_cycle(seconds, unit, period), -1)


def _candidates(first: np.ndarray, sample: np.ndarray, dirt: np.ndarray) -> np.ndarray:
    """Keep the targets that agree between rows of one value, or that only rise or only fall.

    ``dirt`` has the share of pairs in which each target may differ all the same.
    """
    order = np.argsort(first, kind="stable")
    order = order[first[order] >= 0]
    repeats = np.flatnonzero(first[order[1:]] == first[order[:-1]])
    left = np.arange(sample.shape[1])
    for n_probes in N_PROBES:
        if not len(left):
            break
        if len(repeats) * 2 >= len(order) > 0:
            places = repeats[:: max(1, len(repeats) // n_probes)]
            a, b = (sample[np.ix_(order[places + k], left)] for k in (0, 1))
            left = left[(a != b).sum(axis=0) <= dirt[left] * max(len(a), 64)]
        else:
            steps = np.diff(sample[np.ix_(order[:: max(1, len(order) // n_probes)], left)], axis=0)
            n_changes = np.count_nonzero(steps, axis=0)
            is_monotone = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
            left = left[is_monotone | (n_changes <= len(steps) // 8)]
    return left


def _verify(
    real: Evidence, first: int, groups: np.ndarray, second: int, states: np.ndarray, surprise: float
) -> Dependency | None:
    a, b = groups[real.cells[:, first]], states[real.cells[:, second]]
    needed = np.full(real.n_values(first) + 1, UNSEEN, dtype=np.int32)
    needed[a] = b
    is_used = np.ones(len(a), dtype=bool)
    if (b[a < 0] != needed[-1]).any():  # where the first is missing, the second may be anything
        needed[-1], is_used = UNSEEN, a >= 0
    if (is_used & (needed[a] != b)).any():
        pairs, counts = np.unique(pair_keys(a[is_used], b[is_used]), return_counts=True)
        pairs = pairs[np.argsort(counts, kind="stable")]  # so that the commonest is written last
        needed[(pairs >> 32) - 1] = (pairs & 0xFFFFFFFF) - 1
    is_broken = is_used & (needed[a] != b)
    a, b = a[is_used & ~is_broken], b[is_used & ~is_broken]
    # A value's first row cannot break the rule, and nor does the commonest state say much.
    n_telling = len(b) - max(np.bincount(b + 1, minlength=1).max(), (needed != UNSEEN).sum())
    surprise += real.dirt_surprise(is_broken)
    if (exempt := real.excuse(is_broken, max(n_telling, 0))) is None:
        return None
    if max(_repeat_surprise(a, b), _band_surprise(needed[:-1])) < surprise:
        return None
    needed, own = needed[groups], real.states(first)
    kept = real.cells[is_used & ~is_broken, first]
    if real.n_values(first) > len(set(own)) and (needed[kept] == needed[own[kept]]).all():
        return None  # only the first column's being missing or at its spike matters, as in a pair
    if len(np.unique(states)) == len(states):
        text = f"{real.name(first)} fixes {real.name(second)}"
    else:
        special = " or ".join(
            real.table.show(second, s) for s in np.unique(b) if (states == s).sum() == 1
        )
        text = f"{real.name(first)} fixes whether {real.name(second)} is {special}"
    return Dependency(text, first, second, states.astype(np.int32), needed, exempt=exempt)


def _repeat_surprise(a: np.ndarray, b: np.ndarray) -> float:
    """Minus the log chance that the rows of each value of a all agree in b."""
    sizes, n_groups = np.unique(np.bincount(a + 1), return_counts=True)
    if 2 * n_groups[sizes > 0].sum() > len(a):  # a few near repeats of whole rows would do that
        return 0.0
    counts, n_states = np.unique(np.bincount(b + 1), return_counts=True)
    log_shares = np.log(counts[counts > 0] / len(b))
    chances = logsumexp(sizes[sizes > 1, None] * log_shares, axis=1, b=n_states[counts > 0])
    return float(-chances @ n_groups[sizes > 1])


def _band_surprise(needed: np.ndarray) -> float:
    """The same, for each state filling one band of an amount, as age groups do of ages."""
    needed = needed[needed != UNSEEN]
    steps, counts = np.diff(needed), np.unique(needed, return_counts=True)[1]
    if np.count_nonzero(steps) >= len(counts):
        return 0.0
    is_monotone = (steps >= 0).all() or (steps <= 0).all()
    log_orders = np.log(2) if is_monotone else gammaln(len(counts) + 1)
    return float(gammaln(len(needed) + 1) - gammaln(counts + 1).sum() - log_orders)
