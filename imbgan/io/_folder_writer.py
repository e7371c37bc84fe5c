"""Write images to one folder for each class."""

import itertools
import re
import unicodedata
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from .._optional import require
from ..data import read_inputs
from ..encoding import ImageCodec
from ._folder_layout import STRAY

# What some common file system refuses, reads as a path or hides.
UNSAFE_NAME = re.compile(
    r'[\x00-\x1f<>:"/\\|?*]|^\.|[. ]$|^$|^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)', re.IGNORECASE
)
MAX_NAME_BYTES = 255
PNG_DEPTH = 24  # its place in the file


def save_image_folder(
    path: str | PathLike[str], X: Any, y: Any, *, channel_axis: Any = "auto"
) -> list[Path]:
    """Write ``path/<class>/<number>.png`` files, which :func:`load_image_folder` reads back.

    No file is ever written over: numbers that are taken are skipped. Needs the ``images`` extra.

    Parameters
    ----------
    path : str or path
        It is made if need be.
    X : images
        Grey, RGB or RGBA. Whole numbers up to 65,535 are written exactly, and floats from 0 to 1
        are scaled to 0 to 255.
    y : labels
        Each becomes a folder's name. One that cannot, such as ``"a/b"``, is an error.
    channel_axis : {"auto", 1, -1}, default="auto"
        Where the channels of colour images are in ``X``.

    Returns
    -------
    list of Path
        The file of each image.
    """
    inputs, root = read_inputs(X, y, min_classes=1), Path(path).expanduser()
    names = _folder_names(inputs.labels.classes.tolist())
    if inputs.X.ndim < 3:
        raise ValueError(f"X must be a stack of images. Got shape {inputs.X.shape}.")
    codec = ImageCodec.fit(inputs.X, None, None if inputs.X.ndim == 3 else channel_axis)
    scale, dtype = _find_depth(codec, inputs.X.dtype)
    if scale == 1 and inputs.X.dtype not in (np.uint8, np.uint16):
        dtype = _depth_of_earlier_files(root, dtype)
    encode = require("imagecodecs", "Writing image files").png_encode
    for name in names:
        (root / name).mkdir(parents=True, exist_ok=True)
    free, files = [_free_files(root / name) for name in names], []
    for image, label in zip(codec.view(inputs.X), inputs.class_indices, strict=True):
        pixels: np.ndarray = np.ascontiguousarray(np.rint(image.transpose(1, 2, 0) * scale), dtype)
        files.append(next(free[label]))
        with files[-1].open("xb") as file:
            file.write(encode(pixels))
    return files


def _folder_names(labels: list[Any]) -> list[str]:
    names = [str(label) for label in labels]
    seen: dict[str, str] = {}
    for name in names:
        if UNSAFE_NAME.search(name) or name in STRAY or len(name.encode()) > MAX_NAME_BYTES:
            raise ValueError(f"The label {name!r} cannot be the name of a folder. Rename it.")
        if (twin := seen.setdefault(unicodedata.normalize("NFC", name).casefold(), name)) != name:
            raise ValueError(f"The labels {twin!r} and {name!r} are one folder on some systems.")
    return names


def _find_depth(codec: ImageCodec, dtype: np.dtype) -> tuple[float, type]:
    low, high = codec.low.min(), codec.high.max()
    if codec.layout.channels not in (1, 3, 4):
        raise ValueError(f"A PNG file cannot hold images of {codec.layout.channels} channels.")
    if dtype.kind in "bf" and 0 <= low <= high <= 1:
        return 255.0, np.uint8
    if low < 0 or high >= 2**16 or not codec.is_whole:
        raise ValueError(
            f"X has {dtype} pixels from {low:g} to {high:g}. Scale them to floats from 0 to 1, or "
            "to whole numbers from 0 to 65,535."
        )
    return 1.0, np.uint16 if high > 255 or dtype == np.uint16 else np.uint8


def _depth_of_earlier_files(root: Path, needed: type) -> type:
    """This dtype has no depth of its own, and 8-bit files load brighter beside deep ones."""
    if not (earlier := next(root.glob("*/[0-9]*.png"), None)):
        return needed
    with earlier.open("rb") as file:
        is_deep = file.read(PNG_DEPTH + 1)[PNG_DEPTH:] == bytes([16])
    if needed is np.uint16 and not is_deep:
        raise ValueError(
            f"X needs a depth of 16 bits, but {earlier} has 8, and would load on another scale. "
            "Save them all as uint16."
        )
    return np.uint16 if is_deep else needed


def _free_files(folder: Path) -> Iterator[Path]:
    taken = {entry.stem for entry in folder.iterdir()}
    stems = (f"{number:06}" for number in itertools.count())
    return (folder / f"{stem}.png" for stem in stems if stem not in taken)
