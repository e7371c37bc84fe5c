"""Let the estimators inside one fit, or one prediction, do the same costly work only once."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_results: ContextVar[dict[Any, Any] | None] = ContextVar("shared results", default=None)


@contextmanager
def sharing_work() -> Iterator[None]:
    token = _results.set(shared_results())
    try:
        yield
    finally:
        _results.reset(token)


def shared_results() -> dict[Any, Any]:
    """Outside ``sharing_work``, nothing that is put in here is kept."""
    return {} if (results := _results.get()) is None else results
