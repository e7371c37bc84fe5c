"""Encoded rows, indexed by class."""

import copy
import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ._encoded import Encoded


def thin_classes(labels: np.ndarray, n_classes: int, limit: int) -> list[np.ndarray]:
    """Return the positions of each class's rows, thinned to at most ``limit``."""
    ends = np.bincount(labels, minlength=n_classes).cumsum()
    members = np.split(np.argsort(labels, kind="stable"), ends[:n_classes])[:n_classes]
    # Every nth row of a table with a cycle, such as a week, would miss whole parts of it.
    rng = np.random.default_rng(0)
    return [
        rows if len(rows) <= limit else np.sort(rng.choice(rows, limit, replace=False))
        for rows in members
    ]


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

    def hold_out(self, least: int = 100, most: int = 256) -> tuple["ClassRows", "ClassRows"]:
        """Return the rest, and a fifth of each labelled class that has at least ``least`` rows."""
        n_held = [min(size // 5, most) * (size >= least) for size in self.sizes[: self.n_classes]]
        n_held += [0] * self.has_unlabelled
        rest, held, rng = copy.copy(self), copy.copy(self), np.random.default_rng(0)
        shuffled = [
            start + rng.permutation(n)
            for start, n in zip(self.starts.tolist(), self.sizes, strict=True)
        ]
        rest.order = held.order = self.order[torch.from_numpy(np.concatenate(shuffled))]
        held.sizes, held.counts = n_held, self.counts.new_tensor(n_held)
        rest.counts, rest.starts = self.counts - held.counts, self.starts + held.counts
        rest.sizes = rest.counts.tolist()
        return rest, held

    def shrunk(self, size: tuple[int, ...], n_rows: int) -> "ClassRows":
        """Return small copies of about ``n_rows`` images, with the classes in the same shares."""
        share = min(1.0, n_rows / sum(self.sizes))
        members = [
            self.members(label, max(64, round(share * n))) for label, n in enumerate(self.sizes)
        ]
        # A few pixels are enough for each average, so the cost does not grow with the images.
        stored, rows = self.encoded.stored, torch.cat(members)
        down, across = np.maximum(1, np.array(stored.shape[2:]) // size // 2).tolist()
        thinned = dataclasses.replace(self.encoded, stored=stored[..., ::down, ::across])
        small = thinned.scale.new_empty(len(rows), stored.shape[1], *size)
        step = max(1, 2**21 // thinned.row_size)
        for chunk, part in zip(rows.split(step), small.split(step), strict=True):
            part.copy_(F.adaptive_avg_pool2d(thinned[chunk], size))  # type: ignore[arg-type]
        labels = np.arange(len(members)).repeat([len(rows) for rows in members])
        return ClassRows(Encoded.from_floats(small), labels, self.n_classes, self.device)

    def members(self, label: int, limit: int) -> Tensor:
        """Return the positions of one class's rows, evenly thinned if they are many."""
        size = self.sizes[label]
        places = torch.arange(min(size, limit), device=self.device) * size // min(size, limit)
        return self.order[self.starts[label] + places]

    def group(self, label: int, max_values: int = 2**22, min_rows: int = 64) -> Tensor:
        """Return enough of one class's rows for its statistics, however many it has."""
        fitting = max(min_rows, max_values // self.encoded.row_size)
        return self.encoded[self.members(label, min(fitting, 4096))]

    def groups(self) -> Iterator[Tensor]:
        return map(self.group, range(len(self.sizes)))


def some_rows(
    quantized: np.ndarray, labels: np.ndarray, n_classes: int, n_rows: int, least: int, most: int
) -> np.ndarray:
    fitting = min(n_rows, 2**25 // quantized[0].size) // n_classes
    return np.concatenate(thin_classes(labels, n_classes, int(np.clip(fitting, least, most))))
