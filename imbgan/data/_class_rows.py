"""Encoded rows, indexed by class."""

import copy
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from ._encoded import Encoded


class ClassRows:
    """Any unlabelled rows form one more group, whose index is the number of classes."""

    def __init__(
        self, encoded: Encoded, labels: np.ndarray, n_classes: int, device: torch.device
    ) -> None:
        self.encoded, self.n_classes, self.device = encoded.to(device), n_classes, device
        self.sizes: list[int] = np.bincount(labels).tolist()
        self.counts = torch.tensor(self.sizes, device=device)
        self.starts = self.counts.cumsum(0) - self.counts
        self.order = torch.tensor(np.argsort(labels, kind="stable"), device=device)

    @property
    def has_unlabelled(self) -> bool:
        return len(self.sizes) > self.n_classes

    @property
    def labelled(self) -> "ClassRows":
        return self.only(range(self.n_classes))

    def only(self, classes: Sequence[int]) -> "ClassRows":
        """Return a view of some classes, numbered from 0."""
        view, kept = copy.copy(self), list(classes)
        view.n_classes, view.sizes = len(kept), [self.sizes[label] for label in kept]
        view.counts, view.starts = self.counts[kept], self.starts[kept]
        return view

    def members(self, label: int, limit: int) -> Tensor:
        """Return the positions of one class's rows, evenly thinned if they are many."""
        size = self.sizes[label]
        places = torch.arange(min(size, limit), device=self.device) * size // min(size, limit)
        return self.order[self.starts[label] + places]

    def group(self, label: int, max_values: int = 2**22, max_rows: int = 4096) -> Tensor:
        """Return enough of one class's rows for its statistics, however many it has."""
        fitting = max(64, max_values // self.encoded.row_size)
        return self.encoded[self.members(label, min(fitting, max_rows))]

    def groups(self) -> Iterator[Tensor]:
        return map(self.group, range(len(self.sizes)))
