"""A network that learns where defects are from whole images' labels alone."""

import math
from typing import Any

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor, nn
from torch.nn import functional as F

from ...encoding import ImageLayout
from ...nn import Down, Pointwise, RandomSource

WIDTHS = (16, 24, 24)  # a wider one learns each rare image by heart
SHARPNESS = 0.5  # of the soft maximum over places; a hard one would find only a crack's best piece
OVERLAY, CONTRAST = 0.6, 0.3
USUAL = 0.99  # of the places in good images lie below a defect's threshold
SURE, CERTAIN = 0.4, 5.0  # a share of the highest peaks, and a logit
GROWS_TO, SEEDS_AT = 0.05, 0.5  # shares of the way from that level to an image's peak


class Finder(nn.Module):
    """Scores each place for each class against the background. It sees only local detail."""

    def __init__(self, layout: ImageLayout, n_classes: int, background: int) -> None:
        super().__init__()
        side = max(layout.shape[1:])
        stride = 1 if side <= 24 else 2 if side <= 128 else 4
        pool = 1 if side <= 32 else max(2, math.ceil(side / stride / 32))
        self.background, self.cell, self.stride = background, stride * pool, stride
        first = Down(layout.channels, WIDTHS[0], stride)
        first.padding_mode = "replicate"  # a border of zeros would look like a defect
        layers: list[nn.Module] = [first]
        for depth, width in enumerate(WIDTHS):
            layers += [Down(WIDTHS[depth - 1], width, 1)] if depth else []
            # The maximum keeps a small defect. Large images take it before the costly layer.
            layers += [nn.MaxPool2d(pool, ceil_mode=True)] * (depth == (pool <= 2))
            layers += [nn.BatchNorm2d(width, dtype=torch.float32), nn.ReLU(inplace=True)]
        self.layers = nn.Sequential(*layers, Pointwise(WIDTHS[-1], n_classes, gain=0.3))
        self.usual_spread = nn.Buffer(torch.ones((), dtype=torch.float32))

    def forward(self, images: Tensor) -> Tensor:
        coarse = F.avg_pool2d(images, self.cell, ceil_mode=True)
        coarse = F.avg_pool2d(F.pad(coarse, (1, 1, 1, 1), "replicate"), 3, 1)
        detail = images - F.interpolate(coarse, images.shape[2:], mode="bilinear")
        spread = detail.square().mean((1, 2, 3), keepdim=True).sqrt()
        detail = detail / (spread + 0.3 * self.usual_spread + 1e-6)
        scores = self.layers(detail.contiguous(memory_format=torch.channels_last))
        return scores - scores[:, self.background, None]

    def disturb(self, images: Tensor, good: Tensor, random: RandomSource) -> Tensor:
        """Lay a good image over each, so that it cannot be known by its own grain."""
        n = len(images)
        grain = (good - good.mean((2, 3), keepdim=True))[random.choice(len(good), n)]
        images = images + OVERLAY * random.uniform(n, 1, 1, 1) * grain
        for axis in (2, 3):
            side, shift = images.shape[axis], random.choice(self.cell, 1) - self.cell // 2
            places = (torch.arange(side, device=images.device) + shift).clamp(0, side - 1)
            images = images.index_select(
                axis, places.where(random.uniform(1) < 0.5, places.flip(0))
            )
        return images * (1 + CONTRAST * random.signed(n, 1, 1, 1))

    def loss(self, inputs: tuple[Tensor, Tensor]) -> Tensor:
        scores = self(inputs[0]).flatten(2)
        pooled = ((SHARPNESS * scores).logsumexp(2) - math.log(scores.shape[2])) / SHARPNESS
        return F.cross_entropy(pooled, inputs[1])

    @torch.no_grad()
    def evidence(self, images: Tensor) -> Tensor:
        """The mean over flips, which also centres each score on its place."""
        flips: Any = ((), (2,), (3,), (2, 3))
        return torch.stack([self(images.flip(axes)).flip(axes) for axes in flips]).mean(0).cpu()


def are_sure(evidence: Tensor) -> Tensor:
    """A low peak, far below the others of its class, is more often a blemish than the defect."""
    peaks = evidence.amax((1, 2))
    return (peaks >= (SURE * peaks.quantile(0.9)).clamp(max=CERTAIN)) | (peaks == peaks.max())


def outline(evidence: Tensor, usual: float, size: tuple[int, ...]) -> np.ndarray:
    """Follow the strongest places outwards for as long as they are unlike a good image's."""
    heat = F.interpolate(evidence[None, None], size, mode="bilinear")[0, 0].numpy()
    level = min(usual, heat.max() - 1)
    # On a clean surface, one defect lifts the scores of its whole image a little.
    if 0 < (lift := np.median(heat) - level) < (heat.max() - level) / 3:
        level += 1.5 * lift
    level += GROWS_TO * (heat.max() - level)
    parts = ndimage.label(heat > level)[0]
    found = np.isin(parts, np.unique(parts[heat >= level + SEEDS_AT * (heat.max() - level)]))
    # The network fires on a defect's rim, and on both ends of a gap.
    radius = size[0] / len(evidence)
    grown = ndimage.binary_fill_holes(ndimage.distance_transform_edt(~found) <= radius)
    return found | (ndimage.distance_transform_edt(np.pad(grown, 1))[1:-1, 1:-1] > radius)
