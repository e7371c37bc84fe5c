"""Mix pairs of images in a batch, and their labels."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

METHODS = ("mixup", "cutmix", "fmix", "remix")
FMIX_DECAY = 3.0
# Remix gives the whole label to a class this many times smaller, if it has over half the image.
REMIX_RATIO = 3.0
REMIX_THRESHOLD = 0.5


@dataclass(frozen=True)
class Mixer:
    """Each image keeps a Beta(alpha, alpha) share of itself, and a partner gives the rest."""

    method: str
    alpha: float
    class_sizes: Tensor
    rng: np.random.Generator

    def __call__(self, images: Tensor, class_indices: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mixed images, and each one's probability of each class."""
        partners = torch.from_numpy(self.rng.permutation(len(images))).to(images.device)
        drawn = torch.from_numpy(self.rng.beta(self.alpha, self.alpha, len(images))).float()
        kept = self._masks(drawn, *images.shape[2:]).to(images)
        shares = kept.mean((1, 2))
        if self.method == "remix":
            shares = favour_smaller(
                shares, self.class_sizes[class_indices], self.class_sizes[class_indices[partners]]
            )
        is_classes = class_indices.ndim == 1
        labels = (
            F.one_hot(class_indices, len(self.class_sizes)) if is_classes else class_indices
        ).to(images)
        return (
            images[partners].lerp(images, kept[:, None]),
            labels[partners].lerp(labels, shares[:, None]),
        )

    def _masks(self, shares: Tensor, height: int, width: int) -> Tensor:
        match self.method:
            case "cutmix":
                rows, columns = (self._span((1 - shares).sqrt(), side) for side in (height, width))
                return ~(rows[:, :, None] & columns[:, None])
            case "fmix":
                return self._blobs(shares, height, width)
        return shares[:, None, None]

    def _span(self, lengths: Tensor, side: int) -> Tensor:
        """Mark one side of each box, which the border may clip."""
        centres = torch.from_numpy(self.rng.random(len(lengths)))
        return ((torch.arange(side) + 0.5) / side - centres[:, None]).abs() < lengths[:, None] / 2

    def _blobs(self, shares: Tensor, height: int, width: int) -> Tensor:
        """Keep the highest pixels of a smooth random field."""
        frequencies = np.hypot(np.fft.fftfreq(height)[:, None], np.fft.rfftfreq(width))
        scale = frequencies.clip(min=1 / max(height, width)) ** -FMIX_DECAY
        real, imaginary = self.rng.standard_normal((2, len(shares), *scale.shape)) * scale
        fields = np.fft.irfft2(real + 1j * imaginary, (height, width)).reshape(len(shares), -1)
        n_dropped = ((1 - shares.numpy()) * height * width).round().astype(int)
        ordered = np.pad(np.sort(fields), ((0, 0), (0, 1)), constant_values=np.inf)
        lowest_kept = np.take_along_axis(ordered, n_dropped[:, None], 1)
        return torch.from_numpy(fields >= lowest_kept).view(-1, height, width)


def favour_smaller(shares: Tensor, own_sizes: Tensor, partner_sizes: Tensor) -> Tensor:
    to_partner = (own_sizes >= REMIX_RATIO * partner_sizes) & (shares < REMIX_THRESHOLD)
    to_own = (partner_sizes >= REMIX_RATIO * own_sizes) & (1 - shares < REMIX_THRESHOLD)
    return shares.masked_fill(to_partner, 0).masked_fill(to_own, 1)
