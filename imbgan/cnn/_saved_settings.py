"""An estimator's parameters <-> values that a file can hold, and that name no code to run."""

import importlib
import inspect
from os import PathLike, fspath
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator

from .._warnings import warn
from ..io import from_plain, to_plain

# A file can ask only for estimators and splitters from these, whose constructors store and no more.
HOMES = (
    *("imbgan", "imblearn.over_sampling", "imblearn.under_sampling", "imblearn.combine"),
    *("imblearn.pipeline", "sklearn.model_selection"),
)
NEVER_SAVED = ("memory", "callbacks")  # a cache is unpickled when it is used


def describe(estimator: Any) -> tuple[Any, ...]:
    """A parameter that holds the user's own code is left out, with a warning."""
    kind, settings = type(estimator), {}
    homes = [name for name in HOMES if _find(name, kind.__name__) is kind]
    if not homes:
        raise TypeError(f"{kind.__name__} cannot be saved.")
    declared = inspect.signature(kind).parameters
    for name, value in _settings(estimator).items():
        default = declared[name].default if name in declared else inspect.Parameter.empty
        try:
            if name not in NEVER_SAVED:
                settings[name] = _describe_value(value)
        except TypeError:
            if value is not default:
                message = f"{kind.__name__}'s {name} is not saved. Set it before you fit again."
                warn(message)
                settings |= {name: ("value", None)} if default is inspect.Parameter.empty else {}
    return "estimator", homes[0], kind.__name__, settings


def build(described: Any) -> Any:
    match described:
        case "value", plain:
            return from_plain(plain)
        case "list" | "tuple" as kind, items:
            return (list if kind == "list" else tuple)(map(build, items))
        case "estimator", home, name, settings if home in HOMES and (kind := _find(home, name)):
            return kind(**{k: build(own) for k, own in settings.items() if k not in NEVER_SAVED})
    raise ValueError(f"The file asks for {described[1:3]}, which it may not.")


def _find(home: str, name: str) -> Any:
    kind = getattr(importlib.import_module(home), name, None)
    is_allowed = isinstance(kind, type) and (
        issubclass(kind, BaseEstimator) or hasattr(kind, "split")
    )
    return kind if is_allowed else None


def _settings(estimator: Any) -> dict[str, Any]:
    """skorch lists its own defaults too, and a splitter has no ``get_params``."""
    names = [*inspect.signature(type(estimator)).parameters]
    own = {name: value for name, value in vars(estimator).items() if name[0] != "_"}
    given = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else own
    return {name: value for name, value in given.items() if name in names or "__" in name}


def _describe_value(value: Any) -> tuple[Any, ...]:
    if isinstance(value, BaseEstimator) or hasattr(value, "get_n_splits"):
        return describe(value)
    if type(value) in (list, tuple):
        return type(value).__name__, list(map(_describe_value, value))
    if isinstance(value, np.random.Generator | np.random.RandomState):
        value = None
    if isinstance(value, PathLike | torch.device):
        value = fspath(value) if isinstance(value, PathLike) else str(value)
    return "value", to_plain(value)
