"""The result of compare_samplers: scores, differences from the best free remedy, and a verdict."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from scipy import stats

from ._report import Report

CONFIDENCE = 0.95
SMALLER_IS_BETTER = ("brier", "false_alarms", "cost")


class Comparison(Report):
    """Each entry's mean scores, as in ``comparison["SMOTE"]["g_mean"]``.

    The columns are ``g_mean``, ``balanced_accuracy``, ``f1``, ``average_precision`` (which no
    threshold changes), ``brier`` (the squared error of the probabilities; smaller is better),
    ``false_alarms`` (the share of the commonest class that is flagged as another), any other
    ``scoring``, and ``fit_time``. Each comes again with ``_std`` for its standard
    deviation over the folds.

    Attributes
    ----------
    folds : dict
        ``folds[entry][metric]`` has one score for each fold. All entries share the folds.
    best_remedy : name or None
        The free remedy with the best mean for ``scoring``.
    differences : dict
        For each other entry, its lead over ``best_remedy`` and the ends of a 95% interval. That
        allows for overlapping training folds (Nadeau and Bengio, 2003), and for the number of your
        own entries, so that trying many does not make a winner.
    verdict : str
        The sentence that the printed table ends in.
    """

    def __init__(
        self,
        folds: dict[Any, dict[str, np.ndarray]],
        metric: str,
        remedies: Collection[Any],
        test_over_train: float,
        notes: Sequence[str] = (),
        grain: float = 0.0,
    ) -> None:
        self.folds, self.metric, self._notes = folds, metric, list(notes)
        rows: dict[Any, dict[str, Any]] = {name: {} for name in folds}
        for name, scores in folds.items():
            for column, values in scores.items():
                rows[name] |= {column: float(values.mean()), f"{column}_std": float(values.std())}
        super().__init__("sampler", rows)
        sign = -1 if metric in SMALLER_IS_BETTER else 1
        gains = {name: sign * scores[metric] for name, scores in folds.items()}
        known = [name for name in remedies if np.isfinite(gains[name]).all()]
        self.best_remedy = max(known, key=lambda name: gains[name].mean(), default=None)
        own = [name for name in folds if name not in remedies]
        self.differences = {
            name: _interval(
                gain - gains[self.best_remedy], test_over_train, max(1, len(own)), grain
            )
            for name, gain in gains.items()
            if known and name != self.best_remedy
        }
        self.verdict = self._judge(own)

    def _judge(self, own: list[Any]) -> str:
        if self.best_remedy is None:
            return "No free remedy was scored, so there is no verdict."
        remedy = f"the best free remedy, {self.best_remedy!r}, on {self.metric}"
        if not own:
            return f"The best free remedy on {self.metric} is {self.best_remedy!r}."
        leads = {name: self.differences[name] for name in own}
        if winners := [repr(name) for name, (_, low, _) in leads.items() if low > 0]:
            return f"{' and '.join(winners)} beat {remedy}."
        if ahead := [repr(name) for name, (lead, _, _) in leads.items() if lead > 0]:
            return f"No sampler beat {remedy}: the lead of {' and '.join(ahead)} may be chance."
        return f"No sampler beat {remedy}."

    def _cells(self, row: Any) -> dict[str, str]:
        scores = self[row]
        cells = {
            name: f"{scores[name]:.3f} ± {scores[name + '_std']:.3f}" for name in self.folds[row]
        }
        cells["fit_time"] = f"{scores['fit_time']:.1f} ± {scores['fit_time_std']:.1f} s"
        if self.differences:
            lead = self.differences.get(row)
            cells["lead"] = "{:+.3f} ({:+.3f} to {:+.3f})".format(*lead) if lead else "-"
        return cells

    def __repr__(self) -> str:
        key = f"lead: {self.metric} against {self.best_remedy!r}, with a 95% interval."
        lines = [super().__repr__(), "", *[key] * bool(self.differences), *self._notes]
        return "\n".join([*lines, self.verdict])


def _interval(
    leads: np.ndarray, test_over_train: float, n_tests: int, grain: float
) -> tuple[float, ...]:
    """``grain`` is what one row can move a score. A few folds may agree more closely by chance."""
    n, mean = len(leads), float(leads.mean())
    if n < 2:
        return mean, -np.inf, np.inf
    error = np.sqrt(max(leads.var(ddof=1), grain**2 / 2) * (1 / n + test_over_train))
    reach = float(error * stats.t.isf((1 - CONFIDENCE) / 2 / n_tests, n - 1))
    return mean, mean - reach, mean + reach
