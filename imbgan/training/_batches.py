"""Draw training batches on the device, with no call back to the host."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..data import Encoded
from ..nn import Noise

# Class statistics use at most this many rows and values, so their cost does not grow with the data.
MAX_GROUP_ROWS = 4096
MAX_GROUP_VALUES = 2**22


@dataclass(frozen=True)
class Batch:
    """Labelled rows, followed by any unlabelled ones, whose label is the number of classes."""

    rows: Tensor
    labels: Tensor
    n_labelled: int
    places: Tensor  # each row's place within its class
    observed: Tensor | None  # False at missing cells


class TrainingSet:
    """Encoded rows, indexed by class.

    A class is drawn in proportion to ``count ** (1 - class_balance)``, so 0 gives natural batches
    and 1 gives every class the same share.
    """

    def __init__(
        self,
        encoded: Encoded,
        codes: np.ndarray,
        n_classes: int,
        class_balance: float,
        device: torch.device,
    ) -> None:
        self.encoded, self.n_classes = encoded.to(device), n_classes
        self.sizes: list[int] = np.bincount(codes).tolist()
        self.has_unlabelled = len(self.sizes) > n_classes
        weights = np.array(self.sizes[:n_classes], dtype=float) ** (1 - class_balance)
        self.bounds = torch.tensor(weights.cumsum()[:-1] / weights.sum(), device=device).float()
        self.counts = torch.tensor(self.sizes, device=device)
        self.starts = self.counts.cumsum(0) - self.counts
        self.order = torch.tensor(np.argsort(codes, kind="stable"), device=device)

    def draw(self, n_rows: int, noise: Noise) -> Batch:
        """Draw ``n_rows`` labelled rows, and as many unlabelled ones if there are any."""
        labels = torch.bucketize(noise.uniform(n_rows), self.bounds, right=True)
        if self.has_unlabelled:
            labels = torch.cat([labels, torch.full_like(labels, self.n_classes)])
        return self._gather(labels, noise.below(self.counts[labels]), n_rows)

    def draw_class(self, code: int, n_rows: int, noise: Noise) -> Batch:
        labels = self.order.new_full((n_rows,), code)
        return self._gather(labels, noise.below(self.counts[labels]), n_rows)

    def classmates(self, batch: Batch, noise: Noise) -> Batch:
        """Draw another row of each row's class: never the same one, unless it is alone."""
        counts = self.counts[batch.labels]
        places = (batch.places + 1 + noise.below((counts - 1).clamp(min=1))) % counts
        return self._gather(batch.labels, places, batch.n_labelled)

    def members(self, code: int, limit: int = MAX_GROUP_ROWS) -> Tensor:
        """Return the positions of one class's rows, evenly thinned if they are many."""
        size = self.sizes[code]
        places = torch.arange(min(size, limit), device=self.order.device) * size // min(size, limit)
        return self.order[self.starts[code] + places]

    def group(self, code: int, max_values: int = MAX_GROUP_VALUES) -> Tensor:
        """Return enough of one class's rows for its statistics."""
        fitting = max(64, max_values // self.encoded.row_size)
        return self.encoded[self.members(code, min(fitting, MAX_GROUP_ROWS))]

    def _gather(self, labels: Tensor, places: Tensor, n_labelled: int) -> Batch:
        rows = self.order[self.starts[labels] + places]
        mask = None if self.encoded.observed is None else self.encoded.observed_at(rows)
        return Batch(self.encoded[rows], labels, n_labelled, places, mask)
