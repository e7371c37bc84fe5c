"""Products, ratios and small powers."""

import numpy as np

from ._rule import Evidence
from ._ties import MAX_SLACK, Candidate, Tie, plus_first, simplest_first

MAX_POWER = 3


class ProductTie(Tie):
    """The weights are powers, and then a factor."""

    @staticmethod
    def combine(weights: np.ndarray, terms: np.ndarray) -> np.ndarray:
        powers = weights[:-1, None]
        with np.errstate(all="ignore"):
            above, below = (np.prod(terms ** (s * powers).clip(min=0), axis=0) for s in (1, -1))
            product = above / below * weights[-1]
        return np.where(np.isfinite(product), product, np.nan)

    @staticmethod
    def spread(weight: float, amounts: np.ndarray) -> float:
        return float(abs(weight) * np.log(np.abs(amounts[np.abs(amounts) > 0])).std())

    def levered(self, terms: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        lacking = wanted / self.combine(self.weights, terms)
        return terms[self.lever] * lacking ** (1 / self.weights[self.lever])

    @staticmethod
    def describe(candidate: Candidate, weights: np.ndarray) -> str:
        parts = [f"{weights[-1]:.6g}"]
        for j, power in sorted(zip(candidate.terms, weights, strict=False), key=plus_first):
            raised = f" ** {abs(power):g}" * bool(abs(power) > 1)
            parts.append(f"{'/' if power < 0 else '*'} {candidate.real.name(j)}{raised}")
        return " ".join(parts).removeprefix("1 * ")


def verify_product(
    real: Evidence, by_column: dict[int, int], clean: np.ndarray
) -> list[tuple[bool, Tie]]:
    """The columns, each to its power, multiply to a constant. The most exact solution is first,
    and each says whether it is loose."""
    columns, powers, found = list(by_column), np.array(list(by_column.values())), []
    for i in np.flatnonzero(np.abs(powers) == 1):
        terms, own = np.delete(columns, i).tolist(), -np.delete(powers, i) * powers[i]
        candidate = Candidate(real, columns[i], terms, clean)
        X, y, decimals = candidate.fitting[:-1], candidate.fitting[-1], candidate.decimals[-1]
        factors = y / ProductTie.combine(np.append(own, 1), X)
        factor = np.median(factors[np.abs(y) >= np.median(np.abs(y))], keepdims=True)
        noise = MAX_POWER * candidate.precision * np.nanmax(np.abs(candidate.matrix[-1]))
        by_terms = (np.abs(own) * candidate.units[:-1]) @ np.abs(y / X) / 2
        slack = min(by_terms.max(), MAX_SLACK * y.std())
        choices = (
            (np.append(own, simple), tolerance)
            for tolerance, most_digits in ((noise, 17), (noise + slack, 4))
            for _, simple in simplest_first(factor, most_digits)
        )
        if tie := candidate.best(ProductTie, choices):
            unit = 0 if decimals is None else 10.0**-decimals
            found.append((candidate.slack > noise, unit / np.median(np.abs(y)), -own.sum(), i, tie))
    return [(is_loose, tie) for is_loose, *_, tie in sorted(found)]
