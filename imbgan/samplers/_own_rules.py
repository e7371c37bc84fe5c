"""The user's own rules: functions that say which rows are allowed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _constraints as allowed
from .._constraints import Constraint
from ..data import Container, Rows

UNSAVED = "a function that was not saved"
_ITEM = allowed.one_of("auto", UNSAVED) | allowed.CALLABLE
RULES = Constraint(
    "'auto', None, a function or a list of functions",
    (allowed.one_of(None, False) | _ITEM | allowed.list_of(_ITEM, "")).accepts,
)


@dataclass(frozen=True)
class OwnRules:
    finds_rules: bool
    functions: list[Callable[[Any], Any]]

    @classmethod
    def read(cls, setting: Any) -> "OwnRules":
        items = list(setting) if isinstance(setting, list | tuple) else [setting]
        if UNSAVED in items:
            raise ValueError(
                "This sampler had a function in `rules`, which a file cannot hold. Give it again "
                "with set_params(rules=function), or do without it with set_params(rules='auto')."
            )
        return cls(bool(setting), list(filter(callable, items)))

    def names(self) -> list[str]:
        return [getattr(function, "__name__", repr(function)) for function in self.functions]

    def allow(self, rows: Rows, container: Container) -> np.ndarray:
        is_allowed = np.ones(n_rows := len(rows), dtype=bool)
        X = container.wrap(rows) if self.functions else None
        for function, name in zip(self.functions, self.names(), strict=True):
            marks = np.asarray(function(X))
            if marks.shape != (n_rows,) or marks.dtype != bool:
                raise ValueError(
                    f"The rule {name} must return one bool for each of the {n_rows} rows that it "
                    f"is given. Got {marks.dtype} values of shape {marks.shape}."
                )
            is_allowed &= marks
        return is_allowed


def describe_for_file(setting: Any) -> Any:
    items = setting if isinstance(setting, list | tuple) else [setting]
    return UNSAVED if any(map(callable, items)) else setting
