"""Sums and other exact linear ties."""

import numpy as np

from ..data import significant
from ._rule import Evidence
from ._ties import MAX_SLACK, Candidate, Tie, plus_first, simplest_first


class LinearTie(Tie):
    @staticmethod
    def combine(weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
        return weights[:-1] @ terms + weights[-1]

    @staticmethod
    def spread(weight: float, amounts: np.ndarray) -> float:
        return float(abs(weight) * np.nanstd(amounts))

    def levered(self, terms: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        lacking = wanted - self.combine(self.weights, terms)
        return terms[self.lever] + lacking / self.weights[self.lever]

    @staticmethod
    def describe(candidate: Candidate, weights: np.ndarray) -> str:
        real, parts = candidate.real, []
        for j, weight in sorted(zip(candidate.terms, weights, strict=False), key=plus_first):
            kinds = real.table.kinds[j], real.table.kinds[candidate.column]
            unit = " (seconds)" * (kinds[0] != "number" and kinds[1] == "number")
            factor = "" if abs(weight) == 1 else f"{abs(weight):.6g} * "
            parts.append(f"{'-' if weight < 0 else '+'} {factor}{real.name(j)}{unit}")
        parts += [f"{'-' if weights[-1] < 0 else '+'} {abs(weights[-1]):.6g}"] * bool(weights[-1])
        return " ".join(parts).removeprefix("+ ")


def verify_sum(real: Evidence, column: int, terms: list[int], clean: np.ndarray) -> Tie | None:
    candidate = Candidate(real, column, terms, clean)
    X, y, decimals = candidate.fitting[:-1].T, candidate.fitting[-1], candidate.decimals[-1]
    scale = X.std(axis=0).clip(min=1e-300)
    fitted = np.linalg.lstsq((X - X.mean(axis=0)) / scale, y - y.mean())[0] / scale
    sizes = np.nanmax(np.abs(candidate.matrix), axis=1)
    noise = candidate.precision * (sizes @ np.append(np.abs(fitted), 1))
    slack = candidate.units[:-1] @ np.abs(fitted) / 2 if decimals else 0
    slack = min(slack, MAX_SLACK * y.std())
    if np.std(y - X @ fitted) > noise + slack + (0 if decimals is None else 10.0**-decimals):
        return None
    # With slack, arbitrary weights could absorb the few rows that break a tie.
    limits = (noise, 17), (noise + slack, 17 if len(terms) == 1 else 2)
    choices = (
        (np.append(weights, constant), tolerance)
        for tolerance, most_digits in limits
        for digits, weights in simplest_first(fitted, most_digits)
        for constant in (0, significant(np.median(y - X @ weights, keepdims=True), digits + 2))
    )
    tie = candidate.best(LinearTie, choices)
    if tie and candidate.is_dirty and len(terms) > 1:
        weights = tie.weights[:-1]
        is_simple = (significant(weights, 3) == weights) | (
            1 / significant(1 / weights, 3) == weights
        )
        return tie if is_simple.all() else None
    return tie
