"""An array on disk, held by its file's name."""

import mmap
import os
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class MappedFile:
    """A memmap would be pickled whole for each worker, and would hold every page once read."""

    path: str
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int
    strides: tuple[int, ...]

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
        return cls(str(whole.filename), array.shape, array.dtype, offset, array.strides)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> np.ndarray:
        file = np.memmap(self.path, mode="r")
        return np.ndarray(self.shape, self.dtype, file, self.offset, self.strides)[rows].copy()
