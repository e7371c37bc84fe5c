"""A number column as a coarse quantile curve: its common values, and ranges that hide the rest."""

from dataclasses import dataclass

import numpy as np

from ..data import COMMON_ROWS, MAX_DECIMALS, Scale, tidy
from ._columns import NumberColumn

N_QUANTILES = 64
RANGE_VALUES = 10  # distinct ones in each range, unless a spike or a wide gap ends it sooner
EDGE_PRECISION = 30  # a range's ends are rounded to at most this share of its width
NUMBER_STEPS = np.array([float(f"{m}e{e}") for e in range(-MAX_DECIMALS, 10) for m in (1, 5)])
TIME_STEPS = np.array([1e-6, 1e-3, 1, 60, 300, 900, 3600, 86400, 7 * 86400])
LEAST_MARGIN = 1e-9
LARGEST = 1e300  # leaves room to subtract
N_NEIGHBOURS = 6  # of its class, on either side, over which a sampled cell is spread
MAX_CODES = 20  # so few values may be codes, which have no neighbours
LEAST_BLUR = 0.05  # in standard deviations, for a class too small to have such neighbours


@dataclass(frozen=True)
class CurveColumn:
    """One float, read back as a position on ``scale``."""

    scale: Scale
    bounds: np.ndarray  # (levels, 2): where each lies among the networks' floats
    blurs: np.ndarray  # (classes, levels); 0 at a single value that is common in the class
    width = 1

    @property
    def knots(self) -> tuple[np.ndarray, np.ndarray]:
        """The floats of each level's two ends, and their amounts."""
        margins = np.diff(self.bounds) / (2 * self.scale.sizes[:, None]) * [1, -1]
        return (self.bounds + margins).ravel(), np.c_[self.scale.lows, self.scale.highs].ravel()

    def decode(self, floats: np.ndarray) -> np.ndarray:
        levels = self._levels(floats[:, 0])
        low, high = self.bounds[levels].T
        # Floats beyond a range fold back into it, or they would pile up on its ends.
        folded = np.abs(((floats[:, 0] - low) / (high - low) + 1) % 2 - 1)
        return levels + folded.clip(max=1 - 1e-4)

    def blur(self, floats: np.ndarray, labels: np.ndarray, noise: np.ndarray) -> np.ndarray:
        """A source may draw a real row's own rank, which would show that the row was there."""
        moved = floats + self.blurs[labels, self._levels(floats)] * noise
        stays = self.blurs[labels, self._levels(moved)] == 0
        # A single value gets a random fraction too, in case a rule moves the cell into a range.
        return np.where(stays, floats, moved) + LEAST_MARGIN * noise

    def _levels(self, floats: np.ndarray) -> np.ndarray:
        return np.searchsorted((self.bounds[1:, 0] + self.bounds[:-1, 1]) / 2, floats)


@dataclass(frozen=True)
class CurveFit:
    curve: CurveColumn
    exact: NumberColumn  # places the real values by their rank within each level
    starts: np.ndarray  # the position at which each real value begins


@dataclass(frozen=True)
class Units:
    dtype: np.dtype  # of floats, whose precision the values have
    is_time: bool
    step: float | None  # between values; None to find it from them


def fit_curve(
    values: np.ndarray,
    cells: np.ndarray,
    is_common: np.ndarray,
    labels: np.ndarray,
    units: Units,
) -> CurveFit:
    """``values`` are distinct and ascending, and ``cells`` gives each row's place among them."""
    given, values, n_classes = values, values.clip(-LARGEST, LARGEST), labels.max() + 1
    cells, labels = cells[cells >= 0], labels[cells >= 0]
    masses = np.bincount(cells, 1 / np.bincount(labels)[labels]) * ~is_common
    firsts = _cut(values, is_common, masses, units.is_time)
    counts = np.diff(firsts, append=len(values))
    scale = _hide(values, firsts, counts, is_common[firsts], units)

    levels = np.arange(len(firsts)).repeat(counts)
    ranks = np.arange(len(values)) - firsts[levels]
    shares = np.where(counts[levels] > 1, ranks / (counts[levels] - 1).clip(min=1), 0.5)
    # The networks see these stand-ins, so nothing that is trained can hold a real value.
    stand_ins = scale.lows[levels] + shares * (scale.highs - scale.lows)[levels]
    grid = NumberColumn.fit(stand_ins, cells).grid
    low, high = grid[firsts], grid[firsts + counts - 1]
    grid = low[levels] + shares * (high - low)[levels]
    margins = ((high - low) / (2 * (counts - 1).clip(min=1))).clip(min=LEAST_MARGIN)
    crowds = np.bincount(labels * len(firsts) + levels[cells], minlength=n_classes * len(firsts))
    crowds = crowds.reshape(n_classes, -1)
    is_held = (scale.sizes == 1) & ((crowds >= COMMON_ROWS) | (len(values) <= MAX_CODES))
    is_free = ~is_held[labels, levels[cells]]
    usual = _usual_blurs(grid[cells[is_free]], labels[is_free], n_classes)
    widths = np.maximum(high - low + 2 * margins, (counts == 1) * _nearest_gaps(low, high))
    local = N_NEIGHBOURS * widths / crowds.clip(min=1)
    blurs = np.minimum(local, 1.5 * usual[:, None]).clip(min=LEAST_MARGIN) * ~is_held
    scale.lows[is_common[firsts]] = given[is_common]  # the largest float is a common mark
    curve = CurveColumn(scale, np.c_[low - margins, high + margins], blurs.astype(np.float32))
    return CurveFit(curve, NumberColumn(grid), levels + ranks / counts[levels])


def _cut(
    values: np.ndarray, is_common: np.ndarray, masses: np.ndarray, is_time: bool
) -> np.ndarray:
    """Return the first value of each level. Every class has an equal say in the quantiles."""
    n_values, total = len(values), masses.cumsum()
    quantiles = np.searchsorted(total, total[-1] * np.arange(N_QUANTILES) / N_QUANTILES)
    tail = RANGE_VALUES * 2 ** np.arange(int(np.log2(max(1, n_values / N_QUANTILES))))
    cuts = np.r_[quantiles, tail, n_values - tail] // RANGE_VALUES * RANGE_VALUES
    is_first = is_common | np.r_[True, is_common[:-1]]
    is_first[cuts[(cuts > 0) & (cuts <= n_values - RANGE_VALUES)]] = True
    gaps = np.diff(values, prepend=values[0])
    if is_time and np.mean(gaps % 86400 == 0) > 0.9:  # midnight moves when the clocks change
        is_first |= gaps % 86400 > 0
    beside = np.minimum(np.r_[np.inf, np.inf, gaps[1:-1]], np.r_[gaps[1:], np.inf])
    for _ in range(4):  # a range must not span the space between two clusters, or to an outlier
        firsts, levels = np.flatnonzero(is_first), is_first.cumsum() - 1
        widths = np.maximum.reduceat(values, firsts) - values[firsts]
        has_rest = np.diff(firsts, append=n_values) > 3
        is_wide = np.where(has_rest[levels], gaps > 0.7 * widths[levels], gaps > 10 * beside)
        if not (is_wide & ~is_first).any():
            break
        is_first |= is_wide
    return np.flatnonzero(is_first)


def _hide(
    values: np.ndarray,
    firsts: np.ndarray,
    counts: np.ndarray,
    is_exact: np.ndarray,
    units: Units,
) -> Scale:
    """Widen each range towards its neighbours, and round its ends."""
    first, last = values[firsts], values[firsts + counts - 1]
    gaps = first[1:] - last[:-1]
    below, above = np.r_[0, gaps], np.r_[gaps, 0]
    reach = np.where(counts > 1, last - first, _nearest_gaps(first, last)) / 4
    low, high = first - np.minimum(0.49 * below, reach), last + np.minimum(0.49 * above, reach)

    steps = units.step or _find_steps(values, firsts, counts, units.dtype, units.is_time)
    finest = 10 ** np.floor(np.log10((high - low).clip(min=1 / LARGEST))) / 1e8
    spacing = np.spacing(np.maximum(np.abs(low), np.abs(high)).astype(units.dtype)).astype(float)
    # A position's fraction cannot pick among more points than about this.
    steps = np.where(steps > 0, np.maximum(steps, finest / 1e3), finest).clip(min=spacing)
    # Where most points are taken, there is nothing to hide, and the ends may be those of a month.
    is_full = (counts > 4) & (2 * (counts - 1) >= (last - first) / steps)
    low, high = np.where(is_full, [first, last], [low, high])
    phases = first % steps if units.is_time else np.zeros(len(first))  # midnight, in any zone
    phases = np.where(steps >= 1, phases, 0)
    low, high = (low - phases) / steps, (high - phases) / steps
    rounding = 10 ** np.floor(np.log10(((high - low) / EDGE_PRECISION).clip(min=1)))
    low = np.ceil(low / rounding - 1e-3) * rounding
    high = np.maximum(low, np.floor(high / rounding + 1e-3) * rounding)
    lows = tidy(phases + low * steps, steps).clip(values[0], values[-1])
    return Scale(np.where(is_exact, first, lows), steps, np.where(is_exact, 1, high - low + 1))


def _nearest_gaps(lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    gaps = lows[1:] - highs[:-1]
    return np.minimum(np.r_[gaps[:1], gaps], np.r_[gaps, gaps[-1:]]) if len(gaps) else 0 * lows


def _find_steps(
    values: np.ndarray, firsts: np.ndarray, counts: np.ndarray, dtype: np.dtype, is_time: bool
) -> np.ndarray:
    """Return the unit that each level's values come in, such as cents or days; 0 if none."""
    probes = values[firsts[:, None] + np.arange(RANGE_VALUES).clip(max=counts[:, None] - 1)]
    choices = TIME_STEPS if is_time else NUMBER_STEPS
    errors = 2 * np.spacing(np.abs(probes).astype(dtype)).astype(float)[..., None]

    def coarsest(amounts: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
        ratios = amounts[..., None] / choices
        misses = np.abs(amounts[..., None] - ratios.round() * choices)
        slack = errors + 1e-15 * np.abs(amounts)[..., None]
        fits = ((misses <= slack) & ((slack < choices / 20) | (choices == 1))).all(axis=axes)
        return (fits * choices).max(axis=-1)

    steps = coarsest(probes - probes[:, :1] * is_time, (1,))
    # A few values can be round by chance.
    is_sure = counts > 4
    overall = coarsest(probes - probes[0, 0] * is_time, (0, 1))
    usual = np.quantile(steps[is_sure], 0.5, method="lower") if is_sure.any() else overall
    return np.where(is_sure, steps, np.minimum(steps, usual))


def _usual_blurs(floats: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    blurs, sizes = np.full(n_classes, LEAST_BLUR), np.bincount(labels, minlength=n_classes)
    ordered = np.split(floats[np.lexsort((floats, labels))], sizes.cumsum()[:-1])
    for label in np.flatnonzero(sizes >= 8):
        own, n_apart = ordered[label], min(N_NEIGHBOURS, sizes[label] // 8)
        blurs[label] = np.median(own[n_apart:] - own[:-n_apart])
    return blurs
