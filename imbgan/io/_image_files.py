"""Read one image file at its full depth, or say why not."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .._optional import require
from ..data import count_pictures
from ._pixels import (
    ORIENTATION,
    Pixels,
    UnsupportedImageError,
    as_sixteen_bits,
    at_full_scale,
    refuse_several,
)
from ._tiff import SIGNATURES, read_tiff

DEEP_DECODERS = {"PNG": "png", "JPEG2000": "jpeg2k", "AVIF": "avif"}
JPEG_2000_START, JPEG_2000_DEPTH = b"\xff\x4f\xff\x51", 42  # the second is counted from the first


def read_image(file: Path, background: float | None) -> np.ndarray:
    """Return upright uint8 or uint16 pixels, with one channel or three."""
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            with file.open("rb") as stream:
                is_tiff = stream.read(4) in SIGNATURES
            pixels = (read_tiff if is_tiff else _read_other)(file).upright_on(background)
    except (ImportError, MemoryError):
        raise
    except UnsupportedImageError as error:
        raise ValueError(f"{file} {error}") from None
    except Exception as error:  # decoders raise all kinds for a damaged file
        raise ValueError(f"Cannot read the image {file}: {error}") from error
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        warnings.warn(f"{file}: {message}", stacklevel=3)
    return pixels


def _read_other(file: Path) -> Pixels:
    with require("PIL.Image", "Reading image files").open(file) as image:
        refuse_several(count_pictures(image))
        return read_opened(image, _read_deep(image, file))


def read_opened(image: Any, samples: np.ndarray | None = None) -> Pixels:
    if samples is None and image.mode.startswith(("I", "F")):
        # Pillow's own conversion to 8 bits would clip these, not scale them.
        samples = as_sixteen_bits(np.asarray(image))[..., None]
    elif samples is None:
        samples = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    orientation = image.getexif().get(ORIENTATION)
    if samples.shape[2] in (1, 3):
        return Pixels(samples, orientation=orientation)
    return Pixels(samples[..., :-1], samples[..., -1:], orientation=orientation)


def _read_deep(image: Any, file: Path) -> np.ndarray | None:
    """Pillow keeps only eight bits of each colour, so imagecodecs reads files that have more."""
    if not _may_lose_bits(image):
        return None
    samples, content = None, file.read_bytes()
    if image.format in DEEP_DECODERS:
        codecs = require("imagecodecs", f"Reading {file} at its full depth")
        samples = getattr(codecs, f"{DEEP_DECODERS[image.format]}_decode")(content)
        if samples.dtype == np.uint8:
            return None
    # AVIF's decoder does not say whether white is 1,023 or 4,095.
    is_plain = image.mode in ("RGB", "RGBA", "LA", "I;16") and image.format != "AVIF"
    if samples is None or samples.dtype != np.uint16 or not is_plain:
        raise UnsupportedImageError(
            f"has more than 8 bits a channel, which cannot be read in {image.mode} {image.format}. "
            "Convert it to a grey or RGB PNG."
        )
    is_png = image.format == "PNG"
    n_bits = 16 if is_png else content[content.index(JPEG_2000_START) + JPEG_2000_DEPTH] + 1
    return at_full_scale(np.atleast_3d(samples), n_bits)


def _may_lose_bits(image: Any) -> bool:
    is_grey = image.mode.startswith(("I", "F"))
    match image.format:
        case "PPM":
            settings = image.tile[0][3]
            return not is_grey and isinstance(settings, tuple) and settings[-1] > 255
        case "PNG":
            return ";16" in image.tile[0][3] and (not is_grey or image.has_transparency_data)
    return image.format in DEEP_DECODERS  # pillow does not report their depth
