"""Rows of several sets in one space, where distances between them mean something."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from ..data import Rows, Table, column_names, concatenate, is_frame
from ._image_codec import ImageCodec
from ._table_codec import TableCodec

LARGEST_SIDE = 32
CHUNK_ROWS = 256


class Features:
    """Tables are standardised and one-hot, with no identifiers. Large images are shrunk."""

    def __init__(self, sets: Sequence[Rows], channel_axis: Any = "auto") -> None:
        self.rows = rows = stack_alike(sets)
        self._starts = np.cumsum([0, *map(len, sets)])
        self.table = Table.read(rows) if len(rows.shape) == 2 else None
        self.codec: ImageCodec | TableCodec
        if self.table is None:
            self.codec = ImageCodec.fit(rows, channel_axis=channel_axis)
            self._encoded = self.codec.encode(rows)
        else:
            self.codec = TableCodec.fit(self.table)
            self._encoded = self.codec.encode(self.table, np.zeros(len(rows), dtype=int))
        observed = self._encoded.observed
        self._has_gaps = None if observed is None else ~observed.all(0)

    def of(self, which_set: int, positions: np.ndarray) -> np.ndarray:
        chunks = torch.tensor(self._starts[which_set] + positions).split(CHUNK_ROWS)
        return torch.cat([self._describe(chunk) for chunk in chunks]).numpy()

    def cells(self, which_set: int, positions: np.ndarray) -> np.ndarray:
        assert self.table is not None
        return self.table.matrix[self._starts[which_set] + positions]

    def _describe(self, chunk: torch.Tensor) -> torch.Tensor:
        rows, observed = self._encoded[chunk], self._encoded.observed
        if observed is None:
            return _shrink(rows).flatten(1)
        # Where cells are missing counts, and their stand-in values do not.
        gaps = ~observed[chunk][:, self._has_gaps]
        return torch.cat([rows * self._encoded.observed_at(chunk), gaps], 1)


def stack_alike(sets: Sequence[Rows]) -> Rows:
    """Stack real and generated rows, which may differ in dtype but not in shape or columns."""
    first = sets[0]
    for rows in sets[1:]:
        if type(rows) is not type(first) or rows.shape[1:] != first.shape[1:]:
            raise ValueError(
                f"Generated rows must be like the real ones, but they are {type(rows).__name__} "
                f"of shape {rows.shape}, against {type(first).__name__} of shape {first.shape}."
            )
        if is_frame(first) and column_names(rows) != column_names(first):
            raise ValueError(
                "Generated rows must have the same columns as the real ones, in order."
            )
    return concatenate(sets) if is_frame(first) else np.concatenate(sets)


def _shrink(rows: torch.Tensor) -> torch.Tensor:
    if rows.ndim == 2:
        return rows
    height, width = rows.shape[2:]
    return F.adaptive_avg_pool2d(rows, (min(height, LARGEST_SIDE), min(width, LARGEST_SIDE)))
