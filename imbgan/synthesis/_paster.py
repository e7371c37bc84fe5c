"""Paste a defect on a good image, where its surroundings match and where it can be seen."""

import functools
from dataclasses import dataclass

import numpy as np

from .._savable import Savable
from ._defect import N_AROUND, Defect

# The sites in each round of the search, and its share of the turn and of the stretch.
ROUNDS = ((16, 1, 1), (256, 0, 1), (1024, 0, 0))
N_FIRST_PROBES, N_FINALISTS = 12, 48
UNCHANGED = np.eye(2)


@dataclass(frozen=True)
class Site:
    background: int
    centre: np.ndarray
    warp: np.ndarray
    around: np.ndarray  # the grey values at the defect's outer probes
    mismatch: float  # up to 1 is a match
    visibility: float  # the share of the defect's contrast that would be left


class Paster(Savable):
    defects: list[Defect]
    backgrounds: np.ndarray  # as they are stored; times ``scale`` plus ``shift``, from -1 to 1
    scale: np.ndarray
    shift: np.ndarray
    max_turn: float = 0.3  # radians
    max_stretch: float = 0.2  # this and the next are logarithms
    gains: tuple[float, float] = (-0.3, 0.3)
    tolerance: float = 2.0  # times the noise around the defect
    pattern_tolerance: float = 0.4  # times the variance there
    least_visibility: float = 0.6
    most_mismatch: float = 2.0

    def __call__(self, defect: Defect, rng: np.random.Generator) -> np.ndarray | None:
        """Return None if no place suits the defect."""
        for n_sites, turn, stretch in ROUNDS:
            warp = self._draw_warp(defect, turn * self.max_turn, stretch * self.max_stretch, rng)
            site = self._search(defect, warp, n_sites, rng)
            if site.mismatch <= 1 and site.visibility >= self.least_visibility:
                break
        is_fit = site.mismatch <= self.most_mismatch and site.visibility >= self.least_visibility
        return self._blend(defect, site, rng) if is_fit else None

    @functools.cached_property
    def size(self) -> np.ndarray:
        return np.array(self.backgrounds.shape[2:])

    @functools.cached_property
    def is_two_toned(self) -> bool:
        """A defect that was made fainter would stand out in black-and-white images by its grey."""
        some = self.backgrounds[:: max(1, self.backgrounds.size // 2**20)]
        return bool(np.mean(np.abs(some * self.scale + self.shift) > 0.9) > 0.9)

    @functools.cached_property
    def usual_noise(self) -> float:
        return float(np.mean([defect.probes.noise for defect in self.defects])) + 1e-4

    @functools.cached_property
    def reaches(self) -> dict[int, np.ndarray]:
        """Where each class's defects lie, widened by the gap that so few of them leave."""
        reaches = {}
        for label in {defect.label for defect in self.defects}:
            centres = np.array([defect.centre for defect in self.defects if defect.label == label])
            gap = np.ptp(centres, axis=0) // max(1, len(centres) - 1) + self.size // 32
            reaches[label] = np.stack([centres.min(0) - gap, centres.max(0) + gap])
        return reaches

    def _touches_edge(self, defect: Defect) -> np.ndarray:
        return np.minimum(defect.ends[0], self.size - 1 - defect.ends[1]) < 2 * defect.unit

    def _draw_warp(
        self, defect: Defect, max_turn: float, max_stretch: float, rng: np.random.Generator
    ) -> np.ndarray:
        if not max_stretch + max_turn or self._touches_edge(defect).any():
            return UNCHANGED
        turn, *stretches = rng.uniform(-1, 1, 3) * [max_turn, max_stretch, max_stretch]
        cos, sin = np.cos(turn), np.sin(turn)
        warp = np.array([[cos, -sin], [sin, cos]]) * np.exp(stretches)
        low, high = self._room(defect, warp)
        return warp if (low <= high).all() else UNCHANGED

    def _room(self, defect: Defect, warp: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The centres that keep a defect whole and in its class's area, or else at its edge."""
        before, after = np.ceil(np.abs(defect.ends - defect.centre) @ np.abs(warp).T).astype(int)
        first, last = self.reaches[defect.label]
        low, high = np.maximum(first, before), np.minimum(last, self.size - 1 - after)
        stays = self._touches_edge(defect)
        return np.where(stays, defect.centre, low), np.where(stays, defect.centre, high)

    def _search(
        self, defect: Defect, warp: np.ndarray, n_sites: int, rng: np.random.Generator
    ) -> Site:
        """Take the first random site that will do, since the best would be the smoothest."""
        probes, offsets = defect.probes, (defect.probes.offsets @ warp.T).round().astype(int)
        centres = rng.integers(*self._room(defect, warp), (n_sites, 2), endpoint=True)
        backgrounds = rng.integers(len(self.backgrounds), size=n_sites)
        if n_sites > N_FINALISTS:
            grey = self._grey(backgrounds, centres, offsets[:N_FIRST_PROBES])
            kept = (grey - probes.values[:N_FIRST_PROBES]).var(axis=1).argsort()[:N_FINALISTS]
            backgrounds, centres = backgrounds[kept], centres[kept]
        grey = self._grey(backgrounds, centres, offsets)
        gaps = grey[:, :N_AROUND] - probes.values[:N_AROUND]
        noise, pattern = probes.noise + self.usual_noise / 2, probes.values[:N_AROUND].var()
        mismatch = gaps.var(axis=1) / (self.tolerance * noise + self.pattern_tolerance * pattern)
        pasted = (probes.values[N_AROUND:] + gaps.mean(axis=1, keepdims=True)).clip(-1, 1)
        seen = (pasted - grey[:, N_AROUND:]) @ probes.changes
        visibility = seen / (probes.changes @ probes.changes + 1e-12)
        i = (np.maximum(mismatch, 1) + 1e6 * (visibility < self.least_visibility)).argmin()
        return Site(
            backgrounds[i], centres[i], warp, grey[i, :N_AROUND], mismatch[i], visibility[i]
        )

    def _grey(
        self, backgrounds: np.ndarray, centres: np.ndarray, offsets: np.ndarray
    ) -> np.ndarray:
        n_channels, height, width = self.backgrounds.shape[1:]
        rows = np.minimum(np.abs(centres[:, :1] + offsets[:, 0]), height - 1)
        columns = np.minimum(np.abs(centres[:, 1:] + offsets[:, 1]), width - 1)
        places = (backgrounds[:, None] * n_channels * height + rows) * width + columns
        found = self.backgrounds.take(
            np.arange(n_channels)[:, None] * height * width + places.ravel()
        )
        return (self.scale.ravel() @ found + self.shift.sum()).reshape(places.shape) / n_channels

    def _blend(self, defect: Defect, site: Site, rng: np.random.Generator) -> np.ndarray:
        """Add the defect to the image's own grain. Where both have the same pattern, replace it."""
        image = self.backgrounds[site.background] * self.scale + self.shift
        window, layers = self._moved(defect, site)
        opacity, (change, pixels) = layers[0], np.split(layers[1:], 2)
        own, here = defect.probes.values[:N_AROUND], site.around
        is_smoother = defect.grains[1] < defect.grains[0] / 4  # no sum could show that
        if self.is_two_toned or is_smoother:
            gain, likeness = 1.0, 1.0
        else:
            light = np.clip((here.mean() + 1.1) / (own.mean() + 1.1), 0.5, 2)
            gain = light * np.exp(rng.uniform(*self.gains))
            likeness = max(0, 1 - (here - own).var() / (here.var() + own.var() + 1e-9)) ** 2
        region = image[:, *window]
        surplus, rim = pixels - region, (1 - opacity) * (opacity > 0) + 1e-9
        tone = (surplus * rim).sum(axis=(1, 2), keepdims=True) / rim.sum()
        region += (gain - likeness) * change
        region += likeness * opacity * (surplus - tone * (not self.is_two_toned))
        return image.clip(-1, 1)

    def _moved(self, defect: Defect, site: Site) -> tuple[tuple[slice, ...], np.ndarray]:
        """Return a window of the new image, and the defect's layers in it, with no blur."""
        shape, origin = np.array(defect.mask.shape), defect.centre - defect.corner
        reach = np.ceil(np.abs(site.warp) @ np.maximum(origin, shape - origin)).astype(int)
        start, end = (site.centre - reach).clip(min=0), np.minimum(site.centre + reach, self.size)
        down, across = map(np.arange, start - site.centre, end - site.centre)
        rows, columns = (
            (a * down[:, None] + b * across + first).round().astype(int)
            for (a, b), first in zip(np.linalg.inv(site.warp), origin, strict=True)
        )
        layers = defect.layers[:, rows.clip(0, shape[0] - 1), columns.clip(0, shape[1] - 1)]
        return tuple(map(slice, start, end)), layers
