"""An image file's pixels as a decoder gives them, and the steps that every format shares."""

from dataclasses import dataclass

import numpy as np

DEEP_WHITE = 2**16 - 1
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
ORIENTATION = 274
INVISIBLE = 0.1  # a colour this near to white, as a share of it, is lost on a white ground


class UnsupportedImageError(Exception):
    """Its message goes on from the file's name."""


@dataclass(frozen=True)
class Pixels:
    """uint8 or uint16 arrays of (H, W, channels), in which white is the dtype's largest value."""

    colours: np.ndarray
    alpha: np.ndarray | None = None
    is_premultiplied: bool = False
    orientation: int | None = None

    def upright_on(self, background: float | None) -> np.ndarray:
        """``background`` runs from 0 to 1. None is white, unless that would hide the drawing."""
        swap, reverse = UPRIGHT.get(self.orientation or 1, (False, ()))
        pixels = self._flattened(background)
        return np.flip(pixels.swapaxes(0, 1) if swap else pixels, reverse)

    def _flattened(self, background: float | None) -> np.ndarray:
        white = np.iinfo(self.colours.dtype).max
        if self.alpha is None or self.alpha.min() == white:
            return self.colours
        opacity = self.alpha / np.float32(white)
        ink = self.colours if self.is_premultiplied else self.colours * opacity
        if background is None and np.ptp(self.alpha):
            is_lost = ink.min(axis=2, keepdims=True) >= (1 - INVISIBLE) * white * opacity
            if opacity[is_lost].sum() > opacity.sum() / 2:
                raise UnsupportedImageError(
                    "is mostly white on a transparent ground, and would be blank on a white one. "
                    "Choose the ground with background='black', 'grey' or 'white'."
                )
        ground = white * (1 if background is None else background) * (1 - opacity)
        return (ink + ground).round().clip(0, white).astype(self.colours.dtype)


def at_full_scale(levels: np.ndarray, n_bits: int) -> np.ndarray:
    """Stretch a depth such as 4 or 12 bits to 8 or 16."""
    dtype, white = (np.uint8, 255) if n_bits <= 8 else (np.uint16, DEEP_WHITE)
    if n_bits in (8, 16):
        return levels.astype(dtype, copy=False)
    return (levels * (white / (2**n_bits - 1))).round().astype(dtype)


def as_sixteen_bits(levels: np.ndarray) -> np.ndarray:
    if levels.dtype.kind not in "iu" or levels.min() < 0 or levels.max() > DEEP_WHITE:
        raise UnsupportedImageError("has 32-bit or negative pixels. Convert it to 8 or 16 bits.")
    return levels.astype(np.uint16)


def refuse_several(n_pictures: int) -> None:
    if n_pictures > 1:
        raise UnsupportedImageError(
            f"has {n_pictures} pages or frames. Save each as its own file, or stack them "
            "as the channels of an array."
        )
