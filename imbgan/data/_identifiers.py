"""Identifiers and free text, and what is written in the place of a column that is not kept."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._cells import Cells
from ._frames import Rows, cast, is_series, nulls_like

MIN_VALUES = 20
MIN_DISTINCT = 6  # in a column where no value repeats
ID_NAME = re.compile(r"(?i:(?:^|[^a-z])(?:g?uu?)?id)$|[a-z](?:Id|ID)$|^(?i:id)[_ ]")


def is_mostly_distinct(cells: Cells) -> bool:
    """This decides only how ``fit_resample`` fills a column, and not what is kept of it."""
    counts = np.bincount(cells.indices[cells.indices >= 0], minlength=1)
    if counts.max() == 1:
        return len(counts) >= MIN_DISTINCT
    # One filler, such as "none" or an empty text, must not hide what the other cells are.
    return len(counts) > max(MIN_VALUES, (counts.sum() - counts.max()) / 2 + 1)


def is_named_id(cells: Cells, name: Any) -> bool:
    """A curve through serial numbers would land on real ones, so those get made-up values."""
    is_date = cells.text_format and cells.text_format.is_date
    is_number = not is_date and cells.keys.dtype.kind in "iuf"
    return is_number and bool(ID_NAME.search(str(name).strip())) and not (cells.keys % 1).any()


@dataclass(frozen=True)
class Identifier:
    """Writes missing cells or, where the dtype has none, values that no real row has."""

    first_new: int = -1  # integers count on from here
    direction: int = -1
    repeats: bool = False  # if so, the column may have been meant as a category

    @classmethod
    def fit(cls, cells: Cells) -> "Identifier":
        repeats = bool(len(cells.keys)) and not is_mostly_distinct(cells)
        if not _is_plain_integer(cells.values):
            return cls(repeats=repeats)
        limits, least, most = np.iinfo(cells.keys.dtype), int(cells.keys[0]), int(cells.keys[-1])
        if least >= 0 > limits.min:
            return cls(repeats=repeats)
        has_room_above = limits.max - most >= least - limits.min
        return cls(limits.max, -1, repeats) if has_room_above else cls(limits.min, 1, repeats)

    def made_up(self, empty: Rows, places: np.ndarray) -> Rows:
        """Return a column like ``empty``, for the new rows at these places."""
        if _is_plain_integer(empty):
            steps = (self.direction * places).astype(empty.dtype)
            return cast(np.array(self.first_new, empty.dtype) + steps, empty)
        if is_series(empty):
            return nulls_like(empty, len(places))
        if empty.dtype.kind in "UST":
            return np.char.add("new-", (places + 1).astype(str)).astype(empty.dtype.kind)
        return np.full(len(places), None).astype(empty.dtype)


def _is_plain_integer(column: Rows) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "iu"
