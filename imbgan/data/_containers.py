"""Take rows out of the user's container, and put results back into one like it.

Inside the package, rows are a numpy array or a pandas or polars frame or series.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._optional import is_instance, require
from ._foreign_frames import to_arrow, to_dask, to_pandas
from ._frames import Rows, is_frame, is_series
from ._pillow import check_pillow_images, is_pillow

MAX_DENSE_BYTES = 10**9


@dataclass(frozen=True)
class Container:
    """How to turn rows back into what the user passed."""

    kind: str = "plain"
    detail: str = ""
    is_list: bool = False

    def wrap(self, rows: Rows) -> Any:
        match self.kind:
            case "nested":
                return rows.tolist()
            case "extension":
                return rows.array
            case "sparse":
                return getattr(sparse, self.detail)(rows)
            case "pillow":
                return list(map(require("PIL.Image", "Writing images").fromarray, rows))
            case "arrow":
                return to_arrow(rows, self.detail)
            case "dask":
                return to_dask(rows, self.detail)
            case "tensor":
                rows = _to_tensor(rows, *self.detail.split())
        return list(rows) if self.is_list else rows


def _to_tensor(rows: np.ndarray, device: str, dtype: str) -> Any:
    import torch

    from .._devices import usable_device

    return torch.from_numpy(rows).to(usable_device(device), getattr(torch, dtype))


def is_tensor(data: Any) -> bool:
    return is_instance(data, "torch", "Tensor")


def unwrap(data: Any, name: str = "X") -> tuple[Rows, Container]:
    """Return the rows of ``data``, without copying where possible, and its container."""
    if is_frame(data) or is_series(data):
        return data, Container()
    if is_instance(data, "pandas.api.extensions", "ExtensionArray"):
        return sys.modules["pandas"].Series(data), Container("extension")
    if foreign := to_pandas(data):
        return foreign[0], Container(*foreign[1:])
    if is_tensor(data):
        dense, dtype = data.detach().to_dense().cpu(), str(data.dtype).removeprefix("torch.")
        array = (dense.float() if dtype == "bfloat16" else dense).numpy()  # numpy has no bfloat16
        return array, Container("tensor", f"{data.device} {dtype}")
    if sparse.issparse(data):
        return _densify(data, name), Container("sparse", type(data).__name__)
    if isinstance(data, list | tuple):
        return _stack(data, name)
    if np.ma.is_masked(data):
        raise ValueError(f"{name} is a masked array. Mark its missing cells with NaN instead.")
    if is_instance(data, "torch.utils.data", "Dataset", "DataLoader"):
        raise TypeError(
            f"{name} is a torch Dataset or DataLoader, to which rows cannot be added. "
            "Balance a Dataset with ResampledDataset(sampler, dataset), or stack its items into "
            "one array or tensor, and pass the labels as y."
        )
    if hasattr(type(data), "columns"):  # as one array, its columns would lose their own dtypes
        raise TypeError(
            f"{name} is a {type(data).__module__.partition('.')[0]} {type(data).__name__}. "
            "Collect it into a pandas or polars frame, or an Arrow table."
        )
    array = np.asarray(data)
    if array.ndim == 0:
        raise TypeError(
            f"{name} must be an array, list, tensor, sparse matrix or pandas or polars frame. "
            f"Got {type(data).__name__}."
        )
    if array.ndim == 1 and array.dtype == object and len(array) and np.ndim(array[0]) > 1:
        return _stack(list(array), name)
    return array, Container()


def _densify(matrix: Any, name: str) -> np.ndarray:
    n_bytes = int(np.prod(matrix.shape, dtype=object)) * max(matrix.dtype.itemsize, 4)
    if n_bytes > MAX_DENSE_BYTES:
        raise ValueError(
            f"{name} is a sparse matrix that would take {n_bytes / 1e9:.1f} GB when dense; the "
            f"limit is {MAX_DENSE_BYTES / 1e9:g} GB. Reduce its columns first, for example with "
            "TruncatedSVD."
        )
    return matrix.toarray()


def _stack(items: Sequence[Any], name: str) -> tuple[np.ndarray, Container]:
    if not items:
        return np.empty((0, 0)), Container("nested")
    first = items[0]
    _refuse_mixed_items(items, name)
    shapes = {tuple(np.shape(item)) for item in items}
    if len(shapes) > 1:
        a, b = sorted(shapes)[:2]
        raise ValueError(
            f"The rows or images of {name} have mixed sizes, such as {a} and {b}. "
            "Resize them to one shape."
        )
    if is_tensor(first):
        array, container = unwrap(sys.modules["torch"].stack(list(items)), name)
        return array, Container("tensor", container.detail, is_list=True)
    if isinstance(first, np.ndarray):
        return np.stack(items), Container(is_list=True)
    if is_pillow(first):
        return np.stack(items), Container("pillow")
    if np.ndim(first) < 2:
        # One dtype for mixed cells would turn numbers into text, or round large integers.
        cells = np.array(items, dtype=object)
        types = set(map(type, cells.flat))
        if len(types) > 1 or (types == {int} and np.array(items).dtype.kind == "f"):
            return cells, Container("nested")
    return np.array(items), Container("nested")


def _refuse_mixed_items(items: Sequence[Any], name: str) -> None:
    """Stacking would put palette indices beside greys, or 0 to 1 beside 0 to 255."""
    if all(map(is_pillow, items)):
        check_pillow_images(items, name)
        return
    kinds = [_kind_of(item) for item in items]
    for place, kind in enumerate(kinds):
        if kind != kinds[0] or kind == "a masked array":
            raise ValueError(
                f"{name}[{place}] is {kind}"
                + f", but {name}[0] is {kinds[0]}" * (kind != kinds[0])
                + ". Convert them all to plain arrays of one dtype and scale."
            )


def _kind_of(item: Any) -> str:
    if is_pillow(item):
        return f"an image of mode {item.mode}"
    if np.ma.is_masked(item):
        return "a masked array"
    if not (isinstance(item, np.ndarray) or is_tensor(item)) or item.ndim == 0:
        return "a list or plain value"
    # Widths of float or text stack with no loss, and so do the integers of a table's rows.
    dtype = str(item.dtype).removeprefix("torch.")
    is_exact = item.ndim > 1 and "int" in dtype
    return f"an array of {dtype if is_exact else dtype.rstrip('0123456789')}"


def check_lengths(n_rows: int, n_labels: int) -> None:
    if n_rows != n_labels:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: their lengths are {n_rows} and "
            f"{n_labels}."
        )
