"""Constraints on constructor parameters, checked before any training."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Constraint:
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Constraint") -> "Constraint":
        return Constraint(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def param(default: Any, constraint: Constraint) -> Any:
    """Declare a parameter of an estimator that is a dataclass."""
    return dataclasses.field(default=default, metadata={"constraint": constraint})


def check_parameters(owner: Any, constraints: Mapping[str, Constraint] | None = None) -> None:
    if constraints is None:
        declared = (field for field in dataclasses.fields(owner) if field.metadata)
        constraints = {field.name: field.metadata["constraint"] for field in declared}
    for name, constraint in constraints.items():
        if not constraint.accepts(value := getattr(owner, name)):
            raise ValueError(
                f"The {name!r} parameter of {type(owner).__name__} must be "
                f"{constraint.description}. Got {value!r} instead."
            )


def one_of(*options: object) -> Constraint:
    return Constraint(
        " or ".join(map(repr, options)),
        lambda value: (value is None or np.isscalar(value)) and value in options,
    )


def instance_of(kind: Any, description: str) -> Constraint:
    return Constraint(description, lambda value: isinstance(value, kind))


def having(method: str, description: str) -> Constraint:
    return Constraint(f"{description} with {method}", lambda value: hasattr(value, method))


def list_of(constraint: Constraint, description: str) -> Constraint:
    return Constraint(
        description,
        lambda value: isinstance(value, list | tuple) and all(map(constraint.accepts, value)),
    )


def number(description: str, accepts: Callable[[Any], bool], kind: type = Real) -> Constraint:
    return Constraint(
        description,
        lambda value: isinstance(value, kind) and not isinstance(value, bool) and accepts(value),
    )


REQUIRED: Any = dataclasses.MISSING  # in the place of a default
AUTO = one_of("auto")
NONE = one_of(None)
BOOLEAN = instance_of(bool | np.bool_, "a bool")
COUNT = number("an integer of at least 1", lambda value: value >= 1, Integral)
WHOLE = number("an integer of at least 0", lambda value: value >= 0, Integral)
SHARE = number("a number from 0 to 1", lambda value: 0 <= value <= 1)
POSITIVE = number("a positive number", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = number("a number of at least 0", lambda value: 0 <= value < math.inf)
IMAGE_SHAPE = NONE | Constraint(
    "a tuple (H, W), (C, H, W) or (H, W, C)",
    lambda value: list_of(COUNT, "").accepts(value) and len(value) in (2, 3),
)
CHANNEL_AXIS = one_of("auto", 1, 2, 3, -1, None)
PRETRAINED = instance_of(str | PathLike, "a name on the Hugging Face hub, or a folder")
REVISION = NONE | instance_of(str, "a branch, tag or commit")
CALLABLE = Constraint("a callable", callable)
SAMPLING_STRATEGY = (
    one_of("auto", "minority", "not minority", "not majority", "all")
    | number("a ratio above 0 and at most 1", lambda value: 0 < value <= 1)
    | instance_of(dict, "a dict")
    | CALLABLE
)
RANDOM_STATE = (
    NONE
    | WHOLE
    | instance_of(np.random.RandomState | np.random.Generator, "a numpy random generator")
)
VERBOSE = one_of("auto", True, False)
