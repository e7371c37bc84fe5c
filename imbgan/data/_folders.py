"""Read images from one folder for each class."""

import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

# Pillow cannot read the last few on its own. They are listed to be reported, not passed over.
SUFFIXES = re.compile(
    r"\.(avif|bmp|gif|jfif|jp2|jpe?g|jpe|p[bgp]m|png|tga|tiff?|webp|dcm|hei[cf])", re.IGNORECASE
)
SPLIT_NAMES = ("train", "training", "test", "testing")
EIGHT_TO_SIXTEEN_BITS = 257


def load_image_folder(
    path: str | PathLike[str], size: int | tuple[int, int] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Read ``path/<class>/<image>`` files into arrays. Needs pillow.

    Images are turned upright by their EXIF tag, and transparent parts become white. Hidden files
    and files with no image suffix are passed over. A file that cannot be read raises an error
    that names it.

    Parameters
    ----------
    path : str or path
        A folder with one sub-folder for each class. Those may have sub-folders of their own.
    size : int or (height, width), default=None
        Stretch every image to this size. With ``None``, all must have the same size already.

    Returns
    -------
    X : ndarray
        ``(n, H, W)`` if every image is grey, and otherwise ``(n, H, W, 3)``. It is uint8, or
        uint16 if any image has 16-bit grey levels. Files are in the order of their paths.
    y : ndarray of str
        Each image's class folder.
    """
    shape = _check_size(size)
    files = _find_images(Path(path).expanduser())
    images: list[np.ndarray] = []
    for file, _ in files:
        images.append(_read_image(file, shape))
        if images[-1].shape[:2] != images[0].shape[:2]:
            raise ValueError(
                f"{file} has size {images[-1].shape[:2]}, but {files[0][0]} has size "
                f"{images[0].shape[:2]}. Pass size= to resize them all."
            )
    return _stack(images), np.array([label for _, label in files])


def _check_size(size: Any) -> tuple[int, int] | None:
    if size is None:
        return None
    sides = np.asarray(size)
    if sides.shape not in ((), (2,)) or sides.dtype.kind not in "iu" or (sides < 1).any():
        raise ValueError(f"size must be a positive integer or (height, width). Got {size!r}.")
    height, width = np.broadcast_to(sides, 2).tolist()
    return height, width


def _visible(folder: Path) -> list[Path]:
    stray = ("__MACOSX", "__pycache__", "@eaDir")
    return sorted(p for p in folder.iterdir() if not p.name.startswith(".") and p.name not in stray)


def _images_under(folder: Path) -> list[Path]:
    found = []
    for entry in _visible(folder):
        if entry.is_dir():
            found += _images_under(entry)
        elif SUFFIXES.fullmatch(entry.suffix):
            found.append(entry)
    return found


def _find_images(root: Path) -> list[tuple[Path, str]]:
    by_class = {folder: _images_under(folder) for folder in _visible(root) if folder.is_dir()}
    if not by_class:
        raise ValueError(f"{root} has no class folders. Put each class's images in a sub-folder.")
    for folder, files in by_class.items():
        if folder.name.lower() in SPLIT_NAMES and any(file.parent != folder for file in files):
            raise ValueError(f"{root} holds data splits, not classes. Pass {folder} instead.")
    if empty := [folder for folder, files in by_class.items() if not files]:
        raise ValueError(f"The class folder {empty[0]} holds no images.")
    return [(file, folder.name) for folder, files in by_class.items() for file in files]


def _read_image(file: Path, shape: tuple[int, int] | None) -> np.ndarray:
    from PIL import Image, ImageOps

    try:
        with Image.open(file) as opened:
            image = ImageOps.exif_transpose(opened)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise ValueError(f"Cannot read the image {file}: {error}") from error
    is_deep = image.mode.startswith(("I", "F"))
    if is_deep:
        # Pillow's own conversion to 8 bits would clip these, not scale them.
        levels = np.asarray(image)
        if image.mode == "F" or levels.min() < 0 or levels.max() >= 2**16:
            raise ValueError(f"{file} has 32-bit pixels. Convert it to 8 or 16 bits.")
        image = Image.fromarray(levels.astype(np.float32))
    else:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA")).convert("RGB")
    pixels = np.asarray(image if shape is None else image.resize(shape[::-1]))
    if is_deep:
        return pixels.round().clip(0, 2**16 - 1).astype(np.uint16)
    return pixels[..., 0].copy() if (pixels == pixels[..., :1]).all() else pixels


def _stack(images: list[np.ndarray]) -> np.ndarray:
    dtype = np.result_type(*{image.dtype for image in images})
    stacked = np.empty((len(images), *max((image.shape for image in images), key=len)), dtype)
    for slot, image in zip(stacked, images, strict=True):
        slot[...] = image if image.ndim == slot.ndim else image[..., None]
        if image.dtype != dtype:
            slot *= EIGHT_TO_SIXTEEN_BITS
    return stacked
