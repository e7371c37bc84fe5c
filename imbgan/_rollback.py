"""Keep an estimator's earlier fit when a new one fails."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def unchanged_on_failure(estimator: object) -> Iterator[None]:
    """Bad input or Ctrl-C must neither cost the user an earlier fit nor leave half of a new one."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        estimator.__dict__ = before
        raise
