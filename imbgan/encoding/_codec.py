"""What the codecs of images and of tables both offer.

Networks work on floats. Rules and checks work on quantised rows: a table's cell indices, or
channels-first pixels in the user's own range.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
from torch import Tensor

from ..data import Container, Identifier, Inputs, Rows, split_columns, take
from ._encoded import Encoded, Layout


class Codec(Protocol):
    min_chunk_rows: ClassVar[int]

    @property
    def template(self) -> Rows:
        """No rows, in the user's dtypes and shape."""

    @property
    def layout(self) -> Layout: ...

    @property
    def identifiers(self) -> Mapping[int, Identifier]:
        """The columns of which no value is kept."""

    def read(self, X: Any, any_size: bool = False) -> tuple["EncodedRows", Container]:
        """Check and encode rows that the fit has not seen."""

    def blur(self, generated: Tensor, labels: np.ndarray, rng: np.random.Generator) -> Tensor:
        """Move generated values off the ranks of real ones."""

    def quantize(self, generated: Tensor) -> np.ndarray: ...

    def write(
        self, quantized: np.ndarray, amounts: dict[int, np.ndarray], own: dict[int, Rows]
    ) -> Rows:
        """``amounts`` gives some columns numbers, seen or not, and ``own`` others their cells."""


@dataclass
class EncodedRows:
    """Real rows, from which variants are made. ``places`` are positions among them."""

    codec: Codec
    rows: Rows
    encoded: Encoded

    def complete(self, places: np.ndarray, quantized: np.ndarray) -> np.ndarray:
        """Give variants whatever they must keep of their rows."""
        return quantized

    def fits(self, places: np.ndarray, quantized: np.ndarray) -> np.ndarray | bool:
        """Mark the variants that still have it."""
        return True

    def varied(
        self, places: np.ndarray, quantized: np.ndarray, amounts: dict[int, np.ndarray]
    ) -> Rows:
        own = {j: take(split_columns(self.rows)[j], places) for j in self.codec.identifiers}
        return self.codec.write(quantized, amounts, own)


def identify(
    codec: Codec, labels: np.ndarray, real: Inputs | None, rng: np.random.Generator, start: int = 0
) -> dict[int, Rows]:
    """Take identifiers from classmates in ``real``, or make them up from ``start`` on."""
    if not codec.identifiers:
        return {}
    if real is None:
        places, empty = start + np.arange(len(labels)), split_columns(codec.template)
        return {j: kind.made_up(empty[j], places) for j, kind in codec.identifiers.items()}
    firsts = (real.counts.cumsum() - real.counts)[labels]
    donors, columns = (
        real.by_class[firsts + rng.integers(real.counts[labels])],
        split_columns(real.X),
    )
    return {j: take(columns[j], donors) for j in codec.identifiers}
