"""New photographs, with no labels: as files, pillow images or arrays of any size."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..data import is_pillow
from ..encoding import ImageCodec
from ._folder_layout import images_under, matches
from ._folders import EIGHT_TO_SIXTEEN_BITS, check_options, read_files
from ._image_files import read_image, read_opened
from ._resizing import fit_to_size

LUMA = (0.299, 0.587, 0.114)


def load_images(
    files: str | PathLike[str] | Iterable[str | PathLike[str]],
    size: int | tuple[int, int] | None = None,
    *,
    resize: str = "stretch",
    pattern: str | None = None,
    background: str | None = None,
    return_paths: bool = False,
) -> np.ndarray | tuple[np.ndarray, np.ndarray]:
    """Read images that have no labels, exactly as :func:`load_image_folder` would.

    Parameters
    ----------
    files : path, or list of paths
        Files, or folders, which are read whole, in the order of their paths.
    size, resize, pattern, background, return_paths
        As for :func:`load_image_folder`. Give the values that the training images had.

    Returns
    -------
    X : ndarray
    paths : ndarray of Path
        Only with ``return_paths``.
    """
    shape = check_options(size, resize, background)
    paths = [file for file in _list_files(files) if matches(file, pattern or "*")]
    if not paths:
        raise ValueError(f"No image is in {files}" + f" that matches {pattern!r}" * bool(pattern))
    images = read_files(paths, shape, resize, background)[0]
    return (images, np.array(paths, dtype=object)) if return_paths else images


def are_photographs(X: Any, codec: ImageCodec) -> bool:
    """Tell files and loose images from rows that are already like the training ones."""
    if isinstance(X, str | PathLike) or is_pillow(X):
        return True
    shapes = codec.template.shape[1:], codec.image_shape
    items = X if isinstance(X, list | tuple) or len(getattr(X, "shape", ())) == 1 else []
    return any(
        isinstance(own, str | PathLike)
        or (is_pillow(own) and (own.mode == "P" or np.shape(own) not in shapes))
        or (isinstance(own, np.ndarray) and own.ndim > 1 and own.shape not in shapes)
        for own in items
    )


def size_photographs(X: Any, codec: ImageCodec, resize: str) -> np.ndarray:
    """Return them in the size, channels, depth and layout of the codec's images."""
    n_channels, height, width = codec.layout.shape
    dtype, images = codec.view(codec.template).dtype, []
    for item in [X] if isinstance(X, str | PathLike) or is_pillow(X) else X:
        for pixels in _read(item, codec):
            pixels = fit_to_size(pixels, (height, width), resize)
            images.append(_with_depth(_with_channels(pixels, n_channels), dtype))
    if not images:
        raise ValueError(f"No image is in {X}.")
    stacked = np.stack(images) if codec.channels_last else np.stack(images).transpose(0, 3, 1, 2)
    return stacked.reshape(len(images), *codec.image_shape)


def _list_files(files: Any) -> list[Path]:
    paths = (
        Path(own).expanduser() for own in ([files] if isinstance(files, str | PathLike) else files)
    )
    return [file for path in paths for file in (images_under(path) if path.is_dir() else [path])]


def _read(item: Any, codec: ImageCodec) -> Iterable[np.ndarray]:
    if isinstance(item, str | PathLike):
        return (read_image(file, None) for file in _list_files(item))
    if is_pillow(item):
        return [read_opened(item).upright_on(None)]
    if (pixels := np.asarray(item)).ndim not in (2, 3):
        raise ValueError(f"Each item of X must be one image. Got shape {pixels.shape}.")
    is_first = pixels.ndim == 3 and len(codec.image_shape) == 3 and not codec.channels_last
    return [pixels.transpose(1, 2, 0) if is_first else np.atleast_3d(pixels)]


def _with_channels(pixels: np.ndarray, n_channels: int) -> np.ndarray:
    if pixels.shape[2] == n_channels:
        return pixels
    if (pixels.shape[2], n_channels) == (1, 3):
        return pixels.repeat(3, axis=2)
    if (pixels.shape[2], n_channels) != (3, 1):
        raise ValueError(
            f"An image has {pixels.shape[2]} channels, but those in fit had {n_channels}."
        )
    grey = (pixels @ LUMA)[..., None]
    return (grey if pixels.dtype.kind == "f" else grey.round()).astype(pixels.dtype)


def _with_depth(pixels: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """As a folder of mixed depths is read. Any other difference of scale is refused later."""
    if (pixels.dtype, dtype) == (np.uint8, np.uint16):
        return pixels * np.uint16(EIGHT_TO_SIXTEEN_BITS)
    if (pixels.dtype, dtype) == (np.uint16, np.uint8):
        return (pixels / EIGHT_TO_SIXTEEN_BITS).round().astype(np.uint8)
    return pixels
