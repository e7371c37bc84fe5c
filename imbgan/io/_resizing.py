"""Bring an image to the size of the others."""

from typing import Any

import numpy as np

from .._optional import require

RESIZES = ("stretch", "pad", "crop")


def fit_to_size(
    pixels: np.ndarray, shape: tuple[int, int], resize: str, border: int | None = None
) -> np.ndarray:
    sides, wanted = np.array(pixels.shape[:2]), np.array(shape)
    if resize == "crop":
        kept = (wanted * (sides / wanted).min()).round().clip(min=1).astype(int)
        (top, left), (bottom, right) = (sides - kept) // 2, (sides - kept) // 2 + kept
        pixels = pixels[top:bottom, left:right]
    if resize != "pad":
        return _resize(pixels, shape)
    height, width = (sides * (wanted / sides).min()).round().clip(min=1).astype(int).tolist()
    inner = _resize(pixels, (height, width))
    top, left = (wanted - (height, width)) // 2
    colour = (
        inner.mean(axis=(0, 1)).round(9 * (inner.dtype.kind == "f")) if border is None else border
    )
    padded = np.full((*shape, inner.shape[2]), colour, inner.dtype)
    padded[top : top + height, left : left + width] = inner
    return padded


def _resize(pixels: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    pillow: Any = require("PIL.Image", "Resizing images")
    if pixels.dtype == np.uint8 and pixels.shape[2] in (1, 3):
        return np.atleast_3d(
            pillow.fromarray(pixels if pixels.shape[2] > 1 else pixels[..., 0]).resize(shape[::-1])
        )
    channels = np.moveaxis(pixels, 2, 0).astype(np.float32)
    resized = np.dstack([pillow.fromarray(channel).resize(shape[::-1]) for channel in channels])
    if pixels.dtype.kind == "f":
        return resized.astype(pixels.dtype)
    limits = (
        (0, 1) if pixels.dtype == bool else (np.iinfo(pixels.dtype).min, np.iinfo(pixels.dtype).max)
    )
    return resized.round().clip(*limits).astype(pixels.dtype)
