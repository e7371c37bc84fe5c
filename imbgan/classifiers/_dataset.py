"""Encoded images as a torch data set, and what other data sets hold."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset, Subset

from ..data import Encoded


class ImageDataset(Dataset):
    """Scales images a batch at a time, so a uint8 set is never copied to floats."""

    def __init__(self, images: Encoded, class_indices: np.ndarray) -> None:
        self.images, self.y = images, torch.tensor(class_indices, dtype=torch.long)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, row: int) -> tuple[Tensor, Tensor]:
        return self.__getitems__([row])[0]

    def __getitems__(self, rows: list[int]) -> list[tuple[Tensor, Tensor]]:
        chosen = torch.tensor(rows)
        return list(zip(self.images[chosen], self.y[chosen], strict=True))


def is_encoded(X: Any) -> bool:
    return is_encoded(X.dataset) if isinstance(X, Subset) else isinstance(X, ImageDataset)


def read_pairs(dataset: Any) -> tuple[list[Any], np.ndarray]:
    """Return the images and labels of a user's own data set."""
    images, labels = zip(*(dataset[row] for row in range(len(dataset))), strict=True)
    return list(images), np.array([np.asarray(label) for label in labels])


def read_class_indices(dataset: Dataset) -> np.ndarray:
    def indices_of(items: list[Any]) -> list[int]:
        return [int(item[1]) for item in items]

    loader = DataLoader(dataset, 512, collate_fn=indices_of, generator=torch.Generator())
    return np.concatenate(list(loader))
