"""Read one image file at its full depth, or say why not."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .._optional import require
from ..data import count_pictures

ORIENTATION, BITS_PER_SAMPLE, PLANAR, SAMPLE_FORMAT = 274, 258, 284, 339
# For each EXIF orientation: whether to swap the axes, and which of them to reverse after that.
UPRIGHT = {
    2: (False, (1,)),
    3: (False, (0, 1)),
    4: (False, (0,)),
    5: (True, ()),
    6: (True, (1,)),
    7: (True, (0, 1)),
    8: (True, (0,)),
}
DEEP_DECODERS = {"PNG": "png", "TIFF": "tiff", "JPEG2000": "jpeg2k", "AVIF": "avif"}
DEEP_WHITE = 2**16 - 1


class UnsupportedImageError(Exception):
    """Its message goes on from the file's name."""


def read_image(file: Path, shape: tuple[int, int] | None, resize: str) -> np.ndarray:
    """Return upright uint8 or uint16 pixels: (H, W) if they are grey, and otherwise (H, W, 3)."""
    pillow = require("PIL.Image", "Reading image files")
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            pixels = _decode(file, pillow)
    except (ImportError, MemoryError):
        raise
    except UnsupportedImageError as error:
        raise ValueError(f"{file} {error}") from None
    except Exception as error:  # decoders raise all kinds for a damaged file
        raise ValueError(f"Cannot read the image {file}: {error}") from error
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        warnings.warn(f"{file}: {message}", stacklevel=3)
    pixels = pixels if shape is None else _fit(pixels, shape, resize, pillow)
    is_grey = (pixels == pixels[..., :1]).all()
    return np.ascontiguousarray(pixels[..., 0] if is_grey else pixels)


def _decode(file: Path, pillow: Any) -> np.ndarray:
    with pillow.open(file) as image:
        if (n_pictures := count_pictures(image)) > 1:
            raise UnsupportedImageError(
                f"has {n_pictures} pages or frames. Save each as its own file, or stack them "
                "as the channels of an array."
            )
        pixels = _read_deep_colour(image, file)
        if pixels is None:
            pixels = _read_with_pillow(image, pillow)
        # Pillow turns a TIFF as it loads it, and then drops the tag.
        swap, reverse = UPRIGHT.get(image.getexif().get(ORIENTATION), (False, ()))
    return np.flip(pixels.swapaxes(0, 1) if swap else pixels, reverse)


def _read_with_pillow(image: Any, pillow: Any) -> np.ndarray:
    if not image.mode.startswith(("I", "F")):
        colours = image.convert("RGBA")
        white = pillow.new("RGBA", colours.size, "white")
        return np.asarray(pillow.alpha_composite(white, colours).convert("RGB"))
    # Pillow's own conversion to 8 bits would clip these, not scale them.
    levels = np.asarray(image)
    if image.mode == "F" or levels.min() < 0 or levels.max() > DEEP_WHITE:
        raise UnsupportedImageError("has 32-bit or negative pixels. Convert it to 8 or 16 bits.")
    return levels.astype(np.uint16)[..., None]


def _read_deep_colour(image: Any, file: Path) -> np.ndarray | None:
    """Pillow keeps only eight bits of each colour, so imagecodecs reads files that have more."""
    if not _may_lose_bits(image):
        return None
    has_plain_colours = image.mode in ("RGB", "RGBA", "LA")
    pixels = None
    if image.format in DEEP_DECODERS:
        codecs = require("imagecodecs", f"Reading {file} at its full depth")
        pixels = getattr(codecs, f"{DEEP_DECODERS[image.format]}_decode")(file.read_bytes())
        if pixels.dtype == np.uint8:
            return None
    # AVIF's decoder does not say whether white is 1,023 or 4,095.
    if (
        pixels is None
        or pixels.dtype != np.uint16
        or image.format == "AVIF"
        or not has_plain_colours
    ):
        raise UnsupportedImageError(
            f"has more than 8 bits a channel, which cannot be read in {image.mode} {image.format}. "
            "Convert it to a grey or RGB PNG."
        )
    if image.format == "TIFF" and image.tag_v2.get(PLANAR) == 2:
        pixels = np.moveaxis(pixels, 0, -1)
    if pixels.shape[2] == 3:
        return pixels
    opacity = pixels[..., -1:] / DEEP_WHITE
    return (pixels[..., :-1] * opacity + DEEP_WHITE * (1 - opacity)).round().astype(np.uint16)


def _may_lose_bits(image: Any) -> bool:
    if image.mode.startswith(("I", "F")):
        return False
    match image.format:
        case "TIFF":
            bits = image.tag_v2.get(BITS_PER_SAMPLE, (1,))
            if len(bits) > 4:
                raise UnsupportedImageError(
                    f"has {len(bits)} channels. Load it into an array yourself."
                )
            if 2 in image.tag_v2.get(SAMPLE_FORMAT, ()):
                raise UnsupportedImageError("has signed pixels. Convert it to unsigned ones.")
            return max(bits) > 8
        case "PPM":
            settings = image.tile[0][3]
            return isinstance(settings, tuple) and settings[-1] > 255
        case "PNG":
            return ";16" in image.tile[0][3]
    return image.format in DEEP_DECODERS  # pillow does not report their depth


def _fit(pixels: np.ndarray, shape: tuple[int, int], resize: str, pillow: Any) -> np.ndarray:
    sides, wanted = np.array(pixels.shape[:2]), np.array(shape)
    if resize == "crop":
        kept = (wanted * (sides / wanted).min()).round().clip(min=1).astype(int)
        (top, left), (bottom, right) = (sides - kept) // 2, (sides - kept) // 2 + kept
        pixels = pixels[top:bottom, left:right]
    if resize != "pad":
        return _resize(pixels, shape, pillow)
    height, width = (sides * (wanted / sides).min()).round().clip(min=1).astype(int).tolist()
    inner = _resize(pixels, (height, width), pillow)
    top, left = (wanted - (height, width)) // 2
    padded = np.full((*shape, inner.shape[2]), inner.mean(axis=(0, 1)).round(), inner.dtype)
    padded[top : top + height, left : left + width] = inner
    return padded


def _resize(pixels: np.ndarray, shape: tuple[int, int], pillow: Any) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return np.asarray(pillow.fromarray(pixels).resize(shape[::-1]))
    channels = np.moveaxis(pixels, 2, 0).astype(np.float32)
    resized = np.dstack([pillow.fromarray(channel).resize(shape[::-1]) for channel in channels])
    return resized.round().clip(0, DEEP_WHITE).astype(np.uint16)
