"""Each library's early stopping: whether it is on, how to give it rows, and how to turn it off."""

import sys
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils.validation import has_fit_parameter

from .._optional import is_instance
from ..data import ImageStream, is_dataset, unwrap
from ._nesting import settings_of

AUTO_STOPPING_ROWS = 10_000  # above this, scikit-learn's boosted trees stop early by default
BOOSTER_SHARE = 0.2


@dataclass(frozen=True)
class Split:
    X: Any
    y: np.ndarray
    weights: np.ndarray | None

    def weighted(self, name: str = "sample_weight") -> dict[str, Any]:
        return {} if self.weights is None else {name: self.weights}


@dataclass
class Stopping:
    """As scikit-learn's estimators have it. They split off their own rows unless given some."""

    estimator: Any
    n_real: int
    needs_rows = False  # even with no sampler
    rounds = "max_iter"

    @classmethod
    def of(cls, estimator: Any, n_real: int) -> "Stopping | None":
        """Return None unless the estimator stops early, or would after resampling."""
        libraries = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
        kind = next((LIBRARIES[name] for name in libraries if name in LIBRARIES), cls)
        return stopping if (stopping := kind(estimator, n_real)).switches else None

    @property
    def settings(self) -> dict[str, Any]:
        return settings_of(self.estimator)

    @property
    def switches(self) -> dict[str, Any]:
        """The settings that turn it off."""
        settings = self.settings
        if "early_stopping" in settings:
            return {"early_stopping": False} if settings["early_stopping"] else {}
        is_on = "validation_fraction" in settings and settings.get("n_iter_no_change")
        return {"n_iter_no_change": None} if is_on else {}

    @property
    def is_wanted(self) -> bool:
        """Added rows alone must not turn it on."""
        return self.settings.get("early_stopping") != "auto" or self.n_real > AUTO_STOPPING_ROWS

    @property
    def share(self) -> float:
        """Of the real rows to hold out for it; 0 if it cannot be given any."""
        size = self.settings.get("validation_fraction") or 0
        takes_rows = self.is_wanted and has_fit_parameter(self.estimator, "X_val")
        return (size if size < 1 else size / self.n_real) * takes_rows

    def fit(self, train: Split, held: Split) -> None:
        self.estimator.set_params(early_stopping=True)
        takes_weights = not callable(self.settings.get("scoring")) or train.weights is not None
        weights = held.weighted("sample_weight_val") if takes_weights else {}
        self.estimator.fit(
            train.X, train.y, **train.weighted(), X_val=held.X, y_val=held.y, **weights
        )

    def n_rounds(self) -> int | None:
        """After a fit, how long it was best to train."""
        return int(self.estimator.n_iter_)

    def turn_off(self, n_rounds: int | None = None) -> None:
        self.estimator.set_params(**self.switches, **({self.rounds: n_rounds} if n_rounds else {}))

    def give_up(self) -> None:
        if self.is_wanted:
            switches = ", ".join(f"{name}={off}" for name, off in self.switches.items())
            warnings.warn(
                f"{type(self.estimator).__name__} would validate on added rows, and cannot be "
                f"given real ones here, so it is fitted with {switches}.",
                stacklevel=2,
            )
        self.turn_off()


class SkorchStopping(Stopping):
    @property
    def switches(self) -> dict[str, Any]:
        is_on = is_instance(self.settings.get("train_split"), "skorch.dataset", "ValidSplit")
        return {"train_split": None} if is_on else {}

    @property
    def share(self) -> float:
        if isinstance(cv := self.estimator.train_split.cv, float):
            return cv
        rows = np.arange(self.n_real)
        return len(next(iter(check_cv(cv).split(rows, rows % 2)))[1]) / self.n_real

    def fit(self, train: Split, held: Split) -> None:
        from skorch.dataset import Dataset
        from skorch.helper import predefined_split
        from torch.utils.data import Subset

        net, split = self.estimator, self.estimator.train_split
        X = unwrap(held.X)[0] if isinstance(held.X, list | tuple) else held.X
        stream: Any = is_dataset(X) and ImageStream(X, held.y)
        pairs = Subset(stream, range(len(X))) if stream else Dataset(X, held.y)
        net.train_split = predefined_split(pairs)
        net.fit(train.X, train.y, **train.weighted()).train_split = split  # it keeps no rows

    def n_rounds(self) -> None:
        return None


class BoosterStopping(Stopping):
    needs_rows, rounds = True, "n_estimators"
    names: tuple[str, ...]

    @property
    def switches(self) -> dict[str, Any]:
        return {name: None for name in self.names if self.settings.get(name)}

    @property
    def share(self) -> float:
        return self.settings.get("eval_fraction") or BOOSTER_SHARE


class XGBoostStopping(BoosterStopping):
    names = ("early_stopping_rounds",)

    @property
    def switches(self) -> dict[str, Any]:
        callbacks = self.settings.get("callbacks") or ()
        others = [
            own
            for own in callbacks
            if not isinstance(own, sys.modules["xgboost"].callback.EarlyStopping)
        ]
        return super().switches | ({"callbacks": others} if len(others) < len(callbacks) else {})

    def fit(self, train: Split, held: Split) -> None:
        given = {"eval_set": [(held.X, held.y)], "sample_weight_eval_set": [held.weights]}
        self.estimator.fit(train.X, train.y, **train.weighted(), **given, verbose=False)

    def n_rounds(self) -> int:
        return self.estimator.best_iteration + 1


class LightGBMStopping(BoosterStopping):
    names = ("early_stopping_round", "early_stopping_rounds", "early_stopping", "n_iter_no_change")

    def fit(self, train: Split, held: Split) -> None:
        given = {"eval_set": [(held.X, held.y)], "eval_sample_weight": [held.weights]}
        with warnings.catch_warnings():  # its successor, eval_y, does not encode the labels
            warnings.filterwarnings("ignore", "The argument 'eval_set' is deprecated")
            self.estimator.fit(train.X, train.y, **train.weighted(), **given)

    def n_rounds(self) -> int:
        return self.estimator.n_estimators_


class CatBoostStopping(BoosterStopping):
    names = (
        *("early_stopping_rounds", "eval_fraction", "use_best_model"),
        *("od_type", "od_wait", "od_pval"),
    )

    def fit(self, train: Split, held: Split) -> None:
        columns = {k: v for k, v in self.settings.items() if k in CATBOOST_COLUMNS}
        pool = sys.modules["catboost"].Pool(held.X, held.y, weight=held.weights, **columns)
        self._change({"eval_fraction": None})
        self.estimator.fit(train.X, train.y, **train.weighted(), eval_set=pool)

    def n_rounds(self) -> int:
        return self.estimator.tree_count_

    def turn_off(self, n_rounds: int | None = None) -> None:
        lengths = dict.fromkeys(CATBOOST_LENGTHS) | {"iterations": n_rounds} if n_rounds else {}
        self._change(self.switches | lengths)

    def _change(self, settings: dict[str, Any]) -> None:
        """Its ``set_params`` cannot take a setting away."""
        type(self.estimator).__init__(self.estimator, **self.settings | settings)


CATBOOST_COLUMNS = ("cat_features", "text_features", "embedding_features")
CATBOOST_LENGTHS = ("n_estimators", "num_boost_round", "num_trees")
LIBRARIES: dict[str, type[Stopping]] = {
    "skorch": SkorchStopping,
    "xgboost": XGBoostStopping,
    "lightgbm": LightGBMStopping,
    "catboost": CatBoostStopping,
}
