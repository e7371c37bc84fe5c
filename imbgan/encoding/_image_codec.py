"""Images of any layout and dtype <-> channels-first tensors from -1 to 1."""

import dataclasses
import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor

from ..data import Container, Rows, is_frame, is_pillow, like, read_rows, take
from ._channels import find_channel_axis
from ._codec import EncodedRows
from ._encoded import Encoded, ImageLayout, SignalLayout
from ._marks import Mark, find_marks, reading_ends, split_marks
from ._pixel_scale import PixelScale, find_ordinary_range, sample_images

MAX_LEVELS = 32
CHUNK_VALUES = 2**20
LINEAR_UP_TO = 10  # beyond this, on the scale of -1 to 1, extreme pixels are drawn in


@dataclass(frozen=True)
class ImageCodec:
    template: Rows  # no rows; carries the dtype, the shape and any column names
    image_shape: tuple[int, ...]
    channels_last: bool
    low: np.ndarray  # for each channel, the values that become -1 and 1
    high: np.ndarray
    levels: np.ndarray  # the only pixel values, if there are few (masks, line drawings); or empty
    is_whole: bool
    scale: PixelScale
    is_signal: bool
    channel_levels: tuple[tuple[int, np.ndarray], ...] = ()  # where only some channels have few
    marks: tuple[Mark, ...] = ()
    min_chunk_rows: ClassVar[int] = 1
    identifiers: ClassVar[dict[int, Any]] = {}

    @classmethod
    def fit(
        cls,
        rows: Rows,
        image_shape: Sequence[int] | None = None,
        channel_axis: int | str | None = "auto",
    ) -> "ImageCodec":
        shape = _find_image_shape(rows.shape[1:], image_shape)
        pixels = _as_pixels(rows).reshape(len(rows), *shape)
        is_named_image = image_shape is not None and channel_axis == "auto" and len(shape) == 2
        axis = find_channel_axis(pixels, None if is_named_image else channel_axis)
        channels_last, is_signal = axis == -1, axis is not None and len(shape) == 2
        images = _channels_first(pixels, shape, channels_last, is_signal)
        low, high = _channel_ends(images)
        levels = _find_levels(images, np.r_[low, high])
        return cls(
            take(rows, np.arange(0)),
            shape,
            channels_last,
            low,
            high,
            levels if len(levels) <= MAX_LEVELS else levels[:0],
            bool((levels % 1 == 0).all()),
            PixelScale.of(images, low.min(), high.max()),
            is_signal,
        )

    def with_discrete_values(self, rows: Rows) -> "ImageCodec":
        """For generated images: keep on/off channels on or off, and no-data marks whole."""
        if len(self.levels):
            return self
        images, ends = self.view(rows), np.stack([self.low, self.high])
        own = (_find_levels(images[:, c : c + 1], ends[:, c]) for c in range(images.shape[1]))
        levels = tuple((c, found) for c, found in enumerate(own) if len(found) <= MAX_LEVELS)
        if marks := find_marks(images, *ends):
            ends = reading_ends(images, marks)
        scale = self.scale.with_ordinary_range(ends.min(), ends.max()) if marks else self.scale
        changes = {"low": ends[0], "high": ends[1], "scale": scale, "marks": marks}
        return dataclasses.replace(self, channel_levels=levels, **changes)

    def without_extremes(self, rows: Rows, labels: np.ndarray | None = None) -> "ImageCodec":
        """Scale by the ordinary pixels, which one no-data mark would otherwise flatten.

        With ``labels``, extremes that are usual in some class count as ordinary.
        """
        images = self.view(rows)
        low, high = find_ordinary_range(images, self.low, self.high)
        if (low == self.low).all() and (high == self.high).all():
            return self
        if labels is not None:
            is_extreme = (images.min(axis=(2, 3)) < low) | (images.max(axis=(2, 3)) > high)
            n_extreme = np.bincount(labels, is_extreme.any(axis=1))
            if (n_extreme > np.maximum(1, np.bincount(labels) / 4)).any():
                return self
        scale = self.scale.with_ordinary_range(low.min(), high.max())
        return dataclasses.replace(self, low=low, high=high, scale=scale)

    @property
    def layout(self) -> ImageLayout:
        kind = SignalLayout if self.is_signal else ImageLayout
        channels, height, width = self.view(np.empty((0, *self.image_shape))).shape[1:]
        masks = range(channels, channels + len(self.marks))
        discrete = (*(channel for channel, _ in self.channel_levels), *masks)
        return kind(masks.stop, height, width, discrete)

    def view(self, rows: Rows) -> np.ndarray:
        """Return the pixels as (n, channels, height, width), in their own dtype."""
        if rows.shape[1:] not in (self.template.shape[1:], self.image_shape):
            raise ValueError(
                f"X has images of shape {rows.shape[1:]}, but those seen in fit had shape "
                f"{self.template.shape[1:]}."
            )
        return _channels_first(
            _as_pixels(rows), self.image_shape, self.channels_last, self.is_signal
        )

    def encode(self, rows: Rows) -> Encoded:
        images = self.view(rows)
        middle, scale = self.middle_and_scale()
        ends, (bottom, top) = _channel_ends(images), self.scale.allowed
        reach = np.abs((ends[..., None, None] - middle) * scale).max()
        is_tame = bottom <= ends.min() and ends.max() <= top and reach <= LINEAR_UP_TO
        if images.dtype in (np.uint8, bool) and is_tame and not self.marks:
            stored = _share_bytes(images)
            return Encoded(
                stored, torch.tensor(scale).float(), torch.tensor(-middle * scale).float()
            )
        floats = np.empty((len(images), *self.layout.shape), dtype=np.float32)
        step, n_channels = max(1, CHUNK_VALUES // math.prod(self.image_shape)), images.shape[1]
        for start in range(0, len(images), step):
            chunk, out = images[start : start + step], floats[start : start + step]
            if self.marks:
                chunk, masks = split_marks(chunk, self.marks)
                out[:, n_channels:] = 2.0 * masks - 1
            scaled = _draw_in((chunk.astype(float).clip(bottom, top) - middle) * scale)
            out[:, :n_channels] = _fill_with_mean(scaled) if self.marks else scaled
        return Encoded.from_floats(torch.from_numpy(floats))

    def encode_unscaled(self, rows: Rows) -> Encoded:
        _channel_ends(images := self.view(rows))
        is_bytes = images.dtype in (np.uint8, bool)
        stored = _share_bytes(images) if is_bytes else torch.from_numpy(images.astype(np.float32))
        return Encoded(
            stored, torch.ones(1, dtype=torch.float32), torch.zeros(1, dtype=torch.float32)
        )

    def check_scale(self, rows: Rows) -> None:
        """Images other than those of the fit must be on the same scale."""
        _channel_ends(images := self.view(rows))
        self.scale.check(images, _as_pixels(self.template).dtype, self.is_whole)

    def on_natural_scale(self) -> "ImageCodec":
        """Scale all channels alike, from black to white if the pixels show which those are."""
        low, high = self.low.min(), self.high.max()
        for white in (1, 255, 2**16 - 1):
            if low >= 0 and white / 4 < high <= white:
                low, high = 0, white
        return dataclasses.replace(self, low=0 * self.low + low, high=0 * self.high + high)

    def read(self, X: Any, any_size: bool = False) -> tuple[EncodedRows, Container]:
        """``X`` may be one image, which has one dimension fewer than the stack in fit had."""
        is_one = isinstance(X, np.ndarray | Tensor) and X.ndim == len(self.template.shape) - 1
        rows, container = read_rows([X] if is_pillow(X) else X[None] if is_one else X)
        codec = self._sized_like(rows) if any_size else self
        codec.check_scale(rows)
        return EncodedRows(codec._writing_like(rows), rows, codec.encode(rows)), container

    def _sized_like(self, rows: Rows) -> "ImageCodec":
        """Take another height and width, if the channels are the same."""
        if is_frame(rows) or rows.shape[1:] in (self.template.shape[1:], self.image_shape):
            return self
        other = dataclasses.replace(self, template=rows[:0], image_shape=rows.shape[1:])
        is_alike = len(other.image_shape) == len(self.image_shape)
        return other if is_alike and other.layout.channels == self.layout.channels else self

    def _writing_like(self, rows: Rows) -> "ImageCodec":
        """Decode to the dtype and shape of new images."""
        dtype, low, high = self.view(rows).dtype, self.low.min(), self.high.max()
        if dtype.kind in "iu" and (low < np.iinfo(dtype).min or high > np.iinfo(dtype).max):
            raise ValueError(
                f"X has {dtype} pixels, which cannot hold those seen in fit, from {low:g} to "
                f"{high:g}. Give both the same scale."
            )
        is_whole = self.is_whole or dtype.kind in "biu"
        return dataclasses.replace(self, template=take(rows, np.arange(0)), is_whole=is_whole)

    def quantize(self, generated: Tensor) -> np.ndarray:
        """Return valid pixels, channels first."""
        middle, radius = self._middle_and_radius()
        floats, masks = np.split(generated.cpu().numpy(), [len(self.low)], axis=1)
        images = floats * radius + middle
        if len(self.levels):
            images = _nearest(self.levels, images)
        elif self.is_whole:
            images = images.round()
        images = images.clip(self.low[:, None, None], self.high[:, None, None])
        for channel, levels in self.channel_levels:
            images[:, channel] = _nearest(levels, images[:, channel])
        for (value, channels), mask in zip(self.marks, masks.swapaxes(0, 1), strict=True):
            images[:, channels] = np.where(mask[:, None] > 0, value, images[:, channels])
        return images

    def write(self, quantized: np.ndarray, amounts: Any = None, own: Any = None) -> Rows:
        images = quantized.transpose(0, 2, 3, 1) if self.channels_last else quantized
        return like(self.template, images.reshape(len(images), *self.template.shape[1:]))

    def blur(self, generated: Tensor, labels: Any, rng: Any) -> Tensor:
        return generated

    def decode(self, generated: Tensor) -> Rows:
        return self.write(self.quantize(generated))

    def middle_and_scale(self) -> tuple[np.ndarray, np.ndarray]:
        middle, radius = self._middle_and_radius()
        return middle, np.divide(1, radius, out=np.zeros_like(radius), where=radius > 0)

    def _middle_and_radius(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.low[:, None, None] / 2, self.high[:, None, None] / 2
        return high + low, high - low


def _share_bytes(images: np.ndarray) -> Tensor:
    """Nothing writes to the tensor, so a read-only array, such as a file's, needs no copy."""
    images = images.copy() if min(images.strides) < 0 else images  # torch refuses those
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The given NumPy array is not writable")
        return torch.from_numpy(images.view(np.uint8))


def _channel_ends(images: np.ndarray) -> np.ndarray:
    ends = np.array([images.min(0).min((1, 2)), images.max(0).max((1, 2))], dtype=float)
    if not np.isfinite(ends).all():
        raise ValueError("The images contain NaN or infinity. Fill those pixels first.")
    return ends


def _find_levels(images: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Return every distinct value if there are few, and otherwise a sample of them."""
    levels = np.union1d(np.unique(sample_images(images)), ends)
    step = max(1, CHUNK_VALUES // images[0].size)
    for start in range(0, len(images), step):
        if len(levels) > MAX_LEVELS or images.dtype == bool:
            break
        chunk = images[start : start + step]
        levels = np.union1d(levels, chunk[~np.isin(chunk, levels.astype(chunk.dtype))])
    return levels


def _nearest(levels: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, pixels)]


def _fill_with_mean(images: np.ndarray) -> np.ndarray:
    is_read = ~np.isnan(images)
    totals = images.sum(axis=(2, 3), where=is_read, keepdims=True)
    return np.where(is_read, images, totals / is_read.sum(axis=(2, 3), keepdims=True).clip(min=1))


def _draw_in(scaled: np.ndarray) -> np.ndarray:
    is_far = np.abs(scaled) > LINEAR_UP_TO
    excess = np.log1p(np.log1p(np.abs(scaled[is_far]) - LINEAR_UP_TO))
    scaled[is_far] = np.copysign(LINEAR_UP_TO + excess, scaled[is_far])
    return scaled


def _as_pixels(rows: Rows) -> np.ndarray:
    pixels = rows.to_numpy() if is_frame(rows) else rows
    if pixels.dtype == object:
        pixels = np.array(pixels.tolist()).reshape(pixels.shape)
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


def _channels_first(
    pixels: np.ndarray, shape: tuple[int, ...], channels_last: bool, is_signal: bool
) -> np.ndarray:
    images = pixels.reshape(len(pixels), *shape)
    if len(shape) == 2:
        images = images[:, :, None] if is_signal and not channels_last else images[:, None]
    return images.transpose(0, 3, 1, 2) if channels_last else images
