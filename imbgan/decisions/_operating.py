"""An aim such as "at most 2% false alarms", and what a model reached for it."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from scipy.special import softmax

from ..data import read_labels, read_weights
from ._curve import RATES, Curve, Rate, risks_of
from ._fitting import raw_scores

SLACK = 1e-9


@dataclass(frozen=True, kw_only=True, repr=False)
class OperatingPoint:
    """An aim for :class:`ResampledClassifier`'s ``scoring``. Give one of the four rates.

    A row is flagged if it is predicted as any class but the negative one.

    It is also a scorer, for :func:`compare_samplers` or a search. That meets the aim on the test
    rows themselves, and returns the recall there; for an aim of ``recall``, the share of negatives
    that pass. So it scores a model's ranking, whatever its threshold.

    Parameters
    ----------
    false_alarms : float, default=None
        Flag at most this share of the negative class.
    recall : float, default=None
        Flag at least this share of the other rows.
    precision : float, default=None
        At least this share of the flagged rows are not negative.
    flagged : float, default=None
        Flag at most this share of all rows.
    negative : label, default=None
        The class that should pass; by default, the commonest.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from imbgan import OperatingPoint, ResampledClassifier
    >>> X, y = make_classification(4000, weights=[0.9], random_state=0)
    >>> aim = OperatingPoint(false_alarms=0.02)
    >>> model = ResampledClassifier(None, LogisticRegression(), scoring=aim, random_state=0)
    >>> round(model.fit(X, y).operating_point_.false_alarms.value, 2)
    0.02
    """

    false_alarms: float | None = None
    recall: float | None = None
    precision: float | None = None
    flagged: float | None = None
    negative: Any = None

    def __post_init__(self) -> None:
        if sum(getattr(self, name) is not None for name in RATES) != 1:
            raise ValueError(f"OperatingPoint takes exactly one of {', '.join(RATES)}.")
        name, value = self.aim
        if not isinstance(value, Real) or not 0 <= float(value) <= 1:
            raise ValueError(f"{name} must be a share from 0 to 1, such as 0.02. Got {value!r}.")

    @property
    def aim(self) -> tuple[str, float]:
        return next((name, vars(self)[name]) for name in RATES if vars(self)[name] is not None)

    def __repr__(self) -> str:
        given = (f"{name}={value!r}" for name, value in vars(self).items() if value is not None)
        return f"OperatingPoint({', '.join(given)})"

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        codec, _, labels = read_labels(y)
        weights = read_weights(sample_weight, len(labels))
        classes = np.union1d(codec.classes, getattr(estimator, "classes_", codec.classes))
        if classes.dtype.kind != codec.classes.dtype.kind:  # it knows them only by their numbers
            classes = codec.classes
        labels = classes.searchsorted(codec.classes)[labels]
        negative = self.find_negative(classes, np.bincount(labels, weights))
        (scores,), are_chances = raw_scores(estimator, X, classes)
        risks = risks_of(scores if are_chances else softmax(scores, axis=1), negative)
        rates = Curve.of(risks, labels, weights, negative).seen()
        if (place := self._find_place(rates)) is None:
            return 0.0
        return float(
            rates["recall"][place] if self.recall is None else 1 - rates["false_alarms"][place]
        )

    def find_negative(self, classes: np.ndarray, totals: np.ndarray) -> int:
        if self.negative is None:
            return int(totals.argmax())
        if self.negative not in (names := classes.tolist()):
            raise ValueError(f"negative={self.negative!r} is not among the classes, {names}.")
        return names.index(self.negative)

    def reach(self, curve: Curve, threshold: float | None = None) -> "Reached":
        """Take the threshold that meets the aim on new rows, or else the nearest to doing so."""
        (name, value), fault = self.aim, None
        if (place := self._find_place(curve.expected())) is None:
            place, n_negatives = self._find_place(curve.seen()), round(curve.n_negatives)
            if place is None:
                place = int(curve.expected()["precision"].argmax())
                fault = f"{self} cannot be reached. The best is {curve.at(place)[name]}."
            else:
                spare = 1 - value if name == "recall" else value
                have = f"{round(curve.n_positives)} positive and {n_negatives} negative"
                fault = f"{self} cannot be shown on the {have} rows that are held out."
                if spare and name in ("recall", "false_alarms"):
                    kind = "positive" if name == "recall" else "negative"
                    fault += f" It needs {math.ceil(1 / spare - 1 - SLACK)} {kind} ones."
        if threshold is not None:
            place = int(np.abs(curve.thresholds - threshold).argmin())
        rates: Any = curve.at(place)
        return Reached(self, float(curve.thresholds[place]), **rates, fault=fault)

    def _find_place(self, rates: dict[str, np.ndarray]) -> int | None:
        name, value = self.aim
        sign = -1 if name in ("false_alarms", "flagged") else 1
        if not len(places := np.flatnonzero(sign * (rates[name] - value) >= -SLACK)):
            return None
        return int(places[0 if name == "recall" else -1])


@dataclass(frozen=True, repr=False)
class Reached:
    """What a threshold gave on held-out real rows. ``fault`` says why it may miss its aim."""

    aim: OperatingPoint
    threshold: float
    false_alarms: Rate
    recall: Rate
    precision: Rate
    flagged: Rate
    fault: str | None

    def __repr__(self) -> str:
        lines = [f"{self.aim} flags a risk above {self.threshold:.3g}. With 95% intervals:"]
        lines += [f"{name:13}{getattr(self, name)}" for name in RATES]
        return "\n".join(lines + [self.fault or ""] * bool(self.fault))
