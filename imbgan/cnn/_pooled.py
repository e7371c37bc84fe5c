"""The default network: batch norm, global pooling, and shifts and flips that lose no class."""

import itertools
import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..encoding import ImageLayout, SignalLayout
from ..nn import Dropout, Linear, Seeded
from ..synthesis import Mirror

RELATIVE_WIDTHS = (2, 3, 4)  # of the layers after the first, which has 1.5
WORKING_SIDE, WORKING_LENGTH, LAST_SIDE = 32, 512, 4
VIEW_GAIN = 10.0  # lets Adam learn a position or a handedness within a few hundred steps
TOLD_SHARE = 0.5  # always told, it would also know a rare image by its view
TEST_SHIFTS = ((0, 0), (1, 1), (-1, 1), (1, -1))


class Conv(Seeded, nn.Conv2d):
    def __init__(self, n_in: int, n_out: int, size: int, stride: int, is_flat: bool) -> None:
        kernel, margin = (1 if is_flat else size, size), (size - stride + 1) // 2
        padding = (0 if is_flat else margin, margin)
        super().__init__(n_in, n_out, kernel, stride, padding, bias=False, dtype=torch.float32)
        self.gain, self.fan_in = 1.0, n_in * math.prod(kernel)


def _unit(conv: Conv, pool: int) -> nn.Sequential:
    pooling = [nn.MaxPool2d(pool, ceil_mode=True)] if pool > 1 else []
    norm = nn.BatchNorm2d(conv.out_channels, momentum=0.3, dtype=torch.float32)
    return nn.Sequential(conv, *pooling, norm)


class PooledCNN(nn.Module):
    """Shifts and flips its training images itself, and is told of each change.

    A class that position or handedness defines can thus still be learned, while the filters gain
    from every view. It predicts from the mean over four views, shifted by a pixel and flipped.
    """

    def __init__(self, layout: ImageLayout, n_classes: int, width: int, dropout: Dropout) -> None:
        super().__init__()
        self.is_flat = is_flat = isinstance(layout, SignalLayout)
        side = max(layout.height, layout.width)
        stride = 1 if side <= 12 else 2 if side <= 128 or is_flat else 4
        # Past the first layer, large images are pooled by the maximum, so a small defect survives.
        pool = math.ceil(side / stride / (WORKING_LENGTH if is_flat else WORKING_SIDE))
        n_halvings = max(1, math.ceil(math.log2(side / stride / pool / LAST_SIDE)))
        shares = [1.5, *([RELATIVE_WIDTHS[0]] * n_halvings + [*RELATIVE_WIDTHS])[-n_halvings:]]
        widths = [math.ceil(share * width) for share in shares]

        first_size, size = (stride + 6, 7) if is_flat else (stride + 2, 3)
        first = Conv(layout.channels * (1 + is_flat), widths[0], first_size, stride, is_flat)
        # Batch norm needs more than one value, even from a last batch of one image.
        pools = [2 if side > LAST_SIDE else 1] * n_halvings + [1]
        pairs = zip(widths, [*widths[1:], widths[-1]], pools, strict=True)
        units = (_unit(Conv(n_in, n_out, size, 1, is_flat), own) for n_in, n_out, own in pairs)
        self.units = nn.ModuleList([_unit(first, pool), *units])
        self.dropout, self.head = dropout, Linear(2 * widths[-1], n_classes, gain=0.5)

        n_places = layout.height + layout.width
        self.places = nn.Parameter(torch.zeros(n_places, widths[1], dtype=torch.float32))
        self.turns = nn.Parameter(torch.zeros(3, widths[1], dtype=torch.float32))
        self.mean, self.spread = (nn.Buffer(torch.tensor(v, dtype=torch.float32)) for v in (0, 1))
        self.set_changes(Mirror(1), 0)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def set_changes(self, mirror: Mirror, reach: int) -> None:
        # Another fit, with other flips, must be able to load this one's checkpoint.
        mirror.register_buffer("allowed", mirror.allowed, persistent=False)
        flips = [[False] * 3, *mirror.choices[mirror.allowed].tolist()]
        shifts = TEST_SHIFTS if reach else [(0, 0)] * min(len(flips), len(TEST_SHIFTS))
        self.mirror, self.reach, self.views = (
            mirror,
            reach,
            list(zip(itertools.cycle(flips), shifts)),
        )

    def inner_filters(self) -> list[Tensor]:
        return [layer.weight for layer in self.units[1:].modules() if isinstance(layer, Conv)]

    @torch.no_grad()
    def standardize(self, images: Tensor) -> None:
        """Also start the first filters as the patches' principal axes, each with both signs."""
        images = images.to(self.mean.device)
        self.mean.copy_(images.mean())
        self.spread.copy_(images.std(correction=0) + 1e-6)
        first: Any = next(self.units[0].children())
        patches = F.unfold(self._scaled(images), first.kernel_size, 1, first.padding, 4)
        patches = patches.transpose(0, 1).flatten(1).cpu()
        axes = torch.linalg.eigh(torch.atleast_2d(patches.cov(correction=0)))[1].T.flip(0)
        # An axis's sign is arbitrary, and must not hang on rounding.
        axes = (
            axes
            * (axes @ torch.linspace(1, 2, len(axes), dtype=axes.dtype).square()).sign()[:, None]
        )
        filters = torch.stack([axes, -axes], 1).flatten(0, 1)[: first.out_channels]
        first.weight[: len(filters)] = filters.view(-1, *first.weight.shape[1:])

    def forward(self, images: Tensor) -> Tensor:
        n, mirror, random = images.shape[0], self.mirror, self.dropout.random
        if self.training:
            shifts = random.choice(2 * self.reach + 1, 2 * n).view(n, 2) - self.reach
            told = (random.uniform(n, 1, 1) < TOLD_SHARE).float()
            features = self._features(
                images, mirror.reflections(mirror.draw(n, random)), shifts, told
            )
        else:
            views = (
                [torch.tensor(own, device=images.device) for own in view] for view in self.views
            )
            each = [self._features(images, *(own.expand(n, -1) for own in view)) for view in views]
            features = torch.stack(each).mean(0)
        return self.head(self.dropout(features))

    def _scaled(self, images: Tensor) -> Tensor:
        scaled = (images - self.mean) / self.spread
        if not self.is_flat:
            return scaled
        # A faint signal's waveform would be lost beside a strong one's.
        spread, mean = torch.std_mean(scaled, 3, correction=0, keepdim=True)
        return torch.cat([scaled, (scaled - mean) / (spread + 1e-4)], 1)

    def _features(
        self, images: Tensor, reflections: Tensor, shifts: Tensor, told: Any = 1.0
    ) -> Tensor:
        images, rows, columns = _view(self._scaled(images), reflections, shifts)
        is_narrow = self.training and images.is_cpu and torch.cpu._is_avx512_bf16_supported()
        turned = (2.0 * reflections - 1).to(self.turns) @ self.turns
        maps = images
        for depth, unit in enumerate(self.units):
            # A cached cast would outlive the update of its weight.
            with torch.autocast("cpu", torch.bfloat16, is_narrow, cache_enabled=False):
                maps = unit(maps)
            if depth == 1:
                down, across = map(self._embed, (rows, columns), maps.shape[2:])
                down, across = (
                    (own * told).to(maps) for own in (down + VIEW_GAIN * turned[:, None], across)
                )
                maps = maps + (down[:, :, None] + across[:, None]).permute(0, 3, 1, 2)
            maps = maps.relu_()
        return torch.cat([maps.float().amax((2, 3)), maps.float().mean((2, 3))], 1)

    def _embed(self, places: Tensor, n_kept: int) -> Tensor:
        """A product, since CUDA would sum the gradient of a look-up in a varying order."""
        kept = places[:, torch.arange(n_kept, device=places.device) * places.shape[1] // n_kept]
        is_at = kept[..., None] == torch.arange(len(self.places), device=places.device)
        return VIEW_GAIN * is_at.to(self.places) @ self.places


def _view(images: Tensor, reflections: Tensor, shifts: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Also say where each new row and column came from, counting rows first and then columns."""
    n, channels, height, width = images.shape

    def sources(side: int, axis: int) -> Tensor:
        moved = torch.arange(side, device=images.device) + shifts[:, axis, None]
        from_end = (side - 1 - moved.abs()).abs().clamp(max=side - 1)  # reflected at the borders
        return from_end.where(reflections[:, axis, None], side - 1 - from_end)

    columns, rows, is_turned = sources(width, 0), sources(height, 1), reflections[:, 2, None]
    starts = torch.arange(n, device=images.device)[:, None] * height * width
    down = starts + rows.where(is_turned, rows * width)
    across = (columns * width).where(is_turned, columns)
    pixels = images.permute(0, 2, 3, 1).reshape(-1, channels)
    view = pixels.index_select(0, (down[:, :, None] + across[:, None]).flatten())
    view = view.view(n, height, width, channels).permute(0, 3, 1, 2)
    return view, rows + is_turned * height, columns + ~is_turned * height
