"""What can be lost between a pillow image and its array."""

from collections.abc import Sequence
from typing import Any

ARRAY_MODES = ("1", "L", "LA", "RGB", "RGBA", "I", "I;16", "F")
TIFF_SUBFILE_TYPE = 254


def is_pillow(item: Any) -> bool:
    return hasattr(item, "getbands")


def count_pictures(image: Any) -> int:
    """Count a file's pages or frames, leaving out the previews that cameras and scanners add."""
    n_frames = getattr(image, "n_frames", 1)
    if n_frames < 2 or image.format == "PSD":  # Photoshop's frames are the layers of one picture
        return 1
    if image.format not in ("MPO", "TIFF"):
        return n_frames
    start, width, n_previews = image.tell(), image.width, 0
    for frame in range(n_frames):
        image.seek(frame)
        may_be_preview = image.format == "MPO" or image.tag_v2.get(TIFF_SUBFILE_TYPE, 0) & 1
        n_previews += bool(may_be_preview and image.width < width)
    image.seek(start)
    return n_frames - n_previews


def check_pillow_images(images: Sequence[Any], name: str) -> None:
    for place, image in enumerate(images):
        if image.mode not in ARRAY_MODES:
            raise ValueError(f"{name}[{place}] has mode {image.mode}. Convert it to RGB or L.")
        if image.mode != images[0].mode:
            raise ValueError(
                f"{name}[{place}] has mode {image.mode}, but {name}[0] has mode {images[0].mode}. "
                "Convert them all to one mode."
            )
        if (n_pictures := _count_pictures_at_hand(image)) > 1:
            raise ValueError(
                f"{name}[{place}] has {n_pictures} pages or frames. Pass the one that you want, as "
                "image.copy(), or stack them as the channels of an array."
            )


def _count_pictures_at_hand(image: Any) -> int:
    try:
        return count_pictures(image)
    except ValueError:  # its file is closed, so it is only the frame that was loaded
        return 1
