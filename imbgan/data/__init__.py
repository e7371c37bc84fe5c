"""User data <-> tensors. No networks live here."""

from ._cells import find_missing, is_missing
from ._containers import (
    Container,
    Rows,
    bytes_per_row,
    concatenate,
    feature_names,
    is_frame,
    like,
    split_columns,
    take,
    unwrap,
    usable_device,
)
from ._encoded import Encoded, ImageLayout, Layout, TableLayout
from ._images import ImageCodec
from ._inputs import Inputs, read_inputs, read_rows
from ._labels import LabelCodec, read_labels
from ._tables import TableCodec

Codec = ImageCodec | TableCodec

__all__ = [
    "Codec",
    "Container",
    "Encoded",
    "ImageCodec",
    "ImageLayout",
    "Inputs",
    "LabelCodec",
    "Layout",
    "Rows",
    "TableCodec",
    "TableLayout",
    "bytes_per_row",
    "concatenate",
    "feature_names",
    "find_missing",
    "is_frame",
    "is_missing",
    "like",
    "read_inputs",
    "read_labels",
    "read_rows",
    "split_columns",
    "take",
    "unwrap",
    "usable_device",
]
