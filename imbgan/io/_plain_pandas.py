"""Take pandas objects apart into numpy and Python values, and put them together again."""

import datetime
from typing import Any

from .._optional import require


def split_pandas(value: Any) -> tuple[Any, ...]:
    import pandas as pd

    match value:
        case pd.DataFrame():
            return "frame", value.columns, [column for _, column in value.items()]
        case pd.MultiIndex():
            return "multi-index", list(value), list(value.names)
        case pd.RangeIndex():
            return "range", value.start, value.stop, value.step, value.name
        case pd.Index():
            return "index", pd.Series(value)
        case pd.Series():
            return "series", value.name, *_split_values(value)
        case pd.Timestamp():
            return "timestamp", value.to_datetime64(), value.tz and zone_name(value.tz)
        case pd.Timedelta():
            return "timedelta", value.to_timedelta64()
        case pd.Period():
            return "period", value.ordinal, value.freqstr
        case pd.Interval():
            return "interval", value.left, value.right, value.closed
    if value is pd.NA or value is pd.NaT:
        return ("NA" if value is pd.NA else "NaT",)
    raise TypeError(f"A pandas {type(value).__name__} cannot be saved. Pickle the sampler instead.")


def zone_name(zone: Any) -> str:
    """Name a time zone so that pandas finds it again, whichever library it came from."""
    if (offset := zone.utcoffset(None)) is not None and str(zone) != "UTC":
        return "UTC" if not offset else str(datetime.timezone(offset))
    if not type(zone).__module__.startswith("dateutil"):
        return str(zone)
    if not hasattr(zone, "_filename"):
        raise TypeError(f"The time zone {zone} has no name. Convert to one such as 'Europe/Paris'.")
    return "dateutil/" + zone._filename.rpartition("zoneinfo/")[2]


def join_pandas(kind: str, *parts: Any) -> Any:
    pd = require("pandas", "A sampler that was fitted on pandas data")

    match kind, parts:
        case "frame", (header, columns):
            return pd.concat(columns, axis=1).set_axis(header, axis=1)
        case "multi-index", (keys, names):
            return pd.MultiIndex.from_tuples(keys, names=names)
        case "range", (start, stop, step, name):
            return pd.RangeIndex(start, stop, step, name=name)
        case "index", (series,):
            return pd.Index(series, dtype=series.dtype)
        case "series", (name, *described):
            values = _join_values(*described)
            return pd.Series(values, dtype=values.dtype, name=name)
        case "timestamp", (utc, zone):
            return pd.Timestamp(utc, tz="UTC").tz_convert(zone)
        case "timedelta", (span,):
            return pd.Timedelta(span)
        case "period", (ordinal, frequency):
            return pd.Period(ordinal=ordinal, freq=frequency)
        case "interval", _:
            return pd.Interval(*parts)
    return {"NA": pd.NA, "NaT": pd.NaT}[kind]


def _split_values(series: Any) -> tuple[Any, ...]:
    import pandas as pd

    match dtype := series.dtype:
        case pd.CategoricalDtype():
            return "category", series.cat.codes.to_numpy(), dtype.categories, dtype.ordered
        case pd.SparseDtype():
            return "sparse", series.sparse.to_dense().to_numpy(), dtype.fill_value
        case pd.DatetimeTZDtype():
            return "zoned", series.dt.tz_convert(None).to_numpy(), zone_name(dtype.tz)
        case pd.StringDtype():
            return "text", series.to_numpy(object), dtype.storage, dtype.na_value
        case pd.ArrowDtype():
            import pyarrow as pa

            table, sink = pa.table({"values": pa.array(series)}), pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, table.schema) as writer:
                writer.write_table(table)
            return "arrow", sink.getvalue().to_pybytes()
        case pd.api.extensions.ExtensionDtype():
            return "extension", series.to_numpy(object), str(dtype)
    return "numpy", series.to_numpy()


def _join_values(kind: str, values: Any, *details: Any) -> Any:
    import pandas as pd

    match kind:
        case "category":
            return pd.Categorical.from_codes(values, *details)
        case "sparse":
            return pd.arrays.SparseArray(values, fill_value=details[0])
        case "zoned":
            return pd.array(values).tz_localize("UTC").tz_convert(*details)
        case "text":
            return pd.array(values, pd.StringDtype(*details))
        case "arrow":
            pa = require("pyarrow", "A sampler that was fitted on Arrow data")
            return pd.arrays.ArrowExtensionArray(pa.ipc.open_stream(values).read_all()["values"])
        case "extension":
            return pd.array(values, *details)
    return values
