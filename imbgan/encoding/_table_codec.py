"""Tables of mixed columns <-> float matrices."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from torch import Tensor

from ..data import (
    Container,
    Form,
    Identifier,
    Rows,
    Table,
    emptied,
    join_columns,
    read_cells,
    read_rows,
    replace_cells,
    take,
)
from ._columns import CategoryColumn, NumberColumn
from ._curves import CurveColumn
from ._encoded import Encoded, TableLayout
from ._new_table import NewTable

MAX_CATEGORIES = 100


@dataclass(frozen=True)
class TableCodec:
    """Columns in ``learned`` go through the networks. Nothing is kept of ``identifiers``.

    In a column that has a curve, a quantised cell is a position on it.
    """

    template: Rows  # no rows; carries the header
    values: list[Rows]  # each column's distinct values; beside a curve, only its missing one
    learned: dict[int, Any]  # each column's codec, by position; numbers come first
    identifiers: dict[int, Identifier]
    forms: dict[int, Form]
    aliases: dict[int, np.ndarray]  # for each category: itself, or the commonest if it is not kept
    min_chunk_rows: ClassVar[int] = 256  # writing has a cost for each column

    @classmethod
    def fit(cls, table: Table, numbers: Mapping[int, NumberColumn] | None = None) -> "TableCodec":
        """Keep every value but identifiers. ``numbers`` has any columns that are already fitted."""
        given = numbers or {}
        chosen = {j: given.get(j) or _choose_codec(table, j) for j in range(len(table.names))}
        learned = {
            j: codec
            for is_category in (False, True)
            for j, codec in chosen.items()
            if codec and isinstance(codec, CategoryColumn) == is_category
        }
        values = [column.values for column in table.columns]
        whole = cls(table.header, values, learned, {}, table.forms, {})
        return whole.without(table, [j for j, k in enumerate(table.kinds) if k == "identifier"])

    def without(self, table: Table, hidden: list[int]) -> "TableCodec":
        values, template = self.values, self.template
        if hidden:
            values = [emptied(seen) if j in hidden else seen for j, seen in enumerate(values)]
            template = join_columns([take(seen, np.arange(0)) for seen in values], template)
        identifiers = {j: Identifier.fit(table.columns[j]) for j in hidden}
        return dataclasses.replace(self, template=template, values=values, identifiers=identifiers)

    @property
    def layout(self) -> TableLayout:
        sizes = tuple(c.width for c in self.learned.values() if isinstance(c, CategoryColumn))
        # Networks need an input, so a table with nothing to learn gets a column of zeros.
        return TableLayout(len(self.learned) - len(sizes) if self.learned else 1, sizes)

    @property
    def curves(self) -> dict[int, CurveColumn]:
        return {j: codec for j, codec in self.learned.items() if isinstance(codec, CurveColumn)}

    def encode(self, table: Table, class_indices: np.ndarray) -> Encoded:
        floats = np.zeros((len(class_indices), len(self.layout.cell_sizes)), dtype=np.float32)
        observed = np.ones(floats.shape, dtype=bool)
        for place, (j, codec) in enumerate(self.learned.items()):
            floats[:, place] = codec.encode(_fill_gaps(table.matrix[:, j], class_indices, seed=j))
            observed[:, place] = table.matrix[:, j] >= 0
        return Encoded.from_cells(floats, observed, self.layout)

    def read(self, X: Any, any_size: bool = False) -> tuple[NewTable, Container]:
        rows, container = read_rows(X)
        return NewTable(self, rows), container

    def blur(self, generated: Tensor, labels: np.ndarray, rng: np.random.Generator) -> Tensor:
        if not self.curves:
            return generated
        floats = generated.cpu().double()
        for place, codec in enumerate(self.learned.values()):
            if isinstance(codec, CurveColumn):
                column = floats[:, place].numpy()
                column[:] = codec.blur(column, labels, rng.uniform(-1, 1, len(labels)))
        return floats

    def quantize(self, generated: Tensor) -> np.ndarray:
        """Return the nearest value of each learned cell, and the first value of any other."""
        floats = generated.cpu().numpy()
        cells = np.zeros((len(floats), len(self.values)), dtype=float if self.curves else np.int32)
        for j, span in self.spans().items():
            cells[:, j] = self.learned[j].decode(floats[:, span])
        return cells

    def write(
        self, quantized: np.ndarray, amounts: dict[int, np.ndarray], own: dict[int, Rows]
    ) -> Rows:
        columns = [
            own[j] if j in own else self.write_column(j, quantized[:, j], amounts.get(j))
            for j in range(len(self.values))
        ]
        return join_columns(columns, self.template)

    def write_column(self, j: int, cells: np.ndarray, amounts: np.ndarray | None = None) -> Rows:
        seen, learned = self.values[j], self.learned.get(j)
        if isinstance(learned, CurveColumn):
            amounts = learned.scale.amounts(cells) if amounts is None else amounts
            cells = np.zeros(len(cells))
        column = take(seen, cells.astype(np.intp) % len(seen))
        if amounts is None:
            return column
        present = np.flatnonzero(~np.isnan(amounts))
        written = self.forms.get(j, Form()).write(amounts[present], seen)
        return replace_cells(column, present, written)

    def is_category(self, j: int) -> bool:
        """A column of two texts or bools is learned as a number, but has nothing between them."""
        learned = self.learned[j]
        if not isinstance(learned, NumberColumn):
            return isinstance(learned, CategoryColumn)
        return len(learned.grid) == 2 and not read_cells(self.values[j]).is_numeric

    def spans(self) -> dict[int, slice]:
        ends = np.cumsum([codec.width for codec in self.learned.values()])
        return {
            j: slice(end - codec.width, end)
            for (j, codec), end in zip(self.learned.items(), ends, strict=True)
        }


def _choose_codec(table: Table, j: int) -> NumberColumn | CategoryColumn | None:
    cells = table.columns[j]
    if len(cells.keys) < 2 or table.is_withheld(j):
        return None
    if len(cells.keys) == 2 or table.kinds[j] != "category":
        return NumberColumn.fit(cells.keys if cells.is_numeric else np.arange(2), cells.indices)
    return CategoryColumn(len(cells.keys)) if len(cells.keys) <= MAX_CATEGORIES else None


def _fill_gaps(cells: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    """Fill missing cells with draws from their class, since a mean would teach a false spike."""
    rng, filled, present = np.random.default_rng(seed), cells.copy(), cells >= 0
    for class_index in np.unique(classes[~present]):
        own = classes == class_index
        pool = cells[own & present] if (own & present).any() else cells[present]
        filled[own & ~present] = rng.choice(pool, (own & ~present).sum())
    return filled
