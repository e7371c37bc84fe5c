"""Sums and other exact linear ties."""

import graphlib
import itertools
from collections.abc import Iterator

import numpy as np

from ._rule import Donors, Draft, Evidence, Rule

MAX_TERMS = 64
MAX_UNEXPLAINED = (1e-11, 1e-4)  # of a column's variance: in exact ties, and in rounded ones
MAX_DECIMALS = 6
SPARE_ROWS = 10  # beyond those that any coefficients would fit
MAX_GAP_PATTERNS = 8


class LinearTie(Rule):
    """``column`` is worked out from ``terms``, so its value need not be one that was seen."""

    column: int
    terms: tuple[int, ...]
    weights: np.ndarray  # of each term, then a constant
    values: list[np.ndarray]  # of each term, then of the column
    decimals: int | None
    tolerance: float
    is_writable: bool  # text and dates can only take seen values

    @property
    def is_one_to_one(self) -> bool:
        return len(self.values[0]) == len(self.values[1])

    def expected(self, draft: Draft) -> np.ndarray:
        terms = [draft.amounts(j, own) for j, own in zip(self.terms, self.values, strict=False)]
        total = self.weights[:-1] @ terms + self.weights[-1]
        return total if self.decimals is None else total.round(self.decimals) + 0.0

    def work_out(self, draft: Draft) -> None:
        """Set the column wherever it is present and its value would be within its seen range."""
        seen, cells, wanted = (
            self.values[-1][:-1],
            draft.cells[:, self.column],
            self.expected(draft),
        )
        is_set = (cells >= 0) & (wanted >= seen[0]) & (wanted <= seen[-1])
        cells[is_set] = np.searchsorted((seen[1:] + seen[:-1]) / 2, wanted[is_set])
        if self.is_writable:
            draft.worked_out[self.column] = np.where(is_set, wanted, self.values[-1][cells])

    def broken(self, draft: Draft) -> np.ndarray:
        error = draft.amounts(self.column, self.values[-1]) - self.expected(draft)
        return np.abs(error) > self.tolerance

    def repair(self, draft: Draft, rows: np.ndarray, donors: Donors) -> None:
        columns = [*self.terms, self.column]
        draft.cells[rows[:, None], columns] = donors.pick(draft.labels[rows])[:, columns]


def find_linear_ties(real: Evidence, skipped: set[int]) -> list[LinearTie]:
    """A tie is solved for its last column, so those that are best worked out go last."""
    columns = [j for j in real.of_kind("number", "date", "duration") if j not in skipped]
    columns = [
        j for j in columns if real.n_values(j) > 1 and np.abs(real.amounts(j)[:-1]).max() < 2**53
    ]
    n_rows = real.sample_size(len(columns), most=5000)
    sample = {j: real.values(j, n_rows) for j in columns}
    ties: dict[int, LinearTie] = {}
    # Exact ties go first, so that a column which is only near another cannot stand in for it.
    for limit, block in itertools.product(MAX_UNEXPLAINED, list(_blocks(columns, sample))):
        block = sorted(
            set(block) - set(ties), key=lambda j: (_is_writable(real, j), real.n_values(j), j)
        )
        if len(block) > 1:
            for rule in _ties_in(real, block, np.stack([sample[j] for j in block], axis=1), limit):
                # A rounded share, such as a tax, has fewer values than the amount behind it.
                if len(rule.terms) == 1 and not rule.is_one_to_one and rule.terms[0] not in ties:
                    rule = _verify(real, rule.terms[0], [rule.column]) or rule
                ties[rule.column] = rule
    order = graphlib.TopologicalSorter({j: rule.terms for j, rule in ties.items()}).static_order()
    return [ties[j] for j in order if j in ties]


def _blocks(columns: list[int], sample: dict[int, np.ndarray]) -> Iterator[list[int]]:
    """Yield sets of columns that are all present in clearly more rows than there are columns."""
    gaps = {j: np.isnan(sample[j]) for j in columns}
    gappy = sorted((j for j in columns if gaps[j].any()), key=lambda j: gaps[j].sum())
    whole = [j for j in columns if not gaps[j].any()]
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


def _ties_in(
    real: Evidence, block: list[int], matrix: np.ndarray, limit: float
) -> Iterator[LinearTie]:
    """Go through the columns in order, and try each that the earlier ones explain."""
    matrix = matrix[~np.isnan(matrix).any(axis=1)]
    is_varied = matrix.std(axis=0) > 0
    columns, matrix = np.array(block)[is_varied], matrix[:, is_varied]
    scores = (matrix - matrix.mean(axis=0)) / matrix.std(axis=0)
    gram = scores.T @ scores / len(scores)
    unexplained = 1 / np.diag(np.linalg.inv(gram + 1e-13 * len(gram) * np.eye(len(gram))))
    if not (unexplained < 1e-6 + limit).any():
        return
    free: list[int] = []
    inverse = np.zeros((len(gram), len(gram)))  # of Cholesky's factor, over the free columns
    for i in np.flatnonzero(unexplained < 0.5):  # the others are in no tie
        known = inverse[: len(free), : len(free)]
        row = known @ gram[free, i]
        left, weights = max(1 - row @ row, 0), known.T @ row
        if left < limit:
            errors = np.sqrt(left / len(scores) * (known**2).sum(axis=0))
            terms = columns[free][np.abs(weights) > 1e-7 + 6 * errors].tolist()
            if 0 < len(terms) <= MAX_TERMS and (rule := _verify(real, int(columns[i]), terms)):
                yield rule
                continue
        if left > min(MAX_UNEXPLAINED):
            inverse[len(free), : len(free) + 1] = np.append(-weights, 1) / np.sqrt(left)
            free.append(int(i))


def _verify(real: Evidence, column: int, terms: list[int]) -> LinearTie | None:
    matrix = np.stack([real.values(j) for j in [*terms, column]], axis=1)
    matrix = matrix[~np.isnan(matrix).any(axis=1)]
    X, y = matrix[:, :-1], matrix[:, -1]
    centred = (X - X.mean(axis=0))[:5000]
    scale = centred.std(axis=0).clip(min=1e-300)
    fitted = np.linalg.lstsq(centred / scale, (y - y.mean())[:5000])[0] / scale
    decimals, is_single = (
        _decimals(real, column),
        any(_is_single(real, j) for j in [*terms, column]),
    )
    noise = (1e-6 if is_single else 1e-13) * (
        np.abs(X).max(axis=0) @ np.abs(fitted) + np.abs(y).max()
    )
    # Terms that were rounded after the sum need not add up to the last digit.
    rounding = [10.0**-d if d else 0.0 for d in (_decimals(real, j) for j in terms)]
    slack = (
        min((10.0**-decimals + np.abs(fitted) @ rounding) / 2, 0.02 * y.std()) if decimals else 0
    )
    # With slack, arbitrary weights could absorb the few rows that break a tie.
    if np.std((y - X @ fitted)[:5000]) > noise + slack + (
        0 if decimals is None else 10.0**-decimals
    ):
        return None
    for tolerance, most_digits in ((noise, 17), (noise + slack, 17 if len(terms) == 1 else 2)):
        for weights in _simplest_first(fitted, X, y, most_digits):
            total = X @ weights[:-1] + weights[-1]
            if (
                np.abs(y - (total if decimals is None else total.round(decimals))).max()
                <= tolerance
            ):
                values = [real.amounts(j) for j in [*terms, column]]
                text = _describe(real, column, terms, weights)
                settings = values, decimals, float(tolerance), _is_writable(real, column)
                return LinearTie(text, column, tuple(terms), weights, *settings)
    return None


def _simplest_first(
    fitted: np.ndarray, X: np.ndarray, y: np.ndarray, most_digits: int
) -> Iterator[np.ndarray]:
    for digits in (d for d in (1, 2, 4, 6, 17) if d <= most_digits):
        for weights in (_significant(fitted, digits), 1 / _significant(1 / fitted, digits)):
            constant = np.median(y[:5000] - X[:5000] @ weights, keepdims=True)
            for simple in (0, _significant(constant, digits + 2)):
                yield np.append(weights, simple)


def _significant(values: np.ndarray, digits: int) -> np.ndarray:
    return np.array([float(f"{value:.{digits}g}") for value in values])


def _decimals(real: Evidence, j: int) -> int | None:
    values = real.amounts(j)[:-1]
    error = (2e-7 if _is_single(real, j) else 1e-14) * np.abs(values)
    fits = (d for d in range(MAX_DECIMALS + 1) if (np.abs(values.round(d) - values) <= error).all())
    return next(fits, None)


def _is_single(real: Evidence, j: int) -> bool:
    return real.table.columns[j].keys.dtype == np.float32


def _is_writable(real: Evidence, j: int) -> bool:
    cells = real.table.columns[j]
    is_object = (
        "object" in str(cells.values.dtype).lower() or "decimal" in str(cells.values.dtype).lower()
    )
    return real.table.kinds[j] == "number" and not cells.text_format and not is_object


def _describe(real: Evidence, column: int, terms: list[int], weights: np.ndarray) -> str:
    def term(j: int, weight: float) -> str:
        unit = "" if real.table.kinds[j] == real.table.kinds[column] else " (seconds)"
        factor = "" if abs(weight) == 1 else f"{abs(weight):.6g} * "
        return f"{'-' if weight < 0 else '+'} {factor}{real.name(j)}{unit}"

    parts = [
        term(j, weight)
        for j, weight in sorted(zip(terms, weights, strict=False), key=lambda t: (t[1] < 0, t[0]))
    ]
    constant = [f"{'-' if weights[-1] < 0 else '+'} {abs(weights[-1]):.6g}"] if weights[-1] else []
    return f"{real.name(column)} = {' '.join(parts + constant).removeprefix('+ ')}"
