"""Draw training batches on the device, with no call back to the host."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..encoding import ClassRows
from ..nn import RandomSource


@dataclass(frozen=True)
class Batch:
    """Labelled rows, followed by any unlabelled ones, whose label is the number of classes."""

    rows: Tensor
    labels: Tensor
    n_labelled: int
    places: Tensor  # each row's place within its class
    observed: Tensor | None  # False at missing cells


class Batches:
    def __init__(self, data: ClassRows, size: int, class_balance: float) -> None:
        self.data, self.size = data, size
        weights = np.array(data.sizes[: data.n_classes], dtype=float) ** (1 - class_balance)
        bounds = weights.cumsum()[:-1] / weights.sum()
        self.bounds = torch.tensor(bounds, device=data.device).float()

    def draw(self, random: RandomSource) -> Batch:
        """Draw labelled rows, and as many unlabelled ones if there are any."""
        labels = torch.bucketize(random.uniform(self.size), self.bounds, right=True)
        if self.data.has_unlabelled:
            labels = torch.cat([labels, torch.full_like(labels, self.data.n_classes)])
        return self._gather(labels, random.below(self.data.counts[labels]))

    def draw_class(self, label: int, random: RandomSource) -> Batch:
        labels = self.data.order.new_full((self.size,), label)
        return self._gather(labels, random.below(self.data.counts[labels]))

    def classmates(self, batch: Batch, random: RandomSource) -> Batch:
        """Draw another row of each row's class: never the same one, unless it is alone."""
        counts = self.data.counts[batch.labels]
        places = (batch.places + 1 + random.below((counts - 1).clamp(min=1))) % counts
        return self._gather(batch.labels, places)

    def _gather(self, labels: Tensor, places: Tensor) -> Batch:
        rows, encoded = self.data.order[self.data.starts[labels] + places], self.data.encoded
        mask = None if encoded.observed is None else encoded.observed_at(rows)
        return Batch(encoded[rows], labels, self.size, places, mask)
