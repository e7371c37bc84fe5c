"""An array on disk, held by its file's name."""

import mmap
import os
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

N_PROBES = 16


@dataclass(frozen=True)
class MappedFile:
    """A memmap would be pickled whole for each worker, and would hold every page once read."""

    path: str
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int
    strides: tuple[int, ...]
    inode: int
    checksum: int  # of a few rows, since a copy of the file on another machine is as good

    @classmethod
    def of(cls, array: Any) -> Any:
        """Return anything but a view of a named file as it is."""
        whole = array
        while isinstance(getattr(whole, "base", None), np.ndarray):
            whole = whole.base
        is_mapped = isinstance(whole, np.memmap) and isinstance(whole.base, mmap.mmap)
        if not is_mapped or whole.mode == "c" or not os.path.isfile(whole.filename or ""):
            return array
        offset = whole.offset + array.ctypes.data - whole.ctypes.data
        layout = array.shape, array.dtype, offset, array.strides
        mapped = cls(str(whole.filename), *layout, os.stat(whole.filename).st_ino, _checksum(array))
        return mapped if mapped._holds_the_rows() else array

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> np.ndarray:
        if os.stat(self.path).st_ino != self.inode and not self._holds_the_rows():
            raise ValueError(f"{self.path} was replaced by another file while it was in use.")
        return self._open()[rows].copy()

    def _open(self) -> np.ndarray:
        file = np.memmap(self.path, mode="r")
        return np.ndarray(self.shape, self.dtype, file, self.offset, self.strides)

    def _holds_the_rows(self) -> bool:
        try:
            return _checksum(self._open()) == self.checksum
        except (TypeError, ValueError):  # it is too short for them
            return False


def _checksum(array: np.ndarray) -> int:
    return zlib.crc32(array[:: len(array) // N_PROBES + 1].tobytes())
