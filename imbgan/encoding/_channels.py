"""Find the channel axis, which also tells signals from grey images."""

import numpy as np

MAX_COLOURS = 4
MAX_SENSORS = 16  # for the shape alone to mean a signal
MIN_LENGTH = 8
N_PROBES = 64
SETTING = "on the ConvBackbone or classifier"


def find_channel_axis(rows: np.ndarray, given: int | str | None) -> int | None:
    """Return 1 or -1, or None for grey images."""
    shape = rows.shape[1:]
    if given not in ("auto", None):
        return 1 if given == 1 else -1
    if len(shape) == 2:
        return None if given is None else _find_sensor_axis(rows)
    first, last = shape[0] <= MAX_COLOURS, shape[2] <= MAX_COLOURS
    if first == last:
        raise ValueError(
            f"The channel axis of images of shape {shape} is ambiguous. Set channel_axis=1 for "
            f"(n, C, H, W) or channel_axis=-1 for (n, H, W, C), {SETTING}."
        )
    return -1 if last else 1


def _find_sensor_axis(rows: np.ndarray) -> int | None:
    short, long = sorted(rows.shape[1:])
    short_axis = 1 if rows.shape[1] == short else -1
    is_narrow = short <= MAX_COLOURS or (short <= MAX_SENSORS and long >= 4 * short)
    if is_narrow and long >= max(MIN_LENGTH, 2 * short):
        return short_axis
    probes = rows[:: max(1, len(rows) // N_PROBES)][: max(2, 2**20 // rows[0].size)].astype(float)
    if not np.isfinite(probes).all():
        return None
    probes = (probes / (np.quantile(np.abs(probes), 0.99) or 1)).clip(-1e6, 1e6)
    lines = {1: probes, -1: probes.swapaxes(1, 2)}
    axes = [axis for axis in lines if _have_own_ranges(lines[axis])]
    if len(axes) == 1 and long >= MIN_LENGTH:
        return axes[0]
    is_doubtful = long >= 2 * short and _likeness(lines[short_axis]) < 0.2 < 0.6 < _likeness(
        lines[-short_axis]
    )
    if axes or is_doubtful:
        raise ValueError(
            f"Rows of shape {rows.shape[1:]} are ambiguous: they may be signals or grey images. "
            "Set channel_axis=1 for (n, channels, time), channel_axis=-1 for (n, time, channels) "
            f"or channel_axis=None for images, {SETTING}."
        )
    return None


def _have_own_ranges(lines: np.ndarray) -> bool:
    """Tell whether neighbouring lines lie on scales far apart, as sensors may and pixels do not."""
    if lines.shape[1] < 2:
        return False
    low, high = np.quantile(lines, [0.01, 0.99], axis=(0, 2))
    # A line that is mostly one value is more likely an image's margin than a sensor.
    middle = np.ptp(np.quantile(lines, [0.25, 0.75], axis=(0, 2)), axis=0)
    width, is_varied = high - low, (middle > 0)[1:] & (middle > 0)[:-1]
    gap = np.maximum(low[1:] - high[:-1], low[:-1] - high[1:])
    narrower, wider = np.sort([width[1:], width[:-1]], axis=0)
    is_apart = is_varied & ((gap > 0) | (wider > 30 * narrower))
    # One or two such steps can be a margin or a banner, unless they dwarf all else.
    is_often = is_apart.mean() > 0.25 and is_apart.sum() > 2
    return bool(is_often or (is_varied & (gap > 20 * wider)).any())


def _likeness(lines: np.ndarray) -> float:
    """The correlation of each line with the next, once what all rows share is taken out."""
    own = lines - lines.mean(axis=0)
    own -= own.mean(axis=(1, 2), keepdims=True)
    return float((own[:, 1:] * own[:, :-1]).mean() / (own.var() or 1))
