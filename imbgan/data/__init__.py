"""The user's containers, labels and columns. It imports no torch."""

from ._attributes import AttributeCodec, is_multilabel, read_targets
from ._cells import Cells, hashable, is_missing, is_plain, parse_text, read_cells
from ._column_choice import find_column, find_declared
from ._common_values import COMMON_ROWS
from ._containers import Container, check_lengths, unwrap
from ._datasets import ImageStream, WithAdded, is_dataset, read_images, some_images
from ._forms import Form
from ._frames import (
    Rows,
    bytes_per_row,
    cast,
    column_names,
    concatenate,
    count_listed,
    emptied,
    has_dtype,
    index_of,
    is_frame,
    is_series,
    join_columns,
    like,
    record_features,
    replace_cells,
    replace_rows,
    split_columns,
    take,
    with_index,
)
from ._identifiers import Identifier
from ._inputs import Inputs, label_rows, read_inputs, read_rows, read_weights
from ._labels import LabelCodec, read_labels
from ._pillow import count_pictures, is_pillow
from ._regions import is_marked, read_marks, read_region, take_marks, taken_by
from ._scale import MAX_DECIMALS, Scale, significant, tidy
from ._strategy import (
    cycle,
    forget_sources,
    pick_parents,
    read_counts,
    read_strategy,
    record_sources,
)
from ._table import Table, read_column
from ._text_formats import AmountText, DateText, IsoText
from ._texts import Texts, is_text_column
