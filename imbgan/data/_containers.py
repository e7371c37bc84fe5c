"""Take rows out of the user's container, and put results back into one like it.

Inside the package, rows are a numpy array or a pandas or polars frame or series.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from narwhals.dependencies import (
    get_pandas,
    is_pandas_dataframe,
    is_pandas_series,
    is_polars_dataframe,
    is_polars_series,
)
from scipy import sparse

from .._optional import require
from ._foreign_frames import to_arrow, to_dask, to_pandas
from ._pillow import check_pillow_images, is_pillow

Rows = Any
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
                device, dtype = self.detail.split()
                rows = torch.from_numpy(rows).to(usable_device(device), getattr(torch, dtype))
        return list(rows) if self.is_list else rows


def usable_device(name: str) -> str:
    """What was fitted on a device that this machine lacks goes to its first GPU, or its CPU."""
    kind, _, index = name.partition(":")
    if kind in ("auto", "cpu"):
        return name
    backend: Any = getattr(torch, kind, None)
    if backend is None or not backend.is_available():
        return "cpu"
    return name if int(index or 0) < max(1, backend.device_count()) else kind


def is_pandas(rows: Rows) -> bool:
    return is_pandas_dataframe(rows) or is_pandas_series(rows)


def is_polars(rows: Rows) -> bool:
    return is_polars_dataframe(rows) or is_polars_series(rows)


def is_frame(rows: Rows) -> bool:
    return is_pandas_dataframe(rows) or is_polars_dataframe(rows)


def unwrap(data: Any, name: str = "X") -> tuple[Rows, Container]:
    """Return the rows of ``data``, without copying where possible, and its container."""
    if is_pandas(data) or is_polars(data):
        return data, Container()
    if (pd := get_pandas()) and isinstance(data, pd.api.extensions.ExtensionArray):
        return pd.Series(data), Container("extension")
    if foreign := to_pandas(data):
        return foreign[0], Container(*foreign[1:])
    if isinstance(data, torch.Tensor):
        dense = data.detach().to_dense().cpu()
        # numpy has no bfloat16.
        array = (dense.float() if dense.dtype == torch.bfloat16 else dense).numpy()
        dtype = str(data.dtype).removeprefix("torch.")
        return array, Container("tensor", f"{data.device} {dtype}")
    if sparse.issparse(data):
        return _densify(data, name), Container("sparse", type(data).__name__)
    if isinstance(data, list | tuple):
        return _stack(data, name)
    if np.ma.is_masked(data):
        raise ValueError(f"{name} is a masked array. Mark its missing cells with NaN instead.")
    if isinstance(data, torch.utils.data.Dataset | torch.utils.data.DataLoader):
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
    if isinstance(first, torch.Tensor):
        array, container = unwrap(torch.stack(list(items)), name)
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
    if not isinstance(item, np.ndarray | torch.Tensor) or item.ndim == 0:
        return "a list or plain value"
    # Widths of float or text stack with no loss, and so do the integers of a table's rows.
    dtype = str(item.dtype).removeprefix("torch.")
    is_exact = item.ndim > 1 and "int" in dtype
    return f"an array of {dtype if is_exact else dtype.rstrip('0123456789')}"


def take(rows: Rows, positions: np.ndarray) -> Rows:
    if is_pandas(rows):
        return rows.iloc[positions].reset_index(drop=True)
    return rows[positions]


def concatenate(parts: Sequence[Rows]) -> Rows:
    """Stack rows of one type into a new object."""
    parts = [part for part in parts if len(part)] or parts[:1]
    if is_pandas(parts[0]):
        import pandas as pd

        return pd.concat(parts, ignore_index=True)
    if is_polars(parts[0]):
        import polars as pl

        return pl.concat(parts, rechunk=True)
    # Text widens to hold made-up identifiers.
    return np.concatenate(parts, dtype=None if parts[0].dtype.kind in "US" else parts[0].dtype)


def column_names(table: Rows) -> list[Any]:
    return list(table.columns) if is_frame(table) else list(range(table.shape[1]))


def feature_names(table: Rows) -> np.ndarray | None:
    """As in scikit-learn, columns count as named only if all their names are text."""
    if is_frame(table) and all(isinstance(name, str) for name in table.columns):
        return np.array(list(table.columns), dtype=object)
    return None


def record_features(estimator: Any, rows: Rows) -> None:
    """Set scikit-learn's attributes for the columns seen in fit."""
    estimator.n_features_in_ = math.prod(rows.shape[1:])
    vars(estimator).pop("feature_names_in_", None)
    if (names := feature_names(rows)) is not None:
        estimator.feature_names_in_ = names


def split_columns(table: Rows) -> list[Rows]:
    if is_pandas(table):
        return [column for _, column in table.items()]
    return table.get_columns() if is_polars(table) else list(table.T)


def join_columns(columns: Sequence[Rows], template: Rows) -> Rows:
    """Put columns side by side under the header of ``template``."""
    if is_pandas(template):
        import pandas as pd

        return pd.concat(columns, axis=1).set_axis(template.columns, axis=1)
    return type(template)(columns) if is_polars(template) else np.stack(columns, axis=1)


def has_dtype(column: Rows, *names: str) -> bool:
    """Tell whether the dtype's name, in any of the libraries, starts with one of ``names``."""
    return str(column.dtype).lower().startswith(names)


def cast(values: Rows, column: Rows) -> Rows:
    """Give ``values`` the container, name and dtype of ``column``."""
    if has_dtype(column, "int", "uint") and has_dtype(values, "float", "double"):
        values = values.round()
    if is_polars(column):
        if not is_polars(values):
            # Left to infer it, older polars takes any integer for a signed one.
            dtype = column.dtype if has_dtype(values, "uint") else None
            values = type(column)(values.tolist(), dtype=dtype, strict=False)
        return values.cast(column.dtype).alias(column.name)
    if is_polars(values):
        values = np.array(values.to_list(), dtype=object)
    if is_pandas(column):
        as_given = object if column.dtype == object else None  # or pandas would look for dates
        return type(column)(values, name=column.name, dtype=as_given).astype(column.dtype)
    return np.asarray(values).astype(column.dtype)


def replace_cells(column: Rows, positions: np.ndarray, values: Rows) -> Rows:
    """Return a column with ``values`` at ``positions``, and every other cell as it was."""
    if not len(positions):
        return column
    if is_pandas(column) and column.dtype.name == "category":
        known = column.cat.categories
        column = column.cat.add_categories([v for v in dict.fromkeys(values) if v not in known])
    if isinstance(column, np.ndarray) and column.dtype.kind == "U":
        column = column.astype(np.result_type(column, np.array(list(values), dtype=str)))
    order = np.arange(len(column))
    order[positions] = len(column) + np.arange(len(positions))
    return take(concatenate([column, cast(values, column)]), order)


def like(template: Rows, matrix: np.ndarray) -> Rows:
    """Give a numeric matrix the header and dtypes of ``template``."""
    if is_pandas(template):
        return type(template)(matrix, columns=template.columns).astype(template.dtypes)
    if is_polars(template):
        return type(template)(matrix, schema=template.columns, orient="row").cast(template.schema)
    return matrix.astype(template.dtype, copy=False)


def bytes_per_row(rows: Rows) -> float:
    if is_pandas(rows):
        return rows.memory_usage(index=False).sum() / len(rows)
    return (rows.estimated_size() if is_polars(rows) else rows.nbytes) / len(rows)
