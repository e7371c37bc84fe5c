"""Tell a class that a region makes from one that the whole image makes."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ...synthesis import inpaint

SIDE = 32  # of the copies that are compared
CLEAR, DOUBTFUL = 0.72, 0.3  # at 0, the rest of an image is like a good one


def score_rest(
    images: Tensor, good: Tensor, masks: Tensor, evidence: tuple[Tensor, Tensor]
) -> float:
    """Say how well all but the regions tells a class from the background.

    One sign is the AUC of a linear classifier on coarse features, which several photographs of one
    part also raise. The other is the share of its peak that the finder's score keeps elsewhere.
    ``evidence`` has those scores for the class's images and for the good ones.
    """
    masks = F.max_pool2d(masks, 3, 1, 1)
    erased = torch.cat([masks, masks[torch.arange(len(good)) % len(masks)]])
    features = _describe(inpaint(torch.cat([images, good]), 1 - erased))
    is_far = F.adaptive_max_pool2d(masks, evidence[0].shape[1:])[:, 0] == 0
    if not is_far.any():
        return 2.0
    leads = evidence[0] - evidence[1].median()
    kept = (leads / leads.amax((1, 2), keepdim=True).clamp(min=1e-6))[is_far].median().clamp(min=0)
    advantage = _held_out_auc(*np.split(features, [len(images)])) - 0.5
    return advantage + max(3 * float(kept), advantage / 2)


def are_whole(scores: dict[int, float]) -> list[int]:
    """Where several classes clearly are, the commonest is no background, and doubt counts too."""
    n_clear = sum(score > CLEAR for score in scores.values())
    limit = DOUBTFUL if n_clear >= max(2, len(scores) / 3) else CLEAR
    return [label for label, score in scores.items() if score > limit]


def _describe(images: Tensor) -> np.ndarray:
    grain = (images - F.avg_pool2d(images, 3, 1, 1, count_include_pad=False)).abs().mean(1, True)
    parts = [F.adaptive_avg_pool2d(images, n) for n in (1, 6)]
    parts += [(F.adaptive_avg_pool2d(grain, n) + 0.01).log() for n in (1, 4)]
    flat = (part.flatten(1).double() for part in parts)
    return torch.cat([own / (own.var(0).sum().sqrt() + 1e-9) for own in flat], 1).numpy()


def _held_out_auc(own: np.ndarray, good: np.ndarray) -> float:
    """Fisher's discriminant, with each of the class's images left out in turn."""
    if len(own) < 2:
        return 0.5
    own, good = own - good.mean(0), good - good.mean(0)
    spread = good.T @ good / len(good)
    spread += np.eye(len(spread)) * (np.trace(spread) / len(spread) / 2 + 1e-9)
    directions = np.linalg.solve(spread, (own.sum(0) - own).T)
    leads = np.einsum("ij,ji->i", own, directions) - good @ directions
    return float((np.sign(leads.round(9)).mean() + 1) / 2)
