"""Rules for constructor parameters, checked before any training."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from typing import Any

import numpy as np
import torch


@dataclass(frozen=True)
class Rule:
    description: str
    accepts: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.accepts(value) or other.accepts(value),
        )


def check_parameters(owner: object, rules: Mapping[str, Rule]) -> None:
    for name, rule in rules.items():
        if not rule.accepts(value := getattr(owner, name)):
            raise ValueError(
                f"The {name!r} parameter of {type(owner).__name__} must be {rule.description}. "
                f"Got {value!r} instead."
            )


def one_of(*options: object) -> Rule:
    return Rule(
        " or ".join(map(repr, options)),
        lambda value: (value is None or np.isscalar(value)) and value in options,
    )


def instance_of(kind: Any, description: str) -> Rule:
    return Rule(description, lambda value: isinstance(value, kind))


def having(method: str, description: str) -> Rule:
    return Rule(f"{description} with {method}", lambda value: hasattr(value, method))


def list_of(rule: Rule, description: str) -> Rule:
    return Rule(
        description, lambda value: isinstance(value, list | tuple) and all(map(rule.accepts, value))
    )


def number(description: str, accepts: Callable[[Any], bool], kind: type = Real) -> Rule:
    return Rule(
        description,
        lambda value: isinstance(value, kind) and not isinstance(value, bool) and accepts(value),
    )


def _is_device(value: Any) -> bool:
    try:
        return torch.device(value).type in ("cpu", "cuda")
    except (RuntimeError, TypeError):
        return False


AUTO = one_of("auto")
NONE = one_of(None)
BOOLEAN = instance_of(bool | np.bool_, "a bool")
COUNT = number("an integer of at least 1", lambda value: value >= 1, Integral)
WHOLE = number("an integer of at least 0", lambda value: value >= 0, Integral)
SHARE = number("a number from 0 to 1", lambda value: 0 <= value <= 1)
POSITIVE = number("a positive number", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = number("a number of at least 0", lambda value: 0 <= value < math.inf)
DEVICE = AUTO | Rule("a CPU or CUDA device", _is_device)
IMAGE_SHAPE = NONE | Rule(
    "a tuple (H, W), (C, H, W) or (H, W, C)",
    lambda value: list_of(COUNT, "").accepts(value) and len(value) in (2, 3),
)
CHANNEL_AXIS = one_of("auto", 1, 2, 3, -1, None)
PRETRAINED = instance_of(str | PathLike, "a name on the Hugging Face hub, or a folder")
REVISION = NONE | instance_of(str, "a branch, tag or commit")
CALLABLE = Rule("a callable", callable)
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


def check_sizes(counts: Mapping[Any, Any], name: str) -> list[int]:
    for size in counts.values():
        if not isinstance(size, Real) or size % 1 != 0 or size < 0:
            raise ValueError(f"{name} must give whole, non-negative numbers of rows. Got {size!r}.")
    return [int(size) for size in counts.values()]


def resolve_seed(random_state: Any) -> int:
    """Turn a ``random_state`` into a seed. ``None`` leaves numpy's global state alone."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    return int(np.random.default_rng(random_state).integers(2**62))


def resolve_device(device: Any) -> torch.device:
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if torch.device(device).type == "cuda" and not torch.cuda.is_available():
        raise ValueError(f"device={device!r}, but torch finds no CUDA GPU. Use device='auto'.")
    if (torch.device(device).index or 0) >= max(1, torch.cuda.device_count()):
        raise ValueError(f"device={device!r}, but this machine has no such GPU. Use device='auto'.")
    return torch.device(device)
