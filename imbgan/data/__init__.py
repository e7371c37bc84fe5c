"""User data <-> tensors. No networks live here."""

from ._attributes import AttributeCodec, is_multilabel
from ._cells import Cells, find_missing, is_missing, parse_text, read_cells
from ._class_rows import ClassRows, thin_classes
from ._coarsening import Coarsening
from ._column_choice import find_column, find_declared
from ._columns import CategoryColumn, NumberColumn
from ._common_values import COMMON_ROWS
from ._containers import (
    Container,
    Rows,
    bytes_per_row,
    column_names,
    concatenate,
    has_dtype,
    is_frame,
    is_pandas,
    is_polars,
    like,
    record_features,
    split_columns,
    take,
    unwrap,
    usable_device,
)
from ._curves import NUMBER_STEPS, TIME_STEPS, CurveColumn
from ._datasets import ImageStream, is_dataset
from ._encoded import Encoded, ImageLayout, Layout, SignalLayout, TableLayout, for_layout
from ._features import Features, stack_alike
from ._forms import Form
from ._guesses import ERROR_LEVELS, Guesses
from ._identifiers import Identifier
from ._images import ImageCodec
from ._inputs import Inputs, label_rows, read_inputs, read_rows
from ._labels import LabelCodec, read_labels
from ._new_rows import NewTable, read_new_rows
from ._pillow import count_pictures
from ._pixel_scale import PixelScale
from ._scale import MAX_DECIMALS, Scale, significant
from ._table import Table
from ._table_codec import TableCodec
from ._text_formats import AmountText, DateText, IsoText
from ._texts import Texts, is_text_column

Codec = ImageCodec | TableCodec

__all__ = [
    "COMMON_ROWS",
    "ERROR_LEVELS",
    "MAX_DECIMALS",
    "NUMBER_STEPS",
    "TIME_STEPS",
    "AmountText",
    "AttributeCodec",
    "CategoryColumn",
    "Cells",
    "ClassRows",
    "Coarsening",
    "Codec",
    "Container",
    "CurveColumn",
    "DateText",
    "Encoded",
    "Features",
    "Form",
    "Guesses",
    "Identifier",
    "ImageCodec",
    "ImageLayout",
    "ImageStream",
    "Inputs",
    "IsoText",
    "LabelCodec",
    "Layout",
    "NewTable",
    "NumberColumn",
    "PixelScale",
    "Rows",
    "Scale",
    "SignalLayout",
    "Table",
    "TableCodec",
    "TableLayout",
    "Texts",
    "bytes_per_row",
    "column_names",
    "concatenate",
    "count_pictures",
    "find_column",
    "find_declared",
    "find_missing",
    "for_layout",
    "has_dtype",
    "is_dataset",
    "is_frame",
    "is_missing",
    "is_multilabel",
    "is_pandas",
    "is_polars",
    "is_text_column",
    "label_rows",
    "like",
    "parse_text",
    "read_cells",
    "read_inputs",
    "read_labels",
    "read_new_rows",
    "read_rows",
    "record_features",
    "significant",
    "split_columns",
    "stack_alike",
    "take",
    "thin_classes",
    "unwrap",
    "usable_device",
]
