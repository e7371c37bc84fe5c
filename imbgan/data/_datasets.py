"""Images that come a few at a time: from a torch Dataset, an array on disk, or a sampler."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._optional import is_instance
from ._containers import Container, check_lengths, is_tensor, unwrap
from ._frames import Rows
from ._inputs import read_rows
from ._mapped import MappedFile

N_PROBES = 8
USUAL_KEYS = ["image", "img", "pixel_values"], ["label", "labels", "target"]


def is_dataset(data: Any, kind: str = "Dataset") -> bool:
    return is_instance(data, "torch.utils.data", kind)


class ImageStream:
    def __init__(self, source: Any, y: Any = None, keys: Any = None) -> None:
        if is_dataset(source, "IterableDataset") or not hasattr(source, "__len__"):
            raise TypeError("The Dataset must be map-style: it needs __len__ and __getitem__.")
        if not len(source):
            raise ValueError("The Dataset has no rows; at least 1 sample is required.")
        if y is not None:
            check_lengths(len(source), len(y))
        self.source, self.given_labels, self.keys = MappedFile.of(source), y, keys

    def __len__(self) -> int:
        return len(self.source)

    def __getitem__(self, row: int) -> tuple[Any, Any]:
        """Return an image and its label, each in the type that the source gives."""
        item = self.source[int(row)]
        if self.given_labels is not None:
            return self.image_of(item), self._given_rows[row]
        if isinstance(item, Mapping):
            return self.image_of(item), item[self._key(item, 1)]
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise ValueError("Each item must be a pair (image, label), or the labels given as y.")
        return item[0], item[1]

    def item(self, row: int) -> Any:
        """Return the same, but a dict whole."""
        return self.source[int(row)] if self._has_dicts else self[row]

    def image_of(self, item: Any) -> Any:
        if isinstance(item, Mapping):
            return item[self._key(item, 0)]
        return item[0] if isinstance(item, tuple | list) else item

    def with_image(self, item: Any, image: Any) -> Any:
        return {**item, self._key(item, 0): image} if self._has_dicts else (image, item[1])

    @functools.cached_property
    def _has_dicts(self) -> bool:
        return isinstance(self.source[0], Mapping)

    def _key(self, item: Mapping[Any, Any], part: int) -> Any:
        choices = [self.keys[part]] if self.keys else USUAL_KEYS[part]
        if len(found := [key for key in choices if key in item]) != 1:
            raise ValueError(
                f"Each item must have exactly one of the keys {choices}, but has {list(item)}. "
                "ResampledDataset takes others as keys=(image's, label's)."
            )
        return found[0]

    @functools.cached_property
    def _given_rows(self) -> Any:
        labels = self.given_labels
        return labels if is_tensor(labels) else np.asarray(unwrap(labels, "y")[0])

    def read(self, rows: Any) -> tuple[np.ndarray, Container]:
        """Return a stack of images, and the container that gives a list of such images."""
        rows = [int(row) for row in rows]
        fetch = getattr(self.source, "__getitems__", None)
        items = fetch(rows) if fetch else map(self.source.__getitem__, rows)
        return unwrap(list(map(self.image_of, items)))

    @functools.cached_property
    def image_size(self) -> int:
        return self.read([0])[0].size

    def sample(self, max_values: int = 2**24) -> np.ndarray:
        n_rows = min(len(self), max(16, max_values // self.image_size))
        return self.read(np.arange(n_rows) * len(self) // n_rows)[0]

    @functools.cached_property
    def labels(self) -> Any:
        """A Dataset's ``targets`` spare reading every image, if they are what it gives out."""
        if self.given_labels is not None:
            return self.given_labels
        listed = _listed_labels(self.source)
        probes = np.linspace(0, len(self) - 1, N_PROBES).astype(int)
        if listed is not None and all(np.array_equal(listed[i], self._label(i)) for i in probes):
            return listed
        return np.array([self._label(row) for row in range(len(self))])

    def _label(self, row: int) -> np.ndarray:
        return _as_array(self[row][1])


def _listed_labels(dataset: Any) -> np.ndarray | None:
    if is_dataset(dataset, "Subset"):
        whole = _listed_labels(dataset.dataset)
        return None if whole is None else whole[np.asarray(dataset.indices)]
    is_pairs = is_dataset(dataset, "TensorDataset") and len(dataset.tensors) == 2
    listed = dataset.tensors[1] if is_pairs else getattr(dataset, "targets", None)
    if listed is None or getattr(dataset, "target_transform", None) or len(listed) != len(dataset):
        return None
    return _as_array(listed)


def _as_array(values: Any) -> np.ndarray:
    return np.asarray(values.cpu() if is_tensor(values) else values)


@dataclass(frozen=True)
class WithAdded:
    """Real images, and after them added ones that are made anew whenever they are read."""

    stored: Rows
    places: np.ndarray  # of each image in ``stored``, or -1 for one that is made
    n_real: int
    make: Callable[[np.ndarray, int], Rows]  # from positions among the added images, and a seed

    def __len__(self) -> int:
        return len(self.places)


def read_images(X: Any, y: Any = None) -> Any:
    """Return the rows, or a stream of them for a Dataset."""
    if isinstance(X, WithAdded):
        return X
    return ImageStream(X, y) if is_dataset(X) else read_rows(X)[0]


def some_images(images: Any) -> Any:
    if isinstance(images, WithAdded):
        return images.stored
    return images.sample() if isinstance(images, ImageStream) else images
