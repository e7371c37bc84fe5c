"""Fit the class check's judges to the real rows, and put a trained model's rows before them."""

import functools
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ..data import ClassRows, ImageCodec, thin_classes
from ..nn import Part, RandomSource
from ..synthesis import (
    Anchors,
    CellFeatures,
    Judge,
    PixelFeatures,
    RealRows,
    SignalFeatures,
    Synthesizer,
    Verdicts,
    check_classes,
    find_telling_features,
)
from ._job import Job
from ._model import Model

GetPanel = Callable[[], list[Verdicts]]
GOOD_RECALL, FEW_IMAGES = 0.9, 30
MIN_OTHER_ROWS = 40  # among fewer, some feature sets a small class apart by chance
ALIKE = 0.25  # of the distance to the other images


def fit_judges(
    codec: Any, drafts: np.ndarray, labels: np.ndarray, n_classes: int
) -> list[Verdicts]:
    """Return a judge of all the features, and any of a few that carry a class."""
    is_image = isinstance(codec, ImageCodec)

    @functools.cache
    def described(n_rows: int, most: int) -> tuple[Part, np.ndarray, np.ndarray]:
        rows = some_rows(drafts, labels, n_classes, n_rows, least=16, most=most)
        describe = _describer(codec, real := drafts[rows])
        return describe, describe(real), labels[rows]

    def fit(n_rows: int, most: int, rows_a_tree: int, features: Any = None) -> Verdicts:
        describe, X, own = described(n_rows, most)
        features = np.arange(X.shape[1]) if features is None else features
        return Verdicts(*Judge.fit(describe, X, own, features, rows_a_tree), own, not is_image)

    def sharpened(even: Verdicts, features: Any = None) -> Verdicts:
        """Between classes that hardly overlap, more of the common rows draw a sharper line."""
        if is_image or even.recall.min() < GOOD_RECALL or np.bincount(labels).max() < 300:
            return even
        sharp = fit(8000, 4000, 2000, features)
        return sharp if sharp.recall.min() >= GOOD_RECALL else even

    general = sharpened(fit(1600, 400, 64))
    sizes = np.bincount(labels)[:n_classes]
    is_rare = (sizes >= Verdicts.min_rows) & (sizes < sizes.max() / 2)
    is_rare &= sizes.sum() - sizes >= MIN_OTHER_ROWS
    is_doubted = general.recall < (GOOD_RECALL if is_image else 1)
    # With more images, the first judge has enough of them to find such features by itself.
    is_doubted &= is_rare & (sizes < (FEW_IMAGES if is_image else np.inf))
    if not len(doubted := np.flatnonzero(is_doubted)):
        return [general]
    features = find_telling_features(*described(1600, 400)[1:], doubted)
    if not len(features):
        return [general]
    panel = [general]
    for rows_a_tree in (400, 64, 16):  # fewer common rows move the line away from a small class
        narrow = sharpened(fit(1600, 400, rows_a_tree, features), features)
        # It speaks only for classes that those few features all but settle.
        narrow.is_known |= is_rare & (narrow.recall >= 0.5) & (narrow.false_alarms < 0.03)
        narrow.is_known &= narrow.false_alarms < 1 - GOOD_RECALL
        narrow.is_known &= ~np.any([other.is_known for other in panel[1:]], axis=0)
        narrow.is_sure &= narrow.is_known
        panel += [narrow] * bool(narrow.is_known[doubted].any())
        is_hopeless = (narrow.false_alarms > 1 - GOOD_RECALL) | (narrow.recall < 0.1)
        if (narrow.is_known | is_hopeless)[doubted].all():
            break
    return panel


def _describer(codec: Any, drafts: np.ndarray) -> Part:
    """Choose what a judge sees of each row."""
    if not isinstance(codec, ImageCodec):
        return CellFeatures(tuple(codec.learned) or (0,))
    return (SignalFeatures if codec.is_signal else PixelFeatures).fit(drafts, codec.low, codec.high)


@contextmanager
def judges_of(job: Job) -> Iterator[GetPanel]:
    """The judges need only real rows, so the CPU fits them while a GPU trains on images."""

    def fit() -> list[Verdicts]:
        labels, n_classes = job.inputs.class_indices, len(job.inputs.counts)
        return fit_judges(job.exact_codec, job.drafts, labels, n_classes)

    is_idle = job.device.type == "cuda" and job.coarsening is None
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(fit).result if is_idle else fit


@torch.no_grad()
def class_checks(model: Model, job: Job, get_panel: GetPanel) -> list[Any]:
    labels, n_classes, device = job.inputs.class_indices, len(job.inputs.counts), job.device
    synthesizer = model.synthesizer.to(device)

    def probe(draw: Any, asked: np.ndarray) -> np.ndarray:
        # The same draws each time, so that two settings differ by their own effect alone.
        random, rng = RandomSource(0, device), np.random.default_rng(0)
        parts = [model.draft(draw, asked[chunk], random, rng) for chunk in model.chunks(len(asked))]
        model.guard.screen(made := np.concatenate(parts), asked, rng)
        return made

    draws = [synthesizer.oversample, *[synthesizer.sample] * synthesizer.has_two_kinds()]
    if isinstance(model.codec, ImageCodec) and not isinstance(synthesizer.source, Anchors):
        # A step that harms real images would go unseen on a generator's blurred ones.
        real = RealRows(max_rows=256)
        real.prepare(ClassRows(job.encoded, labels, n_classes, device), RandomSource(0, device))
        draws += [Synthesizer(real, list(synthesizer.steps)).sample] * bool(len(synthesizer.steps))
    fitting = min(1280, 2**23 // job.drafts[0].size) // len(model.served)
    asked = np.repeat(model.served, np.clip(fitting, 16, 192))
    probes: list[Any] = [functools.partial(probe, draw) for draw in draws]
    is_one_colour = job.coarsening is None and _are_one_colour(job.drafts, labels, n_classes)
    checks = check_classes(get_panel(), synthesizer, probes, asked, is_one_colour)
    synthesizer.cpu()
    return checks


def _are_one_colour(images: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Mark the small classes whose brightness or tint sets them apart from the other images."""
    rows = some_rows(images, labels, n_classes, n_rows=400, least=8, most=100)
    means = np.array([images[row].mean(axis=(1, 2), dtype=float) for row in rows])
    brightness = means.mean(axis=1, keepdims=True)
    is_alike, few = np.zeros(n_classes, dtype=bool), np.bincount(labels[rows]) < Verdicts.ample_rows
    for tones, label in itertools.product((brightness, means - brightness), np.flatnonzero(few)):
        is_own = labels[rows] == label
        spread, reach = (
            np.square(tones[own] - tones[is_own].mean(axis=0)).mean() for own in (is_own, ~is_own)
        )
        is_alike[label] |= spread < ALIKE**2 * reach
    return is_alike


def some_rows(
    drafts: np.ndarray, labels: np.ndarray, n_classes: int, n_rows: int, least: int, most: int
) -> np.ndarray:
    fitting = min(n_rows, 2**25 // drafts[0].size) // n_classes
    return np.concatenate(thin_classes(labels, n_classes, int(np.clip(fitting, least, most))))
