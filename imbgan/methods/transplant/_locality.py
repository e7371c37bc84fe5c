"""Tell a class that a region makes from one that the whole image makes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...synthesis import inpaint

SIDE = 32  # of the copies that are compared
CHANCE = 0.65  # an AUC that a few images can reach by luck


@dataclass(frozen=True)
class Rest:
    """What is left of a class's images without their regions."""

    auc: float  # with which coarse features still tell them from good images
    erased: float  # the usual share of an image

    @classmethod
    def of(cls, images: Tensor, good: Tensor, masks: Tensor) -> "Rest":
        """The good images lose the same regions, so that the holes tell nothing."""
        wide = F.max_pool2d(masks, 3, 1, 1)
        holes = torch.cat([wide, wide[torch.arange(len(good)) % len(wide)]])
        features = _describe(inpaint(torch.cat([images, good]), 1 - holes))
        auc = _held_out_auc(*np.split(features, [len(images)]))
        return cls(auc, float(masks.mean((1, 2, 3)).median()))

    @property
    def is_telling(self) -> bool:
        """The limit is high, since several photographs of one part also look alike."""
        return self.auc > 0.94 or self.erased > 0.5

    @property
    def is_plain(self) -> bool:
        return self.auc < CHANCE and self.erased < 0.15


def find_whole(rests: dict[int, Rest], good: Tensor) -> list[int]:
    """Doubt counts too where the commonest class does not look like a background.

    That is where its images are unlike objects, or where several classes are plainly whole.
    """
    if rests and _are_unlike_objects(good) and np.mean([r.auc for r in rests.values()]) > CHANCE:
        return list(rests)
    whole = [label for label, rest in rests.items() if rest.is_telling]
    if len(whole) < max(2, len(rests) / 4):
        return whole
    return [label for label, rest in rests.items() if not rest.is_plain]


def _are_unlike_objects(images: Tensor) -> bool:
    """A surface varies all over, and aligned parts vary little. These vary much, in one area."""
    images = images - images.flatten(2).median(2).values[..., None, None]
    variances, shared = images.var(0, correction=0).mean(0), images.mean(0).var(correction=0)
    is_backdrop = variances < variances.quantile(0.95) / 10
    return bool(is_backdrop.float().mean() > 0.2 and variances.mean() > shared / 4)


def _describe(images: Tensor) -> np.ndarray:
    grain = (images - F.avg_pool2d(images, 3, 1, 1, count_include_pad=False)).abs().mean(1, True)
    parts = [F.adaptive_avg_pool2d(images, n) for n in (1, 6)]
    parts += [(F.adaptive_avg_pool2d(grain, n) + 0.01).log() for n in (1, 4)]
    flat = (part.flatten(1).double() for part in parts)
    return torch.cat([own / (own.var(0).sum().sqrt() + 1e-9) for own in flat], 1).numpy()


def _held_out_auc(own: np.ndarray, good: np.ndarray) -> float:
    """Fisher's discriminant, with each of the class's images left out in turn."""
    if len(own) < 3:
        return 0.5
    own, good = own - good.mean(0), good - good.mean(0)
    spread = good.T @ good / len(good)
    spread += np.eye(len(spread)) * (np.trace(spread) / len(spread) / 2 + 1e-9)
    directions = np.linalg.solve(spread, (own.sum(0) - own).T)
    leads = np.einsum("ij,ji->i", own, directions) - good @ directions
    return float((np.sign(leads.round(9)).mean() + 1) / 2)
