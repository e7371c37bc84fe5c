"""Keep imbgan's samplers in a pickle by their settings alone, so that it opens without torch."""

import copy
import importlib
from dataclasses import dataclass
from typing import Any

from sklearn.base import BaseEstimator

from ._nesting import settings_of


@dataclass(frozen=True)
class Deferred:
    name: str
    settings: dict[str, Any]


def is_ours(value: Any) -> bool:
    kind, library = type(value), importlib.import_module("imbgan")
    return kind.__module__.startswith("imbgan.") and kind.__name__ in library.__all__


def defer(value: Any) -> Any:
    if isinstance(value, BaseEstimator) and is_ours(value):
        return Deferred(type(value).__name__, _map(defer, settings_of(value)))
    return _map(defer, value)


def restore(value: Any) -> Any:
    if isinstance(value, Deferred):
        kind = getattr(importlib.import_module("imbgan"), value.name)
        if not (isinstance(kind, type) and issubclass(kind, BaseEstimator)):
            raise ValueError(f"{value.name} is not one of imbgan's estimators.")
        return kind(**_map(restore, value.settings))
    return _map(restore, value)


def _map(change: Any, value: Any) -> Any:
    if type(value) in (list, tuple):
        return type(value)(map(change, value))
    if type(value) is dict:
        return {name: change(own) for name, own in value.items()}
    if isinstance(value, BaseEstimator):  # such as a pipeline of samplers
        vars(value := copy.copy(value)).update(_map(change, settings_of(value)))
    return value
