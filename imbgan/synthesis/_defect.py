"""A defect, cut out of its image with enough of its surroundings to be matched elsewhere."""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional as F

from .._savable import Savable

N_AROUND, N_INSIDE = 48, 16
GRAIN_REMOVED = 1.3  # over 1, since the grain's own energy varies
GROWTH, FEATHER, RING = 1, 2, 3  # in units


@dataclass(frozen=True)
class Probes:
    """A few pixels around a defect and then a few inside it, by which a place is judged."""

    offsets: np.ndarray  # from its centre
    values: np.ndarray  # grey
    changes: np.ndarray  # of those inside
    noise: float  # the variance that a shift of one unit makes around it


class Defect(Savable):
    row: int  # of X
    label: int
    corner: np.ndarray  # of the cut-out, in its image
    mask: np.ndarray
    pixels: np.ndarray  # from -1 to 1
    unit: int  # in pixels, for margins

    @classmethod
    def cut(cls, row: int, label: int, image: np.ndarray, mask: np.ndarray) -> "Defect":
        unit, places = max(1, max(mask.shape) // 128), np.argwhere(mask)
        margin = unit * (GROWTH + RING + 1)
        start, end = (places.min(0) - margin).clip(min=0), places.max(0) + 1 + margin
        down, across = map(slice, start, end)
        return cls(
            row, label, start, mask[down, across].copy(), image[:, down, across].copy(), unit
        )

    @property
    def window(self) -> tuple[slice, ...]:
        return tuple(map(slice, self.corner, self.corner + self.mask.shape))

    @functools.cached_property
    def ends(self) -> np.ndarray:
        """Its first and last row and column, in its image."""
        places = np.argwhere(self.mask) + self.corner
        return np.stack([places.min(0), places.max(0)])

    @functools.cached_property
    def centre(self) -> np.ndarray:
        return self.ends.sum(0) // 2

    @functools.cached_property
    def layers(self) -> np.ndarray:
        """Its opacity; what it changes in each channel, beyond the grain; and its pixels."""
        opacity = np.clip((GROWTH + FEATHER - self._distances()) / FEATHER, 0, 1, dtype="float32")
        plain = inpaint(torch.tensor(self.pixels)[None], torch.tensor(1 - opacity)[None, None])[0]
        change = self.pixels - plain.numpy()
        # A Wiener filter, or the new image would have two grains there, and so a seam.
        energy = ndimage.gaussian_filter(np.square(change).mean(0), self.unit)
        change *= (1 - GRAIN_REMOVED * self.grains[0] / (energy + 1e-12)).clip(min=0) ** 0.5
        return np.concatenate([opacity[None], change, self.pixels])

    @functools.cached_property
    def grains(self) -> tuple[float, ...]:
        """The variance of single pixels around it, and inside it. Medians pass over edges."""
        steps = np.square(
            np.gradient(np.pad(self.pixels, ((0, 0), (1, 1), (1, 1)), "edge"), axis=(1, 2))
        )
        steps = steps.mean(1)[:, 1:-1, 1:-1]
        around = self.mask if self.mask.all() else ~self.mask
        return tuple(2 * float(np.median(steps[:, own])) / 0.45 for own in (around, self.mask))

    @functools.cached_property
    def probes(self) -> Probes:
        rng, distances = np.random.default_rng(0), self._distances()
        change = self.layers[1 : 1 + len(self.pixels)]
        ring = np.argwhere((distances > GROWTH) & (distances <= GROWTH + RING))
        strengths = np.square(change, dtype=float).sum(0)[self.mask] + 1e-12
        inside = rng.choice(np.argwhere(self.mask), N_INSIDE, p=strengths / strengths.sum())
        around = rng.choice(ring if len(ring) else inside, N_AROUND)
        points, grey = np.r_[around, inside], self.pixels.mean(0)
        steps = self.unit * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
        nearby = (around + steps[:, None]).clip(0, np.array(grey.shape) - 1)
        # The median passes over edges, which are pattern and not noise.
        noise = np.median(np.square(grey[nearby[..., 0], nearby[..., 1]] - grey[*around.T])) / 0.45
        offsets = points + self.corner - self.centre
        return Probes(offsets, grey[*points.T], change.mean(0)[*inside.T], float(noise))

    def _distances(self) -> np.ndarray:
        return ndimage.distance_transform_edt(~self.mask) / self.unit


def inpaint(images: Tensor, known: Tensor) -> Tensor:
    """Fill smoothly where ``known`` is 0, from coarser and coarser copies."""
    if max(images.shape[2:]) == 1:
        return images
    weights = F.avg_pool2d(known, 2, ceil_mode=True)
    small = F.avg_pool2d(images * known, 2, ceil_mode=True) / weights.clamp(min=1e-6)
    coarse = inpaint(small, (2 * weights).clamp(max=1))
    return F.interpolate(coarse, images.shape[2:], mode="bilinear").lerp(images, known)
