"""Codecs, synthesizers and user values <-> what torch's restricted loader accepts.

Text, numbers, None, lists and tensors stand for themselves. Anything else is a tuple of a tag
and its parts. Tags, and the field names of records, are part of the file format.
"""

import datetime as dt
import io
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import torch

from .._optional import require
from .._savable import Savable
from ..data import (
    AmountText,
    AttributeCodec,
    Container,
    DateText,
    Form,
    Identifier,
    IsoText,
    LabelCodec,
    Scale,
    is_frame,
    is_series,
)
from ..decisions import Blend, Calibration, Curve, Decision, OperatingPoint
from ..encoding import (
    CategoryColumn,
    CurveColumn,
    ImageCodec,
    ImageLayout,
    NumberColumn,
    PixelScale,
    SignalLayout,
    TableCodec,
    TableLayout,
)
from ..nn import load_tensors
from ._plain_pandas import join_pandas, split_pandas

RECORDS: dict[str, Any] = {
    "table codec": TableCodec,
    "image codec": ImageCodec,
    "label codec": LabelCodec,
    "attribute codec": AttributeCodec,
    "number column": NumberColumn,
    "category column": CategoryColumn,
    "curve column": CurveColumn,
    "scale": Scale,
    "form": Form,
    "amount text": AmountText,
    "date text": DateText,
    "iso text": IsoText,
    "identifier": Identifier,
    "pixel scale": PixelScale,
    "container": Container,
    "table layout": TableLayout,
    "signal layout": SignalLayout,
    "image layout": ImageLayout,
    "calibration": Calibration,
    "decision": Decision,
    "blend": Blend,
    "curve": Curve,
    "operating point": OperatingPoint,
}


def build_part(kind: str, settings: dict[str, Any], tensors: dict[str, torch.Tensor]) -> Any:
    if kind not in Savable.kinds:
        raise ValueError(f"The file needs a part named {kind}. Import the module that defines it.")
    part: Any = Savable.kinds[kind](**settings)
    # A default must never stand in for what the file lacks: it may have been retuned since.
    if lacking := {*part.settings(), *part.own_tensors()} - {*settings, *tensors}:
        raise ValueError(f"The file's {kind} lacks {sorted(lacking)}.")
    load_tensors(part, tensors)
    return part


def _join_polars(stream: bytes, is_table: bool) -> Any:
    table = require("polars", "A sampler that was fitted on polars data").read_ipc(
        io.BytesIO(stream)
    )
    return table if is_table else table.to_series()


def _join_datetime(text: str, zone: str | None) -> dt.datetime:
    stamp = dt.datetime.fromisoformat(text)
    return stamp.astimezone(ZoneInfo(zone)) if zone else stamp


JOINERS: dict[str, Callable[..., Any]] = {
    "tuple": tuple,
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "record": lambda name, fields: RECORDS[name](**fields),
    "part": build_part,
    "bytes": lambda tensor: tensor.numpy().tobytes(),
    "array": lambda dtype, shape, raw: np.frombuffer(raw, dtype).reshape(shape).copy(),
    "objects": lambda shape, items: np.fromiter(items, object, len(items)).reshape(shape),
    "strings": lambda objects: objects.astype(np.dtypes.StringDType()),
    "numpy scalar": lambda array: array[()],
    "datetime": _join_datetime,
    "date": dt.date.fromisoformat,
    "time": dt.time.fromisoformat,
    "timedelta": dt.timedelta,
    "decimal": Decimal,
    "uuid": UUID,
    "polars": _join_polars,
    "pandas": join_pandas,
}


def to_plain(value: Any) -> Any:
    if value is None or type(value) in (bool, int, float, str, torch.Tensor):
        return value
    if type(value) is list:
        return [to_plain(item) for item in value]
    tag, *parts = _split(value)
    return (tag, *map(to_plain, parts))


def from_plain(plain: Any, joiners: dict[str, Callable[..., Any]] = JOINERS) -> Any:
    if isinstance(plain, list):
        return [from_plain(item, joiners) for item in plain]
    if isinstance(plain, tuple):
        return joiners[plain[0]](*(from_plain(part, joiners) for part in plain[1:]))
    return plain


def _split(value: Any) -> tuple[Any, ...]:
    if type(value).__module__.startswith("pandas"):
        return "pandas", *split_pandas(value)
    if is_frame(value) or is_series(value):
        table = value if is_frame(value) else value.to_frame()
        return "polars", table.write_ipc(None).getvalue(), is_frame(value)
    for name, record in RECORDS.items():
        if type(value) is record:
            return "record", name, vars(value)
    match value:
        case Savable():
            return "part", type(value).__name__, value.settings(), value.own_tensors()
        case np.ndarray() if value.dtype == object:
            return "objects", value.shape, list(value.flat)
        case np.ndarray() if value.dtype.kind == "T":
            return "strings", value.astype(object)
        case np.ndarray():
            return "array", value.dtype.str, value.shape, value.tobytes()
        case np.generic():
            return "numpy scalar", np.array(value)
        case tuple() | range():
            return "tuple", list(value)
        case dict():
            return "dict", list(value), list(value.values())
        case bytes():
            return "bytes", torch.tensor(np.frombuffer(value, np.uint8))
        case dt.datetime():
            return "datetime", value.isoformat(), getattr(value.tzinfo, "key", None)
        case dt.date() | dt.time():
            return "date" if isinstance(value, dt.date) else "time", value.isoformat()
        case dt.timedelta():
            return "timedelta", value.days, value.seconds, value.microseconds
        case Decimal() | UUID():
            return "decimal" if isinstance(value, Decimal) else "uuid", str(value)
    raise TypeError(
        f"A value of type {type(value).__name__} cannot be saved: {value!r}. Convert its column "
        "to text or numbers, or pickle the sampler instead."
    )
