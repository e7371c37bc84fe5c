"""Find the columns that others explain exactly, by least squares; for products, on logarithms."""

import contextlib
import functools
import graphlib
import itertools
from collections.abc import Callable, Iterator

import numpy as np

from ._linear import verify_sum
from ._products import MAX_POWER, verify_product
from ._rule import Evidence
from ._ties import Tie

MAX_UNEXPLAINED = (1e-11, 1e-4)  # of a column's variance: in exact ties, and in rounded ones
MAX_UNEXPLAINED_LOG = 1e-2  # rounding weighs far more on the logarithm of a small amount
SPARE_ROWS = 10  # beyond those that any coefficients would fit
MAX_GAP_PATTERNS = 8
MAX_SEARCHED = 300  # columns, for products and for ties that some rows break
MAX_PRODUCTS, MAX_LENGTH = 50, 6  # the length counts each column as often as its power
N_TRIMS, TRIMMED_SHARE = 5, 0.02

Powers = dict[int, int]  # of columns whose product is constant
Verify = Callable[[int, list[int], np.ndarray, np.ndarray], bool]  # column, terms, weights, rows


class TieSearch:
    def __init__(self, real: Evidence, skipped: set[int]) -> None:
        self.real = real
        self.ties: dict[int, Tie] = {}
        columns = [j for j in real.of_kind("number", "date", "duration") if j not in skipped]
        columns = [j for j in columns if real.n_values(j) > 1]
        columns = [j for j in columns if np.abs(real.amounts(j)[:-1]).max() < 2**53]
        n_rows = real.sample_size(len(columns), most=5000)
        self.sample = {j: real.values(j, n_rows) for j in columns}

    def run(self) -> list[Tie]:
        """Return the ties in an order in which they can be worked out."""
        self._find_products()
        self._find_sums()
        self._choose_levers()
        return [self.ties[j] for j in self._order(self.ties)]

    def _choose_levers(self) -> None:
        """The narrowest results choose first, and no two share a term."""
        taken = set(self.ties)
        spreads = {j: tie.spread(1, self.sample[j]) for j, tie in self.ties.items()}
        for j in sorted(self.ties, key=spreads.__getitem__):
            tie = self.ties[j]
            own = [
                tie.spread(weight, self.sample[term]) * (term not in taken)
                for term, weight in zip(tie.terms, tie.weights, strict=False)
            ]
            if len(own) > 1 and max(own) > 1.2 * spreads[j]:
                tie.lever = int(np.argmax(own))
                taken.add(tie.terms[tie.lever])

    def _find_products(self) -> None:
        real = self.real
        logs = {
            j: np.log(np.abs(np.where(values == 0, np.nan, values)))
            for j, values in self.sample.items()
            if real.table.kinds[j] != "date" and np.count_nonzero(values) > 2 * SPARE_ROWS
        }
        # A product has more values than its factors, and tends to stand after them.
        ranks = {j: (round(np.log2(real.n_values(j))), j) for j in logs}
        for block in _blocks(logs) if len(logs) <= MAX_SEARCHED else ():
            for trims in (False, True):
                left = sorted(set(block) - set(self.ties), key=ranks.__getitem__)
                found: list[Powers] = []
                collect = functools.partial(_collect_powers, real, found)
                rows = _search(left, logs, MAX_UNEXPLAINED_LOG, trims, collect)
                solved = [verify_product(real, own, rows) for own in _shortened(found)]
                for ties in sorted(filter(None, solved), key=_plainest_first):
                    # A multiple of a known product, such as a tax on it, is left to the sums.
                    if _powers_of(ties[0][1]) not in map(_powers_of, self.ties.values()):
                        any(self._add(tie) for _, tie in ties)

    def _find_sums(self) -> None:
        """A sum is solved for its last column, so those that are best worked out go last."""
        products, factors = set(self.ties), {j for tie in self.ties.values() for j in tie.terms}
        ranks = {
            j: (j not in products, j not in factors, self.real.n_values(j), j) for j in self.sample
        }
        # Exact ties go first, so that a column which is only near another cannot stand in for it.
        passes = itertools.product((False, True), MAX_UNEXPLAINED, list(_blocks(self.sample)))
        for trims, limit, block in passes:
            if not trims or (len(self.sample) <= MAX_SEARCHED and limit == max(MAX_UNEXPLAINED)):
                left = sorted(set(block) - (set(self.ties) - products), key=ranks.__getitem__)
                _search(left, self.sample, limit, trims, self._try_sum)

    def _try_sum(self, column: int, terms: list[int], _: np.ndarray, rows: np.ndarray) -> bool:
        real = self.real
        if not (tie := verify_sum(real, column, terms, rows)):
            return False
        # A rounded share, such as a tax, has fewer values than the amount behind it.
        is_coarser = len(terms) == 1 and real.n_values(terms[0]) != real.n_values(column)
        if is_coarser and self._add(verify_sum(real, terms[0], [column], rows)):
            return True
        self._add(tie)
        return True

    def _add(self, tie: Tie | None) -> bool:
        if tie is not None and tie.column not in self.ties:
            with contextlib.suppress(graphlib.CycleError):
                self._order(self.ties | {tie.column: tie})
                self.ties[tie.column] = tie
                return True
        return False

    @staticmethod
    def _order(ties: dict[int, Tie]) -> list[int]:
        terms = {j: [k for k in tie.terms if k in ties] for j, tie in ties.items()}
        return list(graphlib.TopologicalSorter(terms).static_order())


def _plainest_first(solutions: list[tuple[bool, Tie]]) -> tuple[bool, bool]:
    is_loose, tie = solutions[0]
    return is_loose, bool(tie.weights[-1] != 1)


def _powers_of(tie: Tie) -> dict[int, float]:
    return dict(zip(tie.terms, tie.weights.tolist(), strict=False))


def _collect_powers(
    real: Evidence,
    found: list[Powers],
    column: int,
    terms: list[int],
    weights: np.ndarray,
    rows: np.ndarray,
) -> bool:
    powers = np.append(-weights, 1)
    is_used = np.abs(powers) > np.abs(powers).max() / (2 * MAX_POWER)
    powers = powers[is_used] / np.abs(powers[is_used]).min()
    columns = np.array([*terms, column])[is_used].tolist()
    if sorted(powers.round()) == [-1, 1]:  # a multiple of one column is left to the sums
        pairs = itertools.permutations(columns)
        return any(verify_sum(real, first, [second], rows) for first, second in pairs)
    if is_whole := len(powers) > 1 and np.abs(powers - powers.round()).max() < 0.25:
        found.append(dict(zip(columns, powers.round().astype(int).tolist(), strict=True)))
    return bool(is_whole)


def _shortened(found: list[Powers]) -> list[Powers]:
    """Least squares may state one product through others. Cancel those out, shortest first."""

    def length(powers: Powers) -> int:
        return sum(map(abs, powers.values()))

    is_changed = len(found) <= MAX_PRODUCTS
    while is_changed:
        is_changed = False
        for (i, k), sign in itertools.product(
            itertools.permutations(range(len(found)), 2), (1, -1)
        ):
            a, b = found[i], found[k]
            merged = {
                j: power for j in sorted(a | b) if (power := a.get(j, 0) + sign * b.get(j, 0))
            }
            if len(merged) > 2 and length(merged) < length(a):
                found[i], is_changed = merged, True
    return sorted((own for own in found if length(own) <= MAX_LENGTH), key=length)


def _blocks(sample: dict[int, np.ndarray]) -> Iterator[list[int]]:
    """Yield sets of columns that are all present in clearly more rows than there are columns."""
    gaps = {j: np.isnan(values) for j, values in sample.items()}
    gappy = sorted((j for j in gaps if gaps[j].any()), key=lambda j: gaps[j].sum())
    whole = [j for j in gaps if not gaps[j].any()]
    alike = {
        tuple(k for k in gappy if not (gaps[k] & ~gaps[j]).any()) for j in gappy[:MAX_GAP_PATTERNS]
    }
    for extra in [(), *sorted(alike - {tuple(gappy)}), tuple(gappy)][: None if gappy else 1]:
        block = sorted([*whole, *extra])
        n_complete = (~np.any([gaps[j] for j in block], axis=0)).sum() if block else 0
        size = (n_complete - SPARE_ROWS) * 2 // 3
        # With too few rows for all the columns, only ties between neighbours are sought.
        for start in (
            range(0, max(1, len(block) - size // 2), max(1, size // 2)) if size > 1 else ()
        ):
            if len(block[start : start + size]) > 1:
                yield block[start : start + size]
            if size >= len(block):
                break


def _search(
    block: list[int], sample: dict[int, np.ndarray], limit: float, trims: bool, verify: Verify
) -> np.ndarray:
    """Go through the columns in order, and try each that the earlier ones explain.

    Return the rows that were used.
    """
    if len(block) < 2:
        return np.arange(0)
    matrix = np.stack([sample[j] for j in block], axis=1)
    rows = np.flatnonzero(~np.isnan(matrix).any(axis=1))
    if trims:
        if len(rows) < 3 * len(block) + SPARE_ROWS:
            return rows
        rows = _without_strays(matrix, rows[:2000])
    is_varied = np.ptp(matrix[rows], axis=0) > 0
    columns, matrix = np.array(block)[is_varied], matrix[np.ix_(rows, is_varied)]
    spreads, (scores, gram, precision) = matrix.std(axis=0), _moments(matrix)
    unexplained = 1 / np.diag(precision)
    if not (unexplained < 1e-6 + limit).any():
        return rows
    free: list[int] = []
    inverse = np.zeros((len(gram), len(gram)))  # of Cholesky's factor, over the free columns
    for i in np.flatnonzero(unexplained < 0.5):  # the others are in no tie
        known = inverse[: len(free), : len(free)]
        row = known @ gram[free, i]
        left, weights = max(1 - row @ row, 0), known.T @ row
        if left < limit:
            errors = np.sqrt(left / len(scores) * (known**2).sum(axis=0))
            is_term = np.abs(weights) > 1e-7 + 6 * errors
            terms, own = columns[free][is_term].tolist(), weights * spreads[i] / spreads[free]
            if terms and verify(int(columns[i]), terms, own[is_term], rows):
                continue
        if left > min(MAX_UNEXPLAINED):
            inverse[len(free), : len(free) + 1] = np.append(-weights, 1) / np.sqrt(left)
            free.append(int(i))
    return rows


def _moments(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    scores = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0).clip(min=1e-300)
    gram = scores.T @ scores / len(scores)
    return scores, gram, np.linalg.inv(gram + 1e-13 * len(gram) * np.eye(len(gram)))


def _without_strays(matrix: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The few rows that break a tie make up all its variance, so they stand out from the rest."""
    n_trimmed = max(1, int(TRIMMED_SHARE * len(rows)))
    for _ in range(N_TRIMS):
        scores, _, precision = _moments(matrix[rows])
        residuals, tightness = scores @ precision, np.diag(precision)
        leverage = np.einsum("ij,ij->i", residuals, scores)
        tight = (residuals**2 / tightness * (tightness > 2)).max(axis=1)
        rows = np.delete(rows, np.argsort([leverage, tight], axis=1)[:, -n_trimmed:].ravel())
    return rows
