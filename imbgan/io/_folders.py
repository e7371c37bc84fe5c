"""Read images from one folder for each class."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ._folder_layout import find_images
from ._image_files import read_image
from ._mask_files import looks_like_mask, refuse_drawn_masks
from ._mask_pairs import find_pairs, read_mask
from ._resizing import RESIZES, fit_to_size

EIGHT_TO_SIXTEEN_BITS = 257
BACKGROUNDS = {None: None, "white": 1.0, "grey": 0.5, "black": 0.0}


def load_image_folder(
    path: str | PathLike[str],
    size: int | tuple[int, int] | None = None,
    *,
    resize: str = "stretch",
    pattern: str | None = None,
    background: str | None = None,
    return_paths: bool = False,
    return_masks: bool = False,
    mask_folder: str | PathLike[str] | None = None,
) -> tuple[np.ndarray, ...]:
    """Read ``path/<class>/<image>`` files into arrays. Needs the ``images`` extra.

    Images are turned upright by their EXIF tag. Hidden files, notes and tables are passed over, and
    any other file that is left out is named in a warning. An image that cannot be read whole, such
    as one of several pages or frames, raises an error that names it. So do folders of data splits.

    Parameters
    ----------
    path : str or path
        A folder with one sub-folder for each class. Those may have sub-folders of their own.
    size : int or (height, width), default=None
        Bring every image to this size. With ``None``, all must have the same size already.
    resize : {"stretch", "pad", "crop"}, default="stretch"
        ``"pad"`` and ``"crop"`` keep an image's proportions. One centres it on its own mean colour,
        and the other keeps its middle.
    pattern : str, default=None
        Read only the files that match, in any case, such as ``"*.jpg"`` or ``"photos/*"``. Without
        it, a folder that seems to hold masks beside photographs is refused; ``"*"`` reads them all.
    background : {"white", "grey", "black"}, default=None
        What shows through transparent parts. ``None`` is white, and refuses a white drawing.
    return_paths : bool, default=False
        Also return each image's path, from which groups such as patients can be read.
    return_masks : bool, default=False
        Also return each photograph's mask. That has its name, with another suffix or a word such
        as "mask". It lies beside it, or in a folder such as ``ground_truth`` in or beside ``path``.
    mask_folder : str or path, default=None
        With ``return_masks``, the folder whose sub-folders hold each class's masks.

    Returns
    -------
    X : ndarray
        ``(n, H, W)`` if every image is grey, and otherwise ``(n, H, W, 3)``. It is uint8, or
        uint16 if any image has more than 8 bits a channel. Files are in the order of their paths.
    y : ndarray of str
        Each image's class folder.
    paths : ndarray of Path
        Only with ``return_paths``.
    masks : ndarray of bool, of shape (n, H, W)
        Only with ``return_masks``. It is empty for an image that has none.
    """
    shape = check_options(size, resize, background)
    if mask_folder is not None and not return_masks:
        raise ValueError("mask_folder needs return_masks=True.")
    root = Path(path).expanduser()
    tree = None if mask_folder is None else Path(mask_folder).expanduser().absolute()
    files, masks = (
        find_pairs(root, pattern, tree) if return_masks else (find_images(root, pattern), {})
    )
    paths, labels = zip(*files, strict=True)
    images, sizes, are_masks = read_files(paths, shape, resize, background)
    if pattern is None:
        refuse_drawn_masks(paths, sizes, are_masks)
    extras = [np.array(paths, dtype=object)] * bool(return_paths)
    if return_masks:
        each = zip(map(masks.get, paths), sizes, strict=True)
        extras.append(np.stack([read_mask(*own, shape, resize) for own in each]))
    return images, np.array(labels), *extras


def read_files(
    files: Sequence[Path], shape: tuple[int, int] | None, resize: str, background: str | None
) -> tuple[np.ndarray, list[tuple[int, ...]], list[bool | None]]:
    """Also return each file's own size, and whether it looks like a mask."""
    images, sizes, are_masks = [], [], []
    for file in files:
        pixels = read_image(file, BACKGROUNDS[background])
        sizes.append(pixels.shape[:2])
        are_masks.append(looks_like_mask(pixels))
        pixels = pixels if shape is None else fit_to_size(pixels, shape, resize)
        is_grey = (pixels == pixels[..., :1]).all()
        images.append(np.ascontiguousarray(pixels[..., 0] if is_grey else pixels))
        if images[-1].shape[:2] != images[0].shape[:2]:
            raise ValueError(
                f"{file} has size {images[-1].shape[:2]}, but {files[0]} has size "
                f"{images[0].shape[:2]}. Pass size= to resize them all."
            )
    return _stack(images), sizes, are_masks


def check_options(size: Any, resize: str, background: str | None) -> tuple[int, int] | None:
    if resize not in RESIZES:
        raise ValueError(f"resize must be one of {RESIZES}. Got {resize!r}.")
    if background not in BACKGROUNDS:
        raise ValueError(f"background must be one of {tuple(BACKGROUNDS)}. Got {background!r}.")
    if size is None:
        return None
    sides = np.asarray(size)
    if sides.shape not in ((), (2,)) or sides.dtype.kind not in "iu" or (sides < 1).any():
        raise ValueError(f"size must be a positive integer or (height, width). Got {size!r}.")
    height, width = np.broadcast_to(sides, 2).tolist()
    return height, width


def _stack(images: list[np.ndarray]) -> np.ndarray:
    dtype = np.result_type(*{image.dtype for image in images})
    stacked = np.empty((len(images), *max((image.shape for image in images), key=len)), dtype)
    for slot, image in zip(stacked, images, strict=True):
        slot[...] = image if image.ndim == slot.ndim else image[..., None]
        if image.dtype != dtype:
            slot *= EIGHT_TO_SIXTEEN_BITS
    return stacked
