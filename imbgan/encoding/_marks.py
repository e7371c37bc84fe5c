"""No-data marks: pixel values that stand apart from all the others, such as -9999.

Nothing lies between a mark and a reading, so networks get each mark as an on/off channel.
"""

import numpy as np

from ._pixel_scale import sample_images

Mark = tuple[float, tuple[int, ...]]  # a value, and the channels that hold it together

MAX_AT_AN_END = 3
MIN_READINGS = 32  # distinct ones
MIN_GAP = 0.25  # of the readings' range
MIN_PIXELS = 3  # the largest of some heavy-tailed readings stands apart too, but only once


def find_marks(images: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[Mark, ...]:
    marks: list[Mark] = []
    for channel, pixels in enumerate(sample_images(images).swapaxes(0, 1)):
        values = np.union1d(np.unique(pixels), [low[channel], high[channel]])
        for value in _apart(values):
            if (is_marked := images[:, channel] == value).sum() < MIN_PIXELS:
                continue
            twins = (
                place
                for place, (other, channels) in enumerate(marks)
                if other == value and np.array_equal(images[:, channels[0]] == value, is_marked)
            )
            if (twin := next(twins, None)) is None:
                marks.append((value, (channel,)))
            else:
                marks[twin] = value, (*marks[twin][1], channel)
    return tuple(marks)


def _apart(values: np.ndarray) -> list[float]:
    if len(values) < MIN_READINGS + 2 * MAX_AT_AN_END:
        return []
    halves = values / 2  # the largest float is a common mark
    is_wide = np.diff(halves) > MIN_GAP * (halves[-1 - MAX_AT_AN_END] - halves[MAX_AT_AN_END])
    ends = (is_wide[:MAX_AT_AN_END], is_wide[: -1 - MAX_AT_AN_END : -1])
    n_low, n_high = (np.flatnonzero(end).max(initial=-1) + 1 for end in ends)
    return [*values[:n_low].tolist(), *values[len(values) - n_high :].tolist()]


def split_marks(images: np.ndarray, marks: tuple[Mark, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the readings, with NaN at each mark, and one channel of bools for each mark."""
    readings, masks = images.astype(float), []
    for value, channels in marks:
        is_marked = images[:, channels] == value
        readings[:, channels] = np.where(is_marked, np.nan, readings[:, channels])
        masks.append(is_marked.any(axis=1))
    return readings, np.stack(masks, axis=1)


def reading_ends(images: np.ndarray, marks: tuple[Mark, ...]) -> np.ndarray:
    """Return each channel's lowest and highest pixel that is no mark."""
    ends = []
    for channel, pixels in enumerate(images.swapaxes(0, 1)):
        own = np.array([value for value, channels in marks if channel in channels], images.dtype)
        readings = pixels[~np.isin(pixels, own)]
        ends.append([readings.min(), readings.max()])
    return np.array(ends, dtype=float).T
