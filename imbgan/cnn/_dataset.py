"""Encoded images as a torch data set, and a loader that makes no Python call for each row."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, Subset

from .._seeding import resolve_seed
from ..data import ImageStream, WithAdded
from ..encoding import Encoded

LOADERS = "iterator_valid", "iterator_train"
VALUES_AT_ONCE = 2**22


@dataclass(frozen=True)
class LazyImages:
    """Reads and encodes a user's Dataset a batch at a time."""

    stream: ImageStream
    encode: Callable[[np.ndarray], Encoded]

    def __len__(self) -> int:
        return len(self.stream)

    def __getitem__(self, rows: Tensor) -> Tensor:
        return self.encode(self.stream.read(rows.tolist())[0])[:]


@dataclass(frozen=True)
class FreshImages:
    """Asks a sampler for each added image as it is read, so none is kept or seen twice."""

    source: WithAdded
    stored: Encoded
    encode: Callable[[np.ndarray], Encoded]
    rng: np.random.Generator

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, rows: Tensor) -> Tensor:
        source, asked = self.source, rows.numpy()
        places = source.places[asked]
        images = self.stored[torch.from_numpy(places.clip(min=0))]
        if len(made := np.flatnonzero(places < 0)):
            new = source.make(asked[made] - source.n_real, resolve_seed(self.rng))
            images[made] = self.encode(new)[:]
        return images


class ImageDataset(Dataset):
    """Scales images a batch at a time, so a uint8 set is never copied to floats.

    An item is an image and its target, and then its weight if rows have weights.
    """

    draws: np.ndarray | None = None  # how often each row is trained on, if not equally often

    def __init__(
        self,
        images: Encoded | LazyImages | FreshImages,
        targets: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> None:
        self.images, self.n_real, self.rows_at_once = images, len(images), 1
        if isinstance(images, FreshImages):  # a sampler makes many as soon as a few
            self.n_real = images.source.n_real
            self.rows_at_once = VALUES_AT_ONCE // images.stored.row_size
        self.columns = [
            torch.tensor(targets, dtype=torch.long if targets.ndim == 1 else torch.float32)
        ]
        self.columns += [] if weights is None else [torch.tensor(weights, dtype=torch.float32)]

    @property
    def y(self) -> Tensor:
        return self.columns[0]

    def spread_over(self, n_rows: int) -> Tensor:
        """Return about so many of the real images, evenly spaced."""
        return self.images[torch.arange(0, self.n_real, max(1, self.n_real // max(2, n_rows)))]

    def move_to(self, device: torch.device) -> None:
        """Data too large for the card stays on the host."""
        if isinstance(self.images, Encoded) and self.images.fits_on(device):
            self.images = self.images.to(device)
            self.columns = [column.to(device) for column in self.columns]

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, row: int) -> tuple[Tensor, ...]:
        return self.__getitems__([row])[0]

    def __getitems__(self, rows: list[int]) -> list[tuple[Tensor, ...]]:
        return list(zip(*self.batch(torch.tensor(rows)), strict=True))

    def batch(self, rows: Tensor) -> list[Tensor]:
        return [self.images[rows], *(column[rows] for column in self.columns)]


def whole_and_rows(dataset: Any) -> tuple[Any, Tensor]:
    if not isinstance(dataset, Subset):
        return dataset, torch.arange(len(dataset))
    whole, rows = whole_and_rows(dataset.dataset)
    return whole, rows[torch.as_tensor(dataset.indices)]


def is_encoded(X: Any) -> bool:
    return is_encoded(X.dataset) if isinstance(X, Subset) else isinstance(X, ImageDataset)


@dataclass(frozen=True)
class WholeBatches:
    """Stands in for a DataLoader with none but these settings."""

    dataset: Any
    batch_size: int
    generator: torch.Generator
    shuffle: bool = False
    sampler: "ClassDraws | None" = None

    def __len__(self) -> int:
        return -(-len(self.dataset) // self.batch_size)

    def __iter__(self) -> Iterator[list[Tensor]]:
        whole, rows = whole_and_rows(self.dataset)
        rows = rows[torch.randperm(len(rows), generator=self.generator)] if self.shuffle else rows
        rows = rows if self.sampler is None else rows[self.sampler.draw()]
        size = int(self.batch_size)
        for block in rows.to(whole.y.device).split(size * max(1, whole.rows_at_once // size)):
            yield from map(list, zip(*(own.split(size) for own in whole.batch(block)), strict=True))


@dataclass(frozen=True)
class ClassDraws:
    """An epoch's rows, each as near to its expected number of times as can be."""

    weights: Tensor
    generator: torch.Generator
    batch_size: int

    def __len__(self) -> int:
        """A last batch of a few rows would throw off batch norm's statistics, so it is filled."""
        size = min(self.batch_size, len(self.weights))
        return math.ceil(len(self.weights) / size) * size

    def __iter__(self) -> Iterator[int]:
        return iter(self.draw().tolist())

    def draw(self) -> Tensor:
        n, generator = len(self), self.generator
        order = torch.randperm(len(self.weights), generator=generator)
        ends = self.weights[order].cumsum(0)
        marks = torch.randperm(n, generator=generator).to(ends) + 0.5
        return order[torch.searchsorted(ends, marks * ends[-1] / n)]


def has_plain_loader(net: Any, name: str) -> bool:
    is_plain = net.get_params_for(name).keys() <= {"shuffle", "generator", "batch_size"}
    return is_plain and getattr(net, name) is DataLoader


def make_loader(net: Any, dataset: Any, training: bool) -> Any:
    """As skorch's, but it shuffles the training rows, and leaves the global generator alone."""
    given = net.get_params_for(name := LOADERS[training])
    settings: dict[str, Any] = {"generator": torch.Generator()}
    if (size := given.get("batch_size", net.batch_size)) == -1:
        size = len(dataset)
    if training and not {"sampler", "batch_sampler"} & given.keys():
        settings |= {"shuffle": True, "generator": net.shuffler_.generator}
        whole, rows = whole_and_rows(dataset)
        if is_encoded(dataset) and whole.draws is not None:
            weights = torch.from_numpy(whole.draws)[rows]
            settings |= {"sampler": ClassDraws(weights, settings["generator"], int(size))}
    settings |= given | {"batch_size": size}
    if isinstance(settings.get("sampler"), ClassDraws):
        settings["shuffle"] = False
    is_plain = is_encoded(dataset) and has_plain_loader(net, name)
    return (WholeBatches if is_plain else getattr(net, name))(dataset, **settings)


def batches_per_epoch(net: Any, n_rows: int) -> int:
    size = net.get_params_for("iterator_train").get("batch_size", net.batch_size)
    return 1 if size == -1 else math.ceil(n_rows / size)


def read_class_indices(dataset: Dataset) -> np.ndarray:
    if is_encoded(dataset):
        whole, rows = whole_and_rows(dataset)
        return whole.y.cpu()[rows].numpy()

    def indices_of(items: list[Any]) -> list[int]:
        return [int(item[1]) for item in items]

    loader = DataLoader(dataset, 512, collate_fn=indices_of, generator=torch.Generator())
    return np.concatenate(list(loader))
