"""One column that fixes another, or that fixes whether it is missing or at its spike."""

import itertools
from collections.abc import Iterator

import numpy as np
from scipy.special import gammaln, logsumexp

from ._rule import MAX_RULES, Donors, Draft, Evidence, Rule, surprise_needed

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

    def broken(self, draft: Draft) -> np.ndarray:
        needed = self.needed[draft.cells[:, self.first]]
        return (needed != UNSEEN) & (self.states[draft.cells[:, self.second]] != needed)

    def repair(self, draft: Draft, rows: np.ndarray, donors: Donors) -> None:
        needed = self.needed[draft.cells[rows, self.first]]
        own = self.states[donors.cells[:, self.second]]
        donated = donors.pick(draft.labels[rows], own, needed)[:, self.second]
        # A state is named by one of its cell indices, which serves if no donor has it.
        draft.cells[rows, self.second] = np.where(self.states[donated] == needed, donated, needed)


def find_dependencies(real: Evidence) -> Iterator[Dependency]:
    """Columns of more values come first, so that repairs run from cause to effect."""
    columns = sorted(real.columns, key=lambda j: -len(real.table.columns[j].values))
    targets = [(j, np.append(np.arange(real.n_values(j)), -1)) for j in columns]
    targets += [
        (j, real.states(j))
        for j in columns
        if 1 < len(set(real.states(j)[real.cells[:, j]])) < real.n_values(j)
    ]
    n_rows = real.sample_size(len(targets), most=20_000)
    sample = np.stack(
        [states[real.cells[:n_rows, j]] for j, states in targets] or [[]], axis=1
    ).astype(np.int32)
    surprise = surprise_needed(len(columns) * len(targets))
    # Among very many columns, rules of pairs cover those with two values at far less cost.
    firsts = [j for j in columns if real.n_values(j) > 2 or len(columns) < MANY_COLUMNS]
    candidates = (
        (first, *targets[target])
        for first in firsts
        for target in _candidates(real.cells[:n_rows, first], sample)
        if targets[target][0] != first
    )
    covered: set[tuple[int, int]] = set()
    for first, second, states in itertools.islice(candidates, 4 * MAX_RULES):
        if (first, second) not in covered and (
            rule := _verify(real, first, second, states, surprise)
        ):
            covered |= {(first, second), (second, first)}
            yield rule


def _candidates(first: np.ndarray, sample: np.ndarray) -> np.ndarray:
    """Keep the targets that agree between rows of one value, or that only rise or only fall."""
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
            left = left[(a == b).all(axis=0)]
        else:
            steps = np.diff(sample[np.ix_(order[:: max(1, len(order) // n_probes)], left)], axis=0)
            n_changes = np.count_nonzero(steps, axis=0)
            is_monotone = (steps >= 0).all(axis=0) | (steps <= 0).all(axis=0)
            left = left[is_monotone | (n_changes <= len(steps) // 8)]
    return left


def _verify(
    real: Evidence, first: int, second: int, states: np.ndarray, surprise: float
) -> Dependency | None:
    a, b = real.cells[:, first], states[real.cells[:, second]]
    needed = np.full(real.n_values(first) + 1, UNSEEN, dtype=np.int32)
    needed[a] = b
    if (b[a < 0] != needed[-1]).any():  # where the first is missing, the second may be anything
        needed[-1], a, b = UNSEEN, a[a >= 0], b[a >= 0]
    if (needed[a] != b).any() or max(
        _repeat_surprise(a, b), _band_surprise(needed[:-1])
    ) < surprise:
        return None
    own = real.states(first)
    if real.n_values(first) > len(set(own)) and (needed[a] == needed[own[a]]).all():
        return None  # only the first column's being missing or at its spike matters, as in a pair
    if len(np.unique(states)) == len(states):
        text = f"{real.name(first)} fixes {real.name(second)}"
    else:
        special = " or ".join(
            real.table.show(second, s) for s in np.unique(b) if (states == s).sum() == 1
        )
        text = f"{real.name(first)} fixes whether {real.name(second)} is {special}"
    return Dependency(text, first, second, states.astype(np.int32), needed)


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
