"""Everything that differs between numpy arrays, pandas and polars. No other file asks which.

narwhals tells the libraries apart and finds their nulls. What must keep a dtype or a header
exactly uses the library's own call, since narwhals has no periods, intervals or repeated names.
"""

import math
from collections.abc import Sequence
from typing import Any

import narwhals as nw
import numpy as np
from narwhals.dependencies import (
    get_pandas,
    get_polars,
    is_pandas_dataframe,
    is_pandas_series,
    is_polars_dataframe,
    is_polars_series,
)

Rows = Any


def is_pandas(rows: Rows) -> bool:
    return is_pandas_dataframe(rows) or is_pandas_series(rows)


def is_polars(rows: Rows) -> bool:
    return is_polars_dataframe(rows) or is_polars_series(rows)


def is_frame(rows: Rows) -> bool:
    return is_pandas_dataframe(rows) or is_polars_dataframe(rows)


def take(rows: Rows, positions: np.ndarray) -> Rows:
    if is_pandas(rows):
        return rows.iloc[positions].reset_index(drop=True)
    return rows[positions]


def concatenate(parts: Sequence[Rows]) -> Rows:
    """Stack rows of one type into a new object."""
    parts = [part for part in parts if len(part)] or parts[:1]
    if is_pandas(parts[0]):
        return get_pandas().concat(parts, ignore_index=True)
    if is_polars(parts[0]):
        return get_polars().concat(parts, rechunk=True)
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
        return get_pandas().concat(columns, axis=1).set_axis(template.columns, axis=1)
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
    if is_pandas_category(column):
        known = column.cat.categories
        column = column.cat.add_categories([v for v in dict.fromkeys(values) if v not in known])
    column = _widened(column, values)
    return replace_rows(column, positions, cast(values, column))


def replace_rows(rows: Rows, positions: np.ndarray, new: Rows) -> Rows:
    order = np.arange(len(rows))
    order[positions] = len(rows) + np.arange(len(positions))
    return take(concatenate([rows, new]), order)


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


def count_listed(column: Rows) -> int:
    """Count the categories that a column's dtype lists, used or not."""
    if is_pandas_category(column):
        return len(column.cat.categories)
    if is_pandas(column) and has_dtype(column, "dictionary"):
        return sum(len(chunk.dictionary) for chunk in column.array.__arrow_array__().chunks)
    if is_polars(column) and has_dtype(column, "enum"):
        return len(column.dtype.categories)
    return len(column.drop_nulls()) if is_polars(column) and has_dtype(column, "categor") else 0


def has_time_unit(column: Rows) -> bool:
    """Tell whether the dtype counts time in a unit of its own."""
    if is_pandas(column) and str(column.dtype).endswith("[pyarrow]"):
        is_zoned = getattr(column.dtype.pyarrow_dtype, "tz", None)
        return has_dtype(column, "timestamp", "duration") and not is_zoned
    return has_dtype(column, "date", "time", "duration", "period")


def times_from_keys(keys: np.ndarray, column: Rows) -> Rows:
    if is_polars(column):
        return type(column)(keys)
    if not is_pandas(column):
        return keys.astype(column.dtype)
    pd = get_pandas()
    if has_dtype(column, "period"):
        return pd.Series(pd.PeriodIndex.from_ordinals(keys, freq=column.dtype.freq))
    unit = getattr(column.dtype, "pyarrow_dtype", column.array).unit
    times = pd.Series(keys.astype(f"{column.dtype.kind}8[{unit}]"))
    zone = getattr(column.dtype, "tz", None)
    return cast(times.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else times, column)


def emptied(column: Rows) -> Rows:
    """Return a column with no rows, and no categories, since a dtype would keep those."""
    empty = take(column, np.arange(0))
    if is_pandas_category(empty):
        return empty.astype(type(empty.dtype)(empty.cat.categories[[]], empty.cat.ordered))
    if is_pandas(empty) and has_dtype(empty, "dictionary"):
        return type(empty)([], dtype=empty.dtype, name=empty.name)
    return empty.cast(str) if is_polars(empty) and has_dtype(empty, "enum") else empty


def is_series(rows: Rows) -> bool:
    return is_pandas_series(rows) or is_polars_series(rows)


def is_pandas_category(column: Rows) -> bool:
    return is_pandas(column) and column.dtype.name == "category"


def find_nulls(column: Rows) -> np.ndarray:
    """Floats may hold NaN beside their nulls."""
    series = nw.from_native(column, series_only=True)
    if has_dtype(column, "float", "double", "halffloat"):
        return np.isnan(series.to_numpy().astype(float, copy=False))
    return series.is_null().to_numpy().astype(bool)


def to_keys(column: Rows) -> np.ndarray:
    """Convert a column with no missing cells. Times become whole numbers of their unit."""
    if is_pandas_category(column):
        return column.to_numpy(dtype=object)
    if is_pandas(column):
        return column.array.asi8 if hasattr(column.array, "asi8") else np.asarray(column)
    if is_polars(column) and (column.dtype.is_temporal() or column.dtype.is_float()):
        return column.to_physical().to_numpy()
    return np.fromiter(column.to_list(), object, len(column)) if is_polars(column) else column


def nulls_like(empty: Rows, n_rows: int) -> Rows:
    return empty.reindex(range(n_rows)) if is_pandas(empty) else empty.clear(n_rows)


def as_text(column: Rows, more: Any) -> Rows:
    """Return a column of texts whose dtype can also hold these."""
    if is_polars(column):
        return column.cast(str)
    return column.astype(str) if is_pandas_category(column) else _widened(column, more)


def _widened(column: Rows, more: Any) -> Rows:
    is_fixed = isinstance(column, np.ndarray) and column.dtype.kind == "U"
    return column.astype(np.result_type(column, np.array(list(more), str))) if is_fixed else column


def index_of(rows: Rows) -> Any:
    return rows.index if is_pandas(rows) else None


def with_index(rows: Rows, index: Any) -> Rows:
    return rows if index is None else rows.set_axis(index)
