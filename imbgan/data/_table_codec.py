"""Tables of mixed columns <-> float matrices."""

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from ._cells import read_cells
from ._columns import CategoryColumn, NumberColumn
from ._containers import Rows, join_columns, replace_cells, split_columns, take
from ._encoded import Encoded, TableLayout
from ._identifiers import Identifier, emptied
from ._inputs import Inputs
from ._table import Table

MAX_CATEGORIES = 100


@dataclass(frozen=True)
class TableCodec:
    """Columns in ``learned`` go through the networks. Nothing is kept of ``identifiers``.

    Between the networks' floats and the user's rows stands a draft: a matrix of cell indices.
    """

    template: Rows  # no rows; carries the header
    values: list[Rows]  # each column's distinct values
    learned: dict[int, NumberColumn | CategoryColumn]  # by position; numbers come first
    identifiers: dict[int, Identifier]
    min_chunk_rows = 256  # writing has a cost for each column, whatever the rows

    @classmethod
    def fit(cls, table: Table) -> "TableCodec":
        hidden = [j for j, kind in enumerate(table.kinds) if kind == "identifier"]
        chosen = {j: _choose_codec(table, j) for j in range(len(table.names))}
        learned = {
            j: codec
            for kind in (NumberColumn, CategoryColumn)
            for j, codec in chosen.items()
            if isinstance(codec, kind)
        }
        values, template = [column.values for column in table.columns], table.header
        if hidden:
            values = [emptied(seen) if j in hidden else seen for j, seen in enumerate(values)]
            template = join_columns([take(seen, np.arange(0)) for seen in values], template)
        return cls(template, values, learned, {j: Identifier.fit(table.columns[j]) for j in hidden})

    @property
    def layout(self) -> TableLayout:
        sizes = tuple(c.width for c in self.learned.values() if isinstance(c, CategoryColumn))
        # Networks need an input, so a table with nothing to learn gets a column of zeros.
        return TableLayout(len(self.learned) - len(sizes) if self.learned else 1, sizes)

    def encode(self, table: Table, class_indices: np.ndarray) -> Encoded:
        floats = np.zeros((len(class_indices), len(self.layout.cell_sizes)), dtype=np.float32)
        observed = np.ones(floats.shape, dtype=bool)
        for place, (j, codec) in enumerate(self.learned.items()):
            floats[:, place] = codec.encode(_fill_gaps(table.matrix[:, j], class_indices, seed=j))
            observed[:, place] = table.matrix[:, j] >= 0
        return Encoded.from_cells(floats, observed, self.layout)

    def draft(self, generated: Tensor) -> np.ndarray:
        """Return the nearest seen value of each learned cell, and the first value of any other."""
        floats = generated.cpu().numpy()
        cells = np.zeros((len(floats), len(self.values)), dtype=np.int32)
        for j, span in self.spans().items():
            cells[:, j] = self.learned[j].decode(floats[:, span])
        return cells

    def write(
        self, cells: np.ndarray, amounts: dict[int, np.ndarray], own: dict[int, Rows]
    ) -> Rows:
        """``amounts`` gives some columns numbers, seen or not, and ``own`` others their cells."""
        columns = []
        for j, seen in enumerate(self.values):
            column = own[j] if j in own else take(seen, cells[:, j] % len(seen))
            if j in amounts:
                present = np.flatnonzero(~np.isnan(amounts[j]))
                column = replace_cells(column, present, amounts[j][present])
            columns.append(column)
        return join_columns(columns, self.template)

    def identify(
        self,
        class_indices: np.ndarray,
        real: Inputs | None,
        rng: np.random.Generator,
        start: int = 0,
    ) -> dict[int, Rows]:
        """Take identifiers from classmates in ``real``, or make them up from ``start`` on."""
        if real is None or not self.identifiers:
            places = start + np.arange(len(class_indices))
            return {j: kind.made_up(self.values[j], places) for j, kind in self.identifiers.items()}
        firsts = (real.counts.cumsum() - real.counts)[class_indices]
        donors = real.by_class[firsts + rng.integers(real.counts[class_indices])]
        columns = split_columns(real.X)
        return {j: take(columns[j], donors) for j in self.identifiers}

    def anonymous(self, rows: Rows) -> Rows:
        """Return real rows with made-up identifiers."""
        made_up = self.identify(np.zeros(len(rows)), None, np.random.default_rng(0))
        columns = [made_up.get(j, column) for j, column in enumerate(split_columns(rows))]
        return join_columns(columns, self.template)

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


def _choose_codec(table: Table, j: int) -> NumberColumn | CategoryColumn | None:
    n_values = len(table.columns[j].keys)
    if n_values < 2 or table.kinds[j] == "identifier":
        return None
    if n_values == 2 or table.kinds[j] != "category":
        return NumberColumn.fit(table.columns[j])
    return CategoryColumn(n_values) if n_values <= MAX_CATEGORIES else None


def _fill_gaps(cells: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    """Fill missing cells with draws from their class, since a mean would teach a false spike."""
    rng, filled, present = np.random.default_rng(seed), cells.copy(), cells >= 0
    for class_index in np.unique(classes[~present]):
        own = classes == class_index
        pool = cells[own & present] if (own & present).any() else cells[present]
        filled[own & ~present] = rng.choice(pool, (own & ~present).sum())
    return filled
