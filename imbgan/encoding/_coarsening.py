"""From a table's real cells to what a fitted estimator keeps of them."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from ..data import Rows, Table, count_listed, replace_cells, take
from ._curves import MAX_CODES, CurveFit, Units, fit_curve
from ._table_codec import TableCodec


@dataclass(frozen=True)
class Coarsening:
    """Both codecs serve the same networks. This object, and ``exact``, never outlive a fit."""

    table: Table
    exact: TableCodec  # writes real cells
    kept: TableCodec  # holds common values and curves
    starts: dict[int, np.ndarray]  # the position on its curve at which each real value begins

    @classmethod
    def fit(cls, table: Table, labels: np.ndarray) -> "Coarsening":
        withheld = [j for j in range(len(table.names)) if table.is_withheld(j)]
        partial = [j for j, own in enumerate(table.is_common) if not own.all()]
        # Values that are common in the table may still be rare in a class.
        partial += [j for j in table.forms if len(table.columns[j].keys) > MAX_CODES]
        partial = sorted(set(partial) - set(withheld))
        fits = {j: _fit_curve(table, j, labels) for j in partial if j in table.forms}
        aliases = {j: _aliases(table, j) for j in partial if j not in fits}
        exact = TableCodec.fit(table, {j: fit.exact for j, fit in fits.items()})
        values = list(exact.values)
        for j, alias in aliases.items():
            values[j] = take(values[j], alias[: len(values[j])] % len(values[j]))
        for j, fit in fits.items():
            values[j] = _filler(table, j, fit)
        learned = exact.learned | {j: fit.curve for j, fit in fits.items()}
        kept = dataclasses.replace(exact, values=values, learned=learned, aliases=aliases)
        # A column of nothing but gaps has nothing to withhold, unless its dtype lists values.
        kept = kept.without(table, [j for j in withheld if _has_values(table, j)])
        return cls(table, exact, kept, {j: fit.starts for j, fit in fits.items()})

    def levels(self, j: int) -> np.ndarray:
        """Map each cell index, and last the missing one, to its level."""
        n_values = len(self.table.columns[j].keys)
        return np.append(self.starts.get(j, np.arange(n_values)).astype(np.int32), -1)

    def positions(self, cells: np.ndarray) -> np.ndarray:
        """Turn quantised rows for ``exact`` into those for ``kept``."""
        positions = cells.astype(float if self.starts else np.int32)
        for j, curve in self.kept.curves.items():
            found = np.append(curve.scale.nearest(self.table.amounts(j)[:-1]), -1)
            positions[:, j] = found[cells[:, j]]
        positions[:, list(self.kept.identifiers)] = 0
        return positions

    def thresholds(self, columns: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
        """Move splits between cell indices to the same places among positions."""
        moved = thresholds.copy()
        for j in np.intersect1d(columns, list(self.starts)):
            starts, at = self.starts[j], (columns == j) & (thresholds >= 0)
            moved[at] = starts[(thresholds[at].astype(int) + 1).clip(max=len(starts) - 1)] - 5e-5
        return moved


def _fit_curve(table: Table, j: int, labels: np.ndarray) -> CurveFit:
    cells = table.columns[j]
    dtype = cells.keys.dtype if cells.keys.dtype.kind == "f" else np.dtype(float)
    is_time = table.is_time(j)
    values, form = table.amounts(j)[:-1], table.forms[j]
    # Times at a fixed interval, with no other column, would leave nothing to draw but real rows.
    step = max(form.seconds, 1e-6) if is_time and len(table.names) == 1 and not form.text else None
    return fit_curve(values, cells.indices, table.is_common[j], labels, Units(dtype, is_time, step))


def _aliases(table: Table, j: int) -> np.ndarray:
    is_common = table.is_common[j]
    commonest = np.bincount(table.matrix[:, j] + 1)[1:].argmax()
    return np.append(np.where(is_common, np.arange(len(is_common)), commonest), -1)


def _filler(table: Table, j: int, fit: CurveFit) -> Rows:
    """One cell, which carries the dtype: the missing one, or else the curve's first value."""
    cells = table.columns[j]
    last = take(cells.values, np.array([len(cells.values) - 1]))
    if len(cells.values) > len(cells.keys):
        return last
    first = table.forms[j].write(fit.curve.scale.lows[:1], last)
    return replace_cells(last, np.zeros(1, dtype=int), first)


def _has_values(table: Table, j: int) -> bool:
    return bool(len(table.columns[j].keys) or count_listed(table.columns[j].values))
