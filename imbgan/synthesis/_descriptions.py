"""What the class check sees of a row: cheap features that show whatever may carry a class."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from .._savable import Savable


class CellFeatures(Savable):
    columns: tuple[int, ...]

    def __call__(self, quantized: np.ndarray) -> np.ndarray:
        return quantized[:, self.columns].astype(np.float32)


class PixelFeatures(Savable):
    """Position, brightness, colour, slope and handedness."""

    low: np.ndarray  # for each channel
    high: np.ndarray
    patches: np.ndarray  # filters cut from real images
    side: int = 32

    @classmethod
    def fit(
        cls, images: np.ndarray, low: np.ndarray, high: np.ndarray, size: int = 7
    ) -> "PixelFeatures":
        blank = cls(low, high, np.empty(0))
        grey = blank._coarse_grey(blank._small(images[:: max(1, len(images) // 256)]))
        patches = F.unfold(grey, size, padding=size // 2).transpose(1, 2)
        # The busiest patch of an image is the likeliest to show its object.
        busiest = patches[torch.arange(len(grey)), patches.var(2).argmax(1)][
            :: max(1, len(grey) // 16)
        ]
        filters = F.normalize(busiest[:16] - busiest[:16].mean(1, keepdim=True))
        return cls(low, high, filters.view(-1, 1, size, size).numpy())

    def _scaled(self, images: np.ndarray) -> Tensor:
        low, high = self.low[:, None, None] / 2, self.high[:, None, None] / 2
        scaled = (images / 2 - low) / np.where(high > low, high - low, 1)
        return torch.from_numpy(np.ascontiguousarray(scaled.clip(-100, 100), dtype=np.float32))

    def _small(self, images: np.ndarray) -> Tensor:
        step = max(1, 2**21 // images[0].size)
        parts = (
            self._scaled(images[start : start + step]) for start in range(0, len(images), step)
        )
        return torch.cat([_pool(part, self.side) for part in parts])

    def _coarse_grey(self, images: Tensor) -> Tensor:
        grey = _pool(images.mean(1, keepdim=True), self.side // 2)
        return grey - grey.mean((2, 3), keepdim=True)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        small = self._small(images)
        grey, coarse = small.mean(1, keepdim=True), self._coarse_grey(small)
        filters = torch.from_numpy(self.patches)
        views = torch.cat([filters, filters.flip(3), filters.flip(2), filters.transpose(2, 3)])
        found = torch.cat(
            [F.conv2d(part, views, padding="same").amax((2, 3)) for part in coarse.split(256)]
        )
        plain, *mirrored = found.chunk(4, 1)
        means = small.mean((2, 3))
        features = [
            *(_pool(grey, 6), _pool(small[:, :4], 2), grey.mean(2), grey.mean(3)),
            *(
                means,
                means - means.roll(1, 1),
                _spread(small),
                small.amax((2, 3)),
                small.amin((2, 3)),
            ),
            *(_slopes(grey), _slopes(coarse), plain, *(plain - other for other in mirrored)),
        ]
        return torch.cat([part.flatten(1) for part in features], 1).numpy()


class SignalFeatures(PixelFeatures):
    """Each channel's level, size, timing and spectrum."""

    @classmethod
    def fit(
        cls, images: np.ndarray, low: np.ndarray, high: np.ndarray, size: int = 0
    ) -> "PixelFeatures":
        return cls(low, high, np.empty(0))

    def __call__(self, images: np.ndarray) -> np.ndarray:
        signals = self._scaled(images)
        centred = signals - signals.mean(3, keepdim=True)
        spectrum, n_bins = torch.fft.rfft(centred).abs(), max(4, 64 // signals.shape[1])
        features = [
            *(signals.mean(3), _spread(signals), signals.amax(3), signals.amin(3)),
            *(_pool(signals, n_bins), _pool(centred.abs(), n_bins), _pool(spectrum, n_bins)),
            *(spectrum.argmax(3).float(), centred.abs().argmax(3).float()),
            signals.diff(dim=3).pow(3).sum(3),
        ]
        return torch.cat([part.flatten(1) for part in features], 1).numpy()


def _pool(images: Tensor, side: int) -> Tensor:
    size = min(side, images.shape[2]), min(side, images.shape[3])
    return images if size == images.shape[2:] else F.adaptive_avg_pool2d(images, size)


def _spread(images: Tensor) -> Tensor:
    return images.flatten(2).std(2, correction=0)


def _slopes(grey: Tensor) -> Tensor:
    """How much the image changes across, down and along each diagonal, and how those compare."""
    x = F.pad(grey, (0, 1, 0, 1), "replicate")[:, 0]
    here, right, below, both = x[:, :-1, :-1], x[:, :-1, 1:], x[:, 1:, :-1], x[:, 1:, 1:]
    changes = (right - here, below - here, both - here, below - right)
    energy = torch.stack([change.square().mean((1, 2)) for change in changes], 1).add(1e-9).log()
    return torch.cat([energy, energy[:, ::2] - energy[:, 1::2]], 1)
