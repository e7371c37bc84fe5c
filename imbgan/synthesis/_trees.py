"""A source that draws a table row column by column, each from the leaf of a tree."""

from collections.abc import Iterator

import numpy as np
import torch
from scipy.special import ndtri
from scipy.stats import rankdata
from torch import Tensor

from ..encoding import ClassRows, TableLayout
from ..nn import RandomSource
from ._forest import Grouping, Leaves
from ._synthesizer import Source


class TreeSource(Source):
    """A tree on the earlier columns picks a leaf, and a real row in that leaf gives the cell."""

    layout: TableLayout
    leaf_size: int = 5
    n_features: int = 24  # a tree sees the earlier values that go most closely with its column
    order: np.ndarray | None = None
    leaves: Leaves | None = None  # a tree for each class and column

    def prepare(self, data: ClassRows, random: RandomSource) -> None:
        stored = data.encoded.stored[:: max(1, len(data.encoded) // 2048)].cpu().numpy()
        # Columns of few values first: they split the rows cleanly for the rest.
        self.order = np.argsort([len(np.unique(column)) for column in stored.T], kind="stable")
        groups = (
            data.group(label, max_values=2**19).cpu().numpy() for label in range(len(data.sizes))
        )
        tasks = (task for rows in groups for task in self._groupings(rows))
        self.leaves = Leaves.fit(tasks, self.leaf_size)

    def _spans(self) -> Iterator[tuple[bool, np.ndarray]]:
        """Yield, in the order of drawing, whether a cell is a number and where its values are."""
        assert self.order is not None
        sizes = self.layout.cell_sizes
        starts = sizes.cumsum() - sizes
        for cell in self.order:
            yield cell < self.layout.n_numbers, starts[cell] + np.arange(sizes[cell])

    def _groupings(self, rows: np.ndarray) -> Iterator[Grouping]:
        n_numbers, targets = self.layout.n_numbers, rows.astype(float)
        targets[:, :n_numbers] = ndtri((rankdata(rows[:, :n_numbers], axis=0) - 0.5) / len(rows))
        spreads = targets.std(axis=0)
        scores = ((targets - targets.mean(axis=0)) / spreads.clip(min=1e-9)).astype(np.float32)
        is_known = np.zeros(rows.shape[1], dtype=bool)
        for is_number, span in self._spans():
            features = np.flatnonzero(is_known)
            if len(features) > self.n_features:
                closeness = np.square(scores.T @ scores[:, span]).sum(axis=1)[features]
                features = features[np.argsort(-closeness, kind="stable")[: self.n_features]]
            cells = rows[:, span[0]] if is_number else rows[:, span].argmax(axis=1)
            varied = span[spreads[span] > 1e-9]
            leeway = _leeway(cells) if is_number else 0 * cells
            members = np.stack([cells, leeway], axis=1).astype(np.float32)
            yield Grouping(rows, features, targets[:, varied], members)
            is_known[varied] = True

    def forward(self, labels: Tensor, random: RandomSource) -> Tensor:
        assert self.leaves is not None
        rows = np.zeros((len(labels), *self.layout.shape), dtype=np.float32)
        rng = np.random.default_rng(int(random.choice(2**62, 1)))
        first_trees = labels.cpu().numpy() * len(self.layout.cell_sizes)
        for place, (is_number, span) in enumerate(self._spans()):
            middles, leeway = self.leaves.draw(rows, first_trees + place, rng).T
            cells = (middles + leeway * rng.uniform(-1, 1, len(rows)))[:, None]
            rows[:, span] = cells if is_number else cells == np.arange(len(span))
        return torch.from_numpy(rows).to(labels.device)


def _leeway(numbers: np.ndarray) -> np.ndarray:
    """A number that the class holds once stands for those around it, but not for a wide gap."""
    values, places, counts = np.unique(numbers, return_inverse=True, return_counts=True)
    if len(values) < 3:
        return 0 * numbers
    gaps = np.diff(values)
    around = np.minimum(np.r_[gaps[0], gaps], np.r_[gaps, gaps[-1]])
    return (np.where(counts == 1, around, 0).clip(max=2 * np.median(gaps)))[places]
