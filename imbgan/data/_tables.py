"""Tables of mixed columns <-> float matrices."""

from collections import Counter
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._cells import Cells, parse_numbers, read_cells
from ._columns import CategoryColumn, NumberColumn
from ._containers import Rows, column_names, has_dtype, join_columns, split_columns, take
from ._encoded import Encoded, TableLayout

MAX_CATEGORIES = 100
MIN_IDENTIFIERS = 20


@dataclass(frozen=True)
class TableCodec:
    """Columns in ``learned`` go through the networks.

    Each generated row also has a donor, a real row of its class. The donor gives it its missing
    cells, and its values in the other columns: identifiers, free text and constants.
    """

    template: Rows  # no rows; carries the header
    values: list[Rows]  # each column's distinct values
    learned: dict[int, NumberColumn | CategoryColumn]  # by position; numbers come first
    donor_classes: np.ndarray  # ascending
    donor_codes: dict[int, np.ndarray]  # of a learned column, only whether it is missing: -1 or 0
    min_chunk_rows = 256  # decoding has a cost for each column, whatever the rows

    @classmethod
    def fit_encode(
        cls, rows: Rows, codes: np.ndarray, categorical_features: Any = "auto"
    ) -> tuple["TableCodec", Encoded]:
        names = column_names(rows)
        declared = find_declared(names, categorical_features)
        cells = [
            read_column(column, names[j], j in declared)
            for j, column in enumerate(split_columns(rows))
        ]
        chosen = {j: _choose_codec(column, j in declared) for j, column in enumerate(cells)}
        learned = {
            j: codec
            for kind in (NumberColumn, CategoryColumn)
            for j, codec in chosen.items()
            if isinstance(codec, kind)
        }
        order = np.argsort(codes, kind="stable")
        donor_codes = {
            j: column.codes[order].clip(max=0).astype(np.int8)
            if j in learned
            else column.codes[order]
            for j, column in enumerate(cells)
            if (j not in learned and len(column.values) > 1) or (column.codes < 0).any()
        }
        values = [column.values for column in cells]
        codec = cls(take(rows, np.arange(0)), values, learned, codes[order], donor_codes)
        return codec, codec._encode(cells, codes)

    @property
    def layout(self) -> TableLayout:
        sizes = tuple(c.width for c in self.learned.values() if isinstance(c, CategoryColumn))
        # Networks need an input, so a table with nothing to learn gets a column of zeros.
        return TableLayout(len(self.learned) - len(sizes) if self.learned else 1, sizes)

    def decode(self, generated: Tensor, codes: np.ndarray, rng: np.random.Generator) -> Rows:
        floats = generated.cpu().numpy()
        first = np.searchsorted(self.donor_classes, codes, side="left")
        donors = rng.integers(first, np.searchsorted(self.donor_classes, codes, side="right"))
        positions = dict.fromkeys(range(len(self.values)), np.zeros(len(codes), dtype=int))
        positions |= {j: donated[donors] for j, donated in self.donor_codes.items()}
        for j, span in self.spans().items():
            decoded = self.learned[j].decode(floats[:, span])
            positions[j] = np.where(positions[j] < 0, -1, decoded)
        columns = [take(seen, positions[j] % len(seen)) for j, seen in enumerate(self.values)]
        return join_columns(columns, self.template)

    def spans(self) -> dict[int, slice]:
        ends = np.cumsum([codec.width for codec in self.learned.values()])
        return {
            j: slice(end - codec.width, end)
            for (j, codec), end in zip(self.learned.items(), ends, strict=True)
        }

    def _encode(self, cells: list[Cells], codes: np.ndarray) -> Encoded:
        floats = np.zeros((len(codes), *self.layout.shape), dtype=np.float32)
        observed = np.ones(floats.shape, dtype=bool)
        for j, span in self.spans().items():
            floats[:, span] = self.learned[j].encode(_fill_gaps(cells[j].codes, codes, seed=j))
            observed[:, span] = cells[j].codes[:, None] >= 0
        mask = None if observed.all() else torch.from_numpy(observed)
        return Encoded.from_floats(torch.from_numpy(floats), mask)


def read_column(column: Rows, name: Any, is_declared: bool) -> Cells:
    cells = read_cells(column)
    if cells.keys.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if cells.keys.dtype.kind == "f" and np.isinf(cells.keys).any():
        raise ValueError(f"Column {name!r} contains infinity. Replace it with a number or NaN.")
    is_text = cells.keys.dtype.kind in "OUT" and not has_dtype(column, "categor", "enum")
    return parse_numbers(cells) if is_text and not is_declared else cells


def _choose_codec(cells: Cells, is_declared: bool) -> NumberColumn | CategoryColumn | None:
    n_values, n_present = len(cells.keys), (cells.codes >= 0).sum()
    if n_values < 2:
        return None
    if n_values == 2 or (cells.is_numeric and not is_declared):
        return NumberColumn.fit(cells)
    if n_values > MAX_CATEGORIES or n_values > max(MIN_IDENTIFIERS, n_present / 2):
        return None
    return CategoryColumn(n_values)


def _fill_gaps(cell_codes: np.ndarray, classes: np.ndarray, seed: int) -> np.ndarray:
    """Fill missing cells with draws from their class, since a mean would teach a false spike."""
    rng, filled, present = np.random.default_rng(seed), cell_codes.copy(), cell_codes >= 0
    for code in np.unique(classes[~present]):
        own = classes == code
        pool = cell_codes[own & present] if (own & present).any() else cell_codes[present]
        filled[own & ~present] = rng.choice(pool, (own & ~present).sum())
    return filled


def find_declared(names: list[Any], categorical_features: Any) -> set[int]:
    """Return the positions of the columns that the user calls categories."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(f"X has duplicate column names: {repeated}. Rename or drop them.")
    if isinstance(categorical_features, str):
        return set()
    features = list(categorical_features)
    if features and all(isinstance(feature, bool | np.bool_) for feature in features):
        if len(features) != len(names):
            raise ValueError(
                f"categorical_features is a mask of {len(features)} values, "
                f"but X has {len(names)} columns."
            )
        return set(np.flatnonzero(features).tolist())
    positions = set()
    for feature in features:
        if isinstance(feature, Integral) and -len(names) <= int(feature) < len(names):
            positions.add(int(feature) % len(names))
        elif feature in names:
            positions.add(names.index(feature))
        else:
            raise ValueError(f"categorical_features names {feature!r}, which is not a column of X.")
    return positions
