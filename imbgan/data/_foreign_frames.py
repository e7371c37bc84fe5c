"""Arrow tables and dask frames, read as pandas frames, which keep each column's own dtype."""

import base64
from typing import Any

from narwhals.dependencies import get_dask_dataframe, get_pyarrow

from .._optional import require


def to_pandas(data: Any) -> tuple[Any, str, str] | None:
    """Return the rows, the kind of container and what is needed to rebuild it, if it is foreign."""
    if (dd := get_dask_dataframe()) and isinstance(data, dd.DataFrame | dd.Series):
        return data.compute(), "dask", str(data.npartitions)
    if not (pa := get_pyarrow()):
        return None
    is_column = isinstance(data, pa.Array | pa.ChunkedArray)
    if not is_column and not isinstance(data, pa.Table | pa.RecordBatch):
        return None
    pd = require("pandas", "Reading Arrow data")
    table = pa.table([data], [""]) if is_column else pa.table(data)
    schema = base64.b64encode(table.schema.serialize()).decode()
    # Arrow cannot yet take rows from a string view.
    plain = [
        f.with_type(pa.large_string()) if f.type == pa.string_view() else f for f in table.schema
    ]
    frame = table.cast(pa.schema(plain)).to_pandas(types_mapper=pd.ArrowDtype, ignore_metadata=True)
    kind = next(
        k
        for k in ("Table", "RecordBatch", "ChunkedArray", "Array")
        if isinstance(data, getattr(pa, k))
    )
    return frame.iloc[:, 0] if is_column else frame, "arrow", f"{kind} {schema}"


def to_dask(rows: Any, detail: str) -> Any:
    dd = require("dask.dataframe", "Writing a dask frame")
    # Without this, dask would turn any column of objects into text.
    with require("dask", "Writing a dask frame").config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(rows, npartitions=int(detail), sort=False)


def to_arrow(rows: Any, detail: str) -> Any:
    pa = require("pyarrow", "Writing Arrow data")
    kind, schema = detail.split()
    schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(schema)))
    columns = [rows] if rows.ndim == 1 else [column for _, column in rows.items()]
    table = pa.table([pa.array(column) for column in columns], schema.names).cast(schema)
    if kind == "Table":
        return table
    arrays = [column.combine_chunks() for column in table.columns]
    if kind == "RecordBatch":
        return pa.record_batch(arrays, schema=schema)
    return arrays[0] if kind == "Array" else table.column(0)
