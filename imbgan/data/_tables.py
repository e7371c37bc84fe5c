"""Tables of mixed columns <-> float matrices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from torch import Tensor

from ._cells import Cells, parse_numbers, read_cells
from ._column_choice import find_declared
from ._columns import CategoryColumn, NumberColumn
from ._containers import Rows, column_names, has_dtype, join_columns, split_columns, take
from ._encoded import Encoded, TableLayout
from ._identifiers import Identifier, emptied, is_identifier
from ._inputs import Inputs

MAX_CATEGORIES = 100


@dataclass(frozen=True)
class TableCodec:
    """Columns in ``learned`` go through the networks.

    Each generated row also has a donor, a real row of its class. The donor gives it its missing
    cells, and its values in the other columns: constants, and those of very many categories.
    Nothing is kept of ``identifiers``.
    """

    template: Rows  # no rows; carries the header
    values: list[Rows]  # each column's distinct values
    learned: dict[int, NumberColumn | CategoryColumn]  # by position; numbers come first
    donor_classes: np.ndarray  # ascending
    donor_cells: dict[int, np.ndarray]  # of a learned column, only whether it is missing: -1 or 0
    identifiers: dict[int, Identifier]
    min_chunk_rows = 256  # decoding has a cost for each column, whatever the rows

    @classmethod
    def fit_encode(
        cls, rows: Rows, class_indices: np.ndarray, categorical_features: Any = "auto"
    ) -> tuple["TableCodec", Encoded]:
        names = column_names(rows)
        declared = find_declared(names, categorical_features)
        cells = [
            read_column(column, names[j], j in declared)
            for j, column in enumerate(split_columns(rows))
        ]
        identifiers = {
            j: Identifier.fit(column)
            for j, column in enumerate(cells)
            if is_identifier(column, names[j], j in declared)
        }
        kept = {j: column for j, column in enumerate(cells) if j not in identifiers}
        chosen = {j: _choose_codec(column, j in declared) for j, column in kept.items()}
        learned = {
            j: codec
            for kind in (NumberColumn, CategoryColumn)
            for j, codec in chosen.items()
            if isinstance(codec, kind)
        }
        order = np.argsort(class_indices, kind="stable")
        donor_cells = {
            j: column.indices[order].clip(max=0).astype(np.int8)
            if j in learned
            else column.indices[order]
            for j, column in kept.items()
            if (j not in learned and len(column.values) > 1) or (column.indices < 0).any()
        }
        values = [c.values if j in kept else emptied(c.values) for j, c in enumerate(cells)]
        template = take(rows, np.arange(0))
        if identifiers:
            template = join_columns([take(seen, np.arange(0)) for seen in values], template)
        codec = cls(template, values, learned, class_indices[order], donor_cells, identifiers)
        return codec, codec._encode(cells, class_indices)

    @property
    def layout(self) -> TableLayout:
        sizes = tuple(c.width for c in self.learned.values() if isinstance(c, CategoryColumn))
        # Networks need an input, so a table with nothing to learn gets a column of zeros.
        return TableLayout(len(self.learned) - len(sizes) if self.learned else 1, sizes)

    def decode(
        self,
        generated: Tensor,
        class_indices: np.ndarray,
        rng: np.random.Generator,
        real: Inputs | None = None,
        start: int = 0,
    ) -> Rows:
        """Identifiers come from the donors in ``real``, or are made up, counting from ``start``."""
        floats = generated.cpu().numpy()
        first = np.searchsorted(self.donor_classes, class_indices, side="left")
        donors = rng.integers(
            first, np.searchsorted(self.donor_classes, class_indices, side="right")
        )
        positions = dict.fromkeys(range(len(self.values)), np.zeros(len(class_indices), dtype=int))
        positions |= {j: donated[donors] for j, donated in self.donor_cells.items()}
        for j, span in self.spans().items():
            decoded = self.learned[j].decode(floats[:, span])
            positions[j] = np.where(positions[j] < 0, -1, decoded)
        own = self._identify(donors, real, start)
        columns = [
            own[j] if j in own else take(seen, positions[j] % len(seen))
            for j, seen in enumerate(self.values)
        ]
        return join_columns(columns, self.template)

    def _identify(self, donors: np.ndarray, real: Inputs | None, start: int) -> dict[int, Rows]:
        if real is None or not self.identifiers:
            places = start + np.arange(len(donors))
            return {
                j: column.made_up(self.values[j], places) for j, column in self.identifiers.items()
            }
        columns = split_columns(real.X)
        return {j: take(columns[j], real.by_class[donors]) for j in self.identifiers}

    def is_category(self, j: int) -> bool:
        """A column of two texts or bools is learned as a number, but has nothing between them."""
        learned = self.learned[j]
        return isinstance(learned, CategoryColumn) or (
            len(learned.grid) == 2 and not read_cells(self.values[j]).is_numeric
        )

    def spans(self) -> dict[int, slice]:
        ends = np.cumsum([codec.width for codec in self.learned.values()])
        return {
            j: slice(end - codec.width, end)
            for (j, codec), end in zip(self.learned.items(), ends, strict=True)
        }

    def _encode(self, cells: list[Cells], class_indices: np.ndarray) -> Encoded:
        floats = np.zeros((len(class_indices), len(self.layout.cell_sizes)), dtype=np.float32)
        observed = np.ones(floats.shape, dtype=bool)
        for place, (j, codec) in enumerate(self.learned.items()):
            floats[:, place] = codec.encode(_fill_gaps(cells[j].indices, class_indices, seed=j))
            observed[:, place] = cells[j].indices >= 0
        return Encoded.from_cells(floats, observed, self.layout)


def read_column(column: Rows, name: Any, is_declared: bool) -> Cells:
    cells = read_cells(column)
    if cells.keys.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if cells.keys.dtype.kind == "f" and np.isinf(cells.keys).any():
        raise ValueError(f"Column {name!r} contains infinity. Replace it with a number or NaN.")
    is_text = cells.keys.dtype.kind in "OUT" and not has_dtype(column, "categor", "enum")
    return parse_numbers(cells) if is_text and not is_declared else cells


def _choose_codec(cells: Cells, is_declared: bool) -> NumberColumn | CategoryColumn | None:
    n_values = len(cells.keys)
    if n_values < 2:
        return None
    if n_values == 2 or (cells.is_numeric and not is_declared):
        return NumberColumn.fit(cells)
    return CategoryColumn(n_values) if n_values <= MAX_CATEGORIES else None


def _fill_gaps(cell_indices: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    """Fill missing cells with draws from their class, since a mean would teach a false spike."""
    rng, filled, present = np.random.default_rng(seed), cell_indices.copy(), cell_indices >= 0
    for class_index in np.unique(classes[~present]):
        own = classes == class_index
        pool = cell_indices[own & present] if (own & present).any() else cell_indices[present]
        filled[own & ~present] = rng.choice(pool, (own & ~present).sum())
    return filled
