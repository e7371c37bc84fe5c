"""The two codecs, which turn images and tables into tensors and back. No networks live here."""

from ._class_rows import ClassRows, some_rows, thin_classes
from ._coarsening import Coarsening
from ._codec import Codec, EncodedRows, identify
from ._columns import CategoryColumn, NumberColumn
from ._curves import NUMBER_STEPS, TIME_STEPS, CurveColumn
from ._encoded import Encoded, ImageLayout, Layout, SignalLayout, TableLayout, for_layout
from ._features import Features, stack_alike
from ._guesses import ERROR_LEVELS, Guesses
from ._image_codec import LINEAR_UP_TO, ImageCodec
from ._new_table import NewTable
from ._pixel_scale import PixelScale
from ._table_codec import TableCodec
