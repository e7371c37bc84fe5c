"""Images of any layout and dtype <-> channels-first tensors from -1 to 1."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ._containers import Rows, is_frame, like, take
from ._encoded import Encoded, ImageLayout

MAX_GUESSED_CHANNELS = 4
MAX_LEVELS = 32
RANGE_MARGIN = 0.5
CHUNK_VALUES = 2**20


@dataclass(frozen=True)
class ImageCodec:
    template: Rows  # no rows; carries the dtype, the shape and any column names
    image_shape: tuple[int, ...]
    channels_last: bool
    low: np.ndarray  # for each channel
    high: np.ndarray
    levels: np.ndarray  # the only pixel values, if there are few (masks, line drawings); or empty
    is_whole: bool
    min_chunk_rows = 1

    @classmethod
    def fit(
        cls, rows: Rows, image_shape: Sequence[int] | None = None, channel_axis: int | str = "auto"
    ) -> "ImageCodec":
        shape = _find_image_shape(rows.shape[1:], image_shape)
        channels_last = _has_channels_last(shape, channel_axis)
        images = _channels_first(_as_pixels(rows), shape, channels_last)
        low, high = images.min(axis=0).min(axis=(1, 2)), images.max(axis=0).max(axis=(1, 2))
        if not (np.isfinite(low).all() and np.isfinite(high).all()):
            raise ValueError("The images contain NaN or infinity. Fill those pixels first.")
        sample = images[:: max(1, images.size // CHUNK_VALUES)]
        levels = np.unique(np.concatenate([np.unique(sample), low, high])).astype(float)
        return cls(
            take(rows, np.arange(0)),
            shape,
            channels_last,
            low.astype(float),
            high.astype(float),
            levels if len(levels) <= MAX_LEVELS else levels[:0],
            bool((levels % 1 == 0).all()),
        )

    @property
    def layout(self) -> ImageLayout:
        empty = np.empty((0, *self.image_shape))
        return ImageLayout(*_channels_first(empty, self.image_shape, self.channels_last).shape[1:])

    def view(self, rows: Rows) -> np.ndarray:
        """Return the pixels as (n, channels, height, width), in their own dtype."""
        if rows.shape[1:] not in (self.template.shape[1:], self.image_shape):
            raise ValueError(
                f"X has images of shape {rows.shape[1:]}, but those seen in fit had shape "
                f"{self.template.shape[1:]}."
            )
        return _channels_first(_as_pixels(rows), self.image_shape, self.channels_last)

    def encode(self, rows: Rows, codes: np.ndarray | None = None) -> Encoded:
        images = self.view(rows)
        middle, radius = self._middle_and_radius()
        scale = np.divide(1, radius, out=np.zeros_like(radius), where=radius > 0)
        if images.dtype in (np.uint8, bool):
            if not images.flags.writeable or min(images.strides) < 0:
                images = images.copy()  # torch accepts neither
            stored = torch.from_numpy(images.view(np.uint8))
            return Encoded(
                stored, torch.tensor(scale).float(), torch.tensor(-middle * scale).float()
            )
        floats = np.empty(images.shape, dtype=np.float32)
        step = max(1, CHUNK_VALUES // math.prod(self.image_shape))
        for start in range(0, len(images), step):
            floats[start : start + step] = (images[start : start + step] - middle) * scale
        if not np.isfinite(floats).all():
            raise ValueError("The images contain NaN or infinity. Fill those pixels first.")
        return Encoded.from_floats(torch.from_numpy(floats))

    def writing_like(self, rows: Rows) -> "ImageCodec":
        """Decode to the dtype and shape of new images, which must be on the seen scale."""
        pixels, low, high = self.view(rows), self.low.min(), self.high.max()
        least, most, margin = float(pixels.min()), float(pixels.max()), RANGE_MARGIN * (high - low)
        is_shrunk = 0 < most - least <= 1 and high - low > MAX_LEVELS  # 0-1 against 0-255
        limits = np.iinfo(pixels.dtype) if pixels.dtype.kind in "iu" else None
        would_wrap = limits is not None and (low < limits.min or high > limits.max)
        if least < low - margin or most > high + margin or is_shrunk or would_wrap:
            raise ValueError(
                f"X has {pixels.dtype} pixels from {least:g} to {most:g}, but those seen in "
                f"fit ran from {low:g} to {high:g}. Give both the same scale."
            )
        is_whole = self.is_whole or pixels.dtype.kind in "biu"
        return dataclasses.replace(self, template=take(rows, np.arange(0)), is_whole=is_whole)

    def decode(self, generated: Tensor, *_: object) -> Rows:
        middle, radius = self._middle_and_radius()
        images = generated.cpu().numpy() * radius + middle
        if len(self.levels):
            images = self.levels[np.searchsorted((self.levels[1:] + self.levels[:-1]) / 2, images)]
        elif self.is_whole:
            images = images.round()
        images = images.clip(self.low[:, None, None], self.high[:, None, None])
        if self.channels_last:
            images = images.transpose(0, 2, 3, 1)
        return like(self.template, images.reshape(len(images), *self.template.shape[1:]))

    def _middle_and_radius(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.low[:, None, None] / 2, self.high[:, None, None] / 2
        return high + low, high - low


def _as_pixels(rows: Rows) -> np.ndarray:
    pixels = rows.to_numpy() if is_frame(rows) else rows
    if pixels.dtype == object:
        pixels = np.array(pixels.tolist())
    if pixels.dtype.kind not in "biuf":
        raise ValueError(f"Images must hold real numbers in every pixel. Got dtype {pixels.dtype}.")
    return pixels


def _find_image_shape(row_shape: tuple[int, ...], given: Sequence[int] | None) -> tuple[int, ...]:
    shape = tuple(int(side) for side in (row_shape if given is None else given))
    if len(shape) == 1:
        raise ValueError(
            f"X has flat rows of {row_shape[0]} values. If they are images, set image_shape."
        )
    if len(shape) > 3:
        raise ValueError(
            f"X has rows of shape {shape}. Images must be (n, H, W), (n, C, H, W) or (n, H, W, C)."
        )
    if row_shape not in (shape, (math.prod(shape),)):
        raise ValueError(
            f"image_shape={shape} does not match X, whose rows have shape {row_shape}."
        )
    return shape


def _has_channels_last(shape: tuple[int, ...], channel_axis: int | str) -> bool:
    if len(shape) == 2:
        return False
    if channel_axis != "auto":
        return channel_axis != 1
    first, last = shape[0] <= MAX_GUESSED_CHANNELS, shape[2] <= MAX_GUESSED_CHANNELS
    if first == last:
        raise ValueError(
            f"The channel axis of images of shape {shape} is ambiguous. Set channel_axis=1 for "
            "(n, C, H, W) or channel_axis=-1 for (n, H, W, C), on the ConvBackbone or classifier."
        )
    return last


def _channels_first(pixels: np.ndarray, shape: tuple[int, ...], channels_last: bool) -> np.ndarray:
    images = pixels.reshape(len(pixels), *shape)
    if len(shape) == 2:
        return images[:, None]
    return images.transpose(0, 3, 1, 2) if channels_last else images
