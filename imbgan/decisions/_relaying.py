"""Fit a search or an ensemble on row numbers, so that each fit inside it resamples its own rows.

Whatever the outer estimator holds out is then real, and no added row is made from it.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import clone

from ._nesting import tags_of

METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
Fit = Callable[[Any, np.ndarray, Any], np.ndarray]  # estimator, rows, their y -> class priors


class ByRow:
    """Stands in for a classifier, and shows its parameters as its own."""

    def __init__(self, inner: Any, fit_inner: Fit, take: Callable[[np.ndarray], Any]) -> None:
        self.inner, self.fit_inner, self.take = inner, fit_inner, take

    def fit(self, X: np.ndarray, y: Any, sample_weight: Any = None) -> "ByRow":
        """The weights are looked up by row."""
        self.priors_ = self.fit_inner(self.inner, np.asarray(X)[:, 0], y)
        return self

    def set_params(self, **params: Any) -> "ByRow":
        self.inner.set_params(**params)
        return self

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") or name == "inner":
            raise AttributeError(name)
        found = getattr(self.inner, name)
        if name not in (*METHODS, "score"):
            return found

        @functools.wraps(found)
        def on_rows(X: np.ndarray, *args: Any, **options: Any) -> Any:
            return found(self.take(np.asarray(X)[:, 0]), *args, **options)

        return on_rows

    def __sklearn_clone__(self) -> "ByRow":
        return ByRow(clone(self.inner), self.fit_inner, self.take)

    def __sklearn_is_fitted__(self) -> bool:
        return "priors_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        return tags_of(self.inner)


def fit_relay(
    relay: Any, stand_in: Callable[[Any], ByRow], rows: np.ndarray, y: Any, **options: Any
) -> list[np.ndarray]:
    """Leave ``relay`` as a fit on real X would. Return the frequencies that its members saw."""
    given = relay.get_params(deep=False)
    changed: dict[str, Any] = {}
    if "estimators" in given:
        members = given["estimators"]
        changed["estimators"] = [(n, own if own == "drop" else stand_in(own)) for n, own in members]
    else:
        changed["estimator"] = stand_in(given["estimator"])
    if "scoring" in given:
        changed["scoring"] = _on_real_rows(given["scoring"])
    vars(relay).update(changed)
    relay.fit(rows[:, None], y, **options)
    vars(relay).update({name: given[name] for name in changed})
    priors: list[np.ndarray] = []
    _unwrap(vars(relay), priors)
    return priors


def _on_real_rows(scoring: Any) -> Any:
    """A scorer of the user's own may read X, or the classifier's attributes."""
    if isinstance(scoring, dict):
        return {name: _on_real_rows(scorer) for name, scorer in scoring.items()}
    is_own = callable(scoring) and not type(scoring).__module__.startswith("sklearn.")
    return functools.partial(_score, scoring) if is_own else scoring


def _score(scorer: Any, model: Any, X: Any, y: Any) -> Any:
    if isinstance(model, ByRow):
        model, X = model.inner, model.take(np.asarray(X)[:, 0])
    return scorer(model, X, y)


def _unwrap(holder: Any, priors: list[np.ndarray]) -> None:
    for key, value in list(holder.items() if isinstance(holder, dict) else enumerate(holder)):
        if isinstance(value, ByRow):
            holder[key] = value.inner
            priors += [value.priors_] if "priors_" in vars(value) else []
        elif isinstance(value, functools.partial) and value.func is _score:
            holder[key] = value.args[0]
        elif isinstance(value, dict | list):
            _unwrap(value, priors)
        # A calibrated classifier or a scorer.
        elif any(isinstance(part, ByRow) for part in getattr(value, "__dict__", {}).values()):
            _unwrap(vars(value), priors)
