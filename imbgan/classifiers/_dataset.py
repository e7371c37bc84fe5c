"""Encoded images as a torch data set."""

import numpy as np
import torch
from torch import Tensor

from ..data import Encoded


class ImageDataset(torch.utils.data.Dataset):
    """Scales images a batch at a time, so a uint8 set is never copied to floats."""

    def __init__(self, images: Encoded, codes: np.ndarray) -> None:
        self.images, self.y = images, torch.tensor(codes, dtype=torch.long)

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, row: int) -> tuple[Tensor, Tensor]:
        return self.__getitems__([row])[0]

    def __getitems__(self, rows: list[int]) -> list[tuple[Tensor, Tensor]]:
        chosen = torch.tensor(rows)
        return list(zip(self.images[chosen], self.y[chosen], strict=True))
