"""Read a TIFF file through tifffile, which gives its samples and leaves their meaning to us."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from .._optional import require
from ._pixels import (
    ORIENTATION,
    Pixels,
    UnsupportedImageError,
    as_sixteen_bits,
    at_full_scale,
    refuse_several,
)

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
N_COLOURS = {"MINISBLACK": 1, "MINISWHITE": 1, "PALETTE": 1, "RGB": 3, "YCBCR": 3, "SEPARATED": 4}
ASSOCIATED_ALPHA, UNASSOCIATED_ALPHA = 1, 2


def read_tiff(file: Path) -> Pixels:
    with require("tifffile", "Reading TIFF files").TiffFile(file) as tiff:
        widest = max(page.imagewidth for page in tiff.pages)
        pages = [page for page in tiff.pages if not (page.is_reduced and page.imagewidth < widest)]
        n_listed = (tiff.imagej_metadata or {}).get("images", 1)  # ImageJ may write one page's tags
        refuse_several(max(sum(page.imagedepth for page in pages), n_listed))
        return _read_page(pages[0])


def _read_page(page: Any) -> Pixels:
    kind = getattr(page.photometric, "name", page.photometric)
    if kind not in N_COLOURS or (kind == "YCBCR" and not page.is_jfif and page.compression != 7):
        raise UnsupportedImageError(f"has {kind} colours. Convert it to grey or RGB.")
    planes = page.asarray(squeeze=False)[:, 0]
    samples = np.moveaxis(planes, 0, 2).reshape(*planes.shape[1:3], -1)
    n_colours, extra = N_COLOURS[kind], next(iter(page.extrasamples), None)
    has_alpha = extra in (ASSOCIATED_ALPHA, UNASSOCIATED_ALPHA)
    if samples.shape[2] > n_colours + (has_alpha or n_colours == 3):
        raise UnsupportedImageError(
            f"has {samples.shape[2]} channels. Load it into an array yourself."
        )
    if samples.shape[2] > n_colours + has_alpha:
        warnings.warn("its fourth channel is not marked as alpha, and was left out.", stacklevel=1)

    if samples.dtype == np.int8:
        raise UnsupportedImageError("has signed pixels. Convert it to unsigned ones.")
    is_plain = samples.dtype.kind in "bu" and samples.dtype.itemsize <= 2
    levels = at_full_scale(samples, page.bitspersample) if is_plain else as_sixteen_bits(samples)
    colours, white = levels[..., :n_colours], np.iinfo(levels.dtype).max
    alpha = levels[..., n_colours:] if has_alpha else None
    if kind == "PALETTE":
        # Some writers leave a map at eight bits.
        palette = page.colormap.T >> 8 * bool(page.colormap.max() > 255)
        colours = palette[samples[..., 0].astype(int)].astype(np.uint8)
        alpha = None if alpha is None else at_full_scale(alpha >> 8 * (white > 255), 8)
    elif kind == "MINISWHITE":
        colours = (alpha if extra == ASSOCIATED_ALPHA else white) - colours
    elif kind == "SEPARATED":
        light = 1 - colours / white
        colours = (white * light[..., :3] * light[..., 3:]).round().astype(levels.dtype)
    return Pixels(colours, alpha, extra == ASSOCIATED_ALPHA, page.tags.valueof(ORIENTATION))
