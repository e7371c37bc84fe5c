"""Checks that keep real rows, and rare real values, out of what ``sample`` gives."""

import zlib
from typing import Any

import numpy as np

from .._savable import Savable
from ..data import COMMON_ROWS, Scale
from ..encoding import Coarsening
from ..rules import Donors
from ._guard import Check

# A file must not tell who was in training, so one row in this many, real or not, matches a mark.
TABLE_ODDS = 16
IMAGE_ODDS = 64  # to try an image against the marks, one must already have it
OUT_OF_REACH = 1e12  # a row among this many like it is never drawn by chance, and needs no mark


class PoolRareValues(Check):
    """A category that few rows hold becomes its column's commonest, before any rule sees it."""

    aliases: dict[int, np.ndarray]

    def __call__(self, quantized: np.ndarray, labels: Any = None, donors: Any = None) -> bool:
        for j, alias in self.aliases.items():
            quantized[:, j] = alias[quantized[:, j].astype(int)]
        return True


class RowHash(Savable):
    columns: tuple[int, ...]
    scales: dict[int, Scale]
    pool: PoolRareValues

    def __call__(self, quantized: np.ndarray) -> np.ndarray:
        self.pool(cells := quantized.astype(float, order="F"))
        hashes = np.zeros(len(cells), dtype=np.uint64)
        for j in self.columns:
            own = self.scales[j].amounts(cells[:, j]) if j in self.scales else cells[:, j] // 1
            hashes = _mixed(hashes ^ (np.nan_to_num(own, nan=np.inf) + 0.0).view(np.uint64))
        return hashes


class ImageHash(Savable):
    dtype: str

    def __call__(self, quantized: np.ndarray) -> np.ndarray:
        # Adding zero makes -0.0 the same bytes as 0.0.
        images = (np.ascontiguousarray(image + False, self.dtype) for image in quantized)
        return _mixed(np.fromiter((zlib.crc32(image.data) for image in images), np.uint64))


class RefuseRealRows(Check):
    """Knows the real rows by marks that are too short to name them. Common rows may pass."""

    hash: Any
    marks: np.ndarray
    common: np.ndarray  # whole hashes, since a false match must not bar these
    fault = "repeat a real row"

    @classmethod
    def of_images(cls, images: np.ndarray) -> Check:
        hash = ImageHash(images.dtype.str)
        return cls._of(hash, images, IMAGE_ODDS)

    @classmethod
    def of_table(cls, coarsening: Coarsening, worked_out: set[int]) -> Check:
        kept, positions = coarsening.kept, coarsening.positions(coarsening.table.matrix)
        scales = {j: curve.scale for j, curve in kept.curves.items()}
        columns = tuple(j for j in range(len(kept.values)) if j not in kept.identifiers)
        hash, alike = RowHash(columns, scales, PoolRareValues(kept.aliases)), 0.0
        for j in scales.keys() - worked_out:
            alike += np.log(np.append(scales[j].sizes, 1))[positions[:, j].astype(int)]
        is_in_reach = np.broadcast_to(alike < np.log(OUT_OF_REACH), len(positions))
        return cls._of(hash, positions[is_in_reach], TABLE_ODDS)

    @classmethod
    def _of(cls, hash: Any, quantized: np.ndarray, odds: int) -> Check:
        distinct, counts = np.unique(hash(quantized), return_counts=True)
        rare = distinct[counts < COMMON_ROWS]
        is_marked = np.zeros(8 * (odds * len(rare) // 8 + 1), dtype=bool)
        is_marked[rare % len(is_marked)] = True
        return cls(hash, np.packbits(is_marked), distinct[counts >= COMMON_ROWS])

    def __call__(
        self, quantized: np.ndarray, labels: np.ndarray, donors: Donors
    ) -> np.ndarray | bool:
        if not self.marks.any():
            return True
        hashes, is_marked = self.hash(quantized), np.unpackbits(self.marks).view(bool)
        return ~is_marked[hashes % len(is_marked)] | np.isin(hashes, self.common)


def _mixed(hashes: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser. Saved marks depend on it, so it may never change."""
    hashes = hashes + np.uint64(0x9E3779B97F4A7C15)
    hashes = (hashes ^ hashes >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    hashes = (hashes ^ hashes >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return hashes ^ hashes >> np.uint64(31)
