"""Take strings out of the user's container, and put more back."""

from typing import Any

import numpy as np

from ._cells import is_missing
from ._containers import Container, unwrap
from ._frames import Rows, as_text, cast, concatenate, join_columns, split_columns
from ._inputs import Inputs, label_rows


def is_text_column(X: Any) -> bool:
    is_flat = isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1
    return is_flat and isinstance(next(iter(X), None), str)


class Texts:
    def __init__(self, X: Any) -> None:
        if isinstance(X, list | tuple):
            # An array of strings would pad every text to the longest.
            self.rows, self._container = np.array(X, dtype=object), Container("nested")
        else:
            self.rows, self._container = unwrap(X)
        self._is_table = len(self.rows.shape) > 1
        if self.rows.shape[1:] not in ((), (1,)):
            raise ValueError(f"X must be one column of texts. Got shape {self.rows.shape}.")
        self._column: Rows = split_columns(self.rows)[0] if self._is_table else self.rows
        self.strings: list[str] = list(self._column)
        for place, text in enumerate(self.strings):
            if not isinstance(text, str):
                fault = "is missing" if is_missing(text) else f"is a {type(text).__name__}"
                raise ValueError(f"X must hold strings, but text {place} {fault}: {text!r}.")

    def labelled(self, y: Any, unlabeled: Any = None) -> Inputs:
        return label_rows(self.rows, self._container, y, unlabeled)

    def extended(self, added: list[str]) -> Any:
        """Categories become plain text, and fixed-width strings widen, to hold the new ones."""
        new = np.array(added, dtype=object)
        column = as_text(self._column, new)
        whole = concatenate([column, cast(new, column)])
        return self._container.wrap(join_columns([whole], self.rows) if self._is_table else whole)
