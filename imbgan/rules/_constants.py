"""A column that has one value throughout a class."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from ..encoding import Coarsening
from ._rule import Donors, Evidence, RowBatch, Rule, surprise_needed


class ClassConstant(Rule):
    label: int
    column: int
    index: int

    @property
    def involved(self) -> tuple[int, ...]:
        return (self.column,)

    def coarsened(self, coarsening: Coarsening) -> Rule | None:
        if self.index >= 0 and not coarsening.table.is_common[self.column][self.index]:
            return None
        return dataclasses.replace(self, index=int(coarsening.levels(self.column)[self.index]))

    def broken(self, batch: RowBatch) -> np.ndarray:
        return (batch.labels == self.label) & (batch.cells[:, self.column] != self.index)

    def repair(self, batch: RowBatch, rows: np.ndarray, donors: Donors) -> None:
        batch.put(rows, self.column, self.index)


def find_constants(real: Evidence, class_names: list[str]) -> Iterator[Rule]:
    order, sizes = np.argsort(real.labels, kind="stable"), np.bincount(real.labels)
    labels = np.flatnonzero(sizes[: len(class_names)])
    starts = (sizes.cumsum() - sizes)[sizes > 0]
    needed = surprise_needed(len(labels) * len(real.columns))
    for j in real.columns:
        cells = real.cells[order, j]
        least, most = (
            end.reduceat(cells, starts)[: len(labels)] for end in (np.minimum, np.maximum)
        )
        shares = np.bincount(cells + 1)[least + 1] / real.n_rows
        is_rule = (least == most) & ((sizes[labels] - 1) * -np.log(shares) > needed)
        for label, index in zip(labels[is_rule].tolist(), least[is_rule].tolist(), strict=True):
            text = f"{real.name(j)} is {real.table.show(j, index)} in class {class_names[label]}"
            yield ClassConstant(text, label, j, index)
