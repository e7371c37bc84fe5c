"""Put a trained model's rows before the class check's judges."""

import functools
import itertools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ..encoding import some_rows
from ..nn import RandomSource
from ..synthesis import RealRows, Synthesizer, Validation, check_classes, fit_judges
from ._job import Job
from ._model import Model

GetValidations = Callable[[], list[Validation]]
ALIKE = 0.25  # of the distance to the other images


@contextmanager
def judges_of(job: Job) -> Iterator[GetValidations]:
    """The judges need only real rows, so the CPU fits them while a GPU trains on images."""

    real, labels = job.real, job.real.inputs.class_indices
    fit = functools.partial(fit_judges, real.codec, real.quantized, labels, job.method.n_classes)
    is_idle = job.device.type == "cuda" and real.coarsening is None
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(fit).result if is_idle else fit


@torch.no_grad()
def find_class_checks(model: Model, job: Job, get_validations: GetValidations) -> list[Any]:
    if not model.judged:
        return []
    quantized, labels, device = job.real.quantized, job.real.inputs.class_indices, job.device
    synthesizer, is_image = model.synthesizer.to(device), job.real.coarsening is None

    def probe(draw: Any, asked: np.ndarray) -> np.ndarray:
        # The same draws each time, so that two settings differ by their own effect alone.
        random, rng = RandomSource(0, device), np.random.default_rng(0)
        parts = [model.draw(draw, asked[chunk], random, rng) for chunk in model.chunks(len(asked))]
        model.guard.run(made := np.concatenate(parts), asked, rng)
        return made

    draws = [synthesizer.oversample, *[synthesizer.sample] * synthesizer.has_two_kinds()]
    if is_image and not synthesizer.varies_rows:
        # A step that harms real images would go unseen on a generator's blurred ones.
        real = RealRows(max_rows=256)
        real.prepare(job.data, RandomSource(0, device))
        draws += [Synthesizer(real, list(synthesizer.steps)).sample] * bool(len(synthesizer.steps))
    fitting = min(1280, 2**23 // quantized[0].size) // len(model.judged)
    asked = np.repeat(model.judged, np.clip(fitting, 16, 192))
    probes: list[Any] = [functools.partial(probe, draw) for draw in draws]
    is_one_colour = is_image and _are_one_colour(quantized, labels, job.method.n_classes)
    checks = check_classes(get_validations(), synthesizer, probes, asked, is_one_colour)
    synthesizer.cpu()
    for check in checks:
        check.least_votes[np.setdiff1d(model.served, model.judged)] = 0
    return checks


def _are_one_colour(images: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Mark the small classes whose brightness or tint sets them apart from the other images."""
    rows = some_rows(images, labels, n_classes, n_rows=400, least=8, most=100)
    means = np.array([images[row].mean(axis=(1, 2), dtype=float) for row in rows])
    brightness = means.mean(axis=1, keepdims=True)
    is_alike = np.zeros(n_classes, dtype=bool)
    few = np.bincount(labels[rows]) < Validation.ample_rows
    for tones, label in itertools.product((brightness, means - brightness), np.flatnonzero(few)):
        is_own = labels[rows] == label
        spread, reach = (
            np.square(tones[own] - tones[is_own].mean(axis=0)).mean() for own in (is_own, ~is_own)
        )
        is_alike[label] |= spread < ALIKE**2 * reach
    return is_alike
