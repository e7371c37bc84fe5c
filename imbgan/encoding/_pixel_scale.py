"""The scale of a set of images: where most pixels lie, and whether other images share it."""

import dataclasses
import warnings
from dataclasses import dataclass

import numpy as np

SAMPLE_VALUES = 2**20
MIN_IMAGES = 8  # fewer may all be faint or bright by chance
BULK = (0.001, 0.999)
# An extreme pixel lies this many widths of the bulk from its middle. Strokes on a faint background
# are far out too, so the near fence holds only if under RARE of the pixels pass it.
NEAR_FENCE, FAR_FENCE, RARE = 5, 50, 0.002
MARGIN = 0.5  # new images may pass the seen range by this share of it


def sample_images(images: np.ndarray) -> np.ndarray:
    step = min(images.size // SAMPLE_VALUES, len(images) // MIN_IMAGES)
    return images[:: max(1, step)]


def find_ordinary_range(images: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Return each channel's lowest and highest pixel, leaving out hot pixels and no-data marks."""
    ends = np.stack([low, high]).astype(float)
    for channel, pixels in enumerate(sample_images(images).swapaxes(0, 1)):
        # A no-data mark may fill whole regions, so it is left out by its value.
        inner = pixels[(pixels > low[channel]) & (pixels < high[channel])].astype(float)
        if len(inner) < pixels.size / 4:
            continue
        bottom, top = np.quantile(inner, BULK, method="nearest")
        middle, width = bottom / 2 + top / 2, top - bottom
        is_rare = np.mean(np.abs(pixels - middle) > NEAR_FENCE * width) < RARE
        reach = width * (NEAR_FENCE if is_rare else FAR_FENCE)
        bottom, top = middle - reach, middle + reach
        if bottom < top and (low[channel] < bottom or high[channel] > top):
            whole = images[:, channel]
            is_ordinary = (whole >= bottom) & (whole <= top)
            ends[0, channel] = whole.min(where=is_ordinary, initial=high[channel])
            ends[1, channel] = whole.max(where=is_ordinary, initial=low[channel])
    return ends


@dataclass(frozen=True)
class PixelScale:
    low: float
    high: float
    margin: float
    least_contrast: float  # of all but the faintest images
    usual_low: float  # most images reach down to this

    @classmethod
    def of(cls, images: np.ndarray, low: float, high: float) -> "PixelScale":
        lows, highs = _ends(sample_images(images))
        contrasts = (highs - lows)[highs > lows]
        least = np.quantile(contrasts, 0.01) if len(contrasts) else 0
        return cls(*map(float, (low, high, MARGIN * (high - low), least, np.quantile(lows, 0.9))))

    def with_ordinary_range(self, low: float, high: float) -> "PixelScale":
        # Where every image has an extreme pixel, their contrast says nothing of the scale.
        contrast = self.least_contrast if self.least_contrast <= high - low else 0.0
        return dataclasses.replace(
            self, margin=float(MARGIN * (high - low)), least_contrast=contrast
        )

    @property
    def allowed(self) -> tuple[float, float]:
        return self.low - self.margin, self.high + self.margin

    def check(self, images: np.ndarray, seen_dtype: np.dtype, is_whole: bool) -> None:
        """Refuse images such as 0 to 1 after a fit on 0 to 255, but not a few unusual ones."""
        if self.low == self.high:
            return
        lows, highs = _ends(images)
        least, most = lows.min(), highs.max()
        n_outside = self._count_outside(images, lows, highs)
        is_telling = len(images) >= MIN_IMAGES or images.dtype.kind != seen_dtype.kind
        # Quantiles keep one extreme pixel from hiding the scale of all the other images.
        is_faint = np.median(highs - lows) > 0 and (
            np.quantile(highs - lows, 0.9) < self.least_contrast / 4
        )
        is_shifted = self.usual_low < -0.1 and least >= 0 and most <= 1
        is_divided = is_whole and self.high > 2 and most <= 1 and least >= -1
        if (
            n_outside > len(images) / 2
            or (is_telling and least < most and (is_faint or is_shifted))
            or (is_divided and (sample_images(images) % 1).any())
        ):
            raise ValueError(
                f"X has {images.dtype} pixels from {least:g} to {most:g}, but those seen in fit "
                f"ran from {self.low:g} to {self.high:g}. Give both the same scale."
            )
        if n_outside:
            warnings.warn(
                f"{n_outside} of {len(images)} images lie far outside the range seen in fit, "
                f"{self.low:g} to {self.high:g}. Check that they have the same scale.",
                stacklevel=2,
            )

    def _count_outside(self, images: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> int:
        """Count the images that are outside by more than a stray pixel or two."""
        bottom, top = self.allowed
        strays = max(2, images[0].size // 100)
        return sum(
            int(np.count_nonzero((images[i] < bottom) | (images[i] > top)) > strays)
            for i in np.flatnonzero((lows < bottom) | (highs > top))
        )


def _ends(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return images.min(axis=(1, 2, 3)).astype(float), images.max(axis=(1, 2, 3)).astype(float)
