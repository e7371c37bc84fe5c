"""Build a trained model's guard from the real rows: donors, rules and the class check."""

import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ..data import ClassRows, ImageCodec, Inputs, Table, thin_classes
from ..nn import Part, RandomSource
from ..rules import RuleSet
from ..synthesis import (
    Anchors,
    CellFeatures,
    Check,
    Guard,
    Judge,
    KeepRules,
    MatchedDonors,
    PixelFeatures,
    RealRows,
    SignalFeatures,
    SpreadCategories,
    Synthesizer,
    Verdicts,
    check_classes,
)
from ._job import Job
from ._model import Model

GetJudge = Callable[[], tuple[Judge, Verdicts]]


def describer(codec: Any, drafts: np.ndarray) -> Part:
    """Choose what a judge sees of each row."""
    if not isinstance(codec, ImageCodec):
        return CellFeatures(tuple(codec.learned) or (0,))
    return (SignalFeatures if codec.is_signal else PixelFeatures).fit(drafts, codec.low, codec.high)


def fit_judge(
    codec: Any, drafts: np.ndarray, labels: np.ndarray, n_classes: int
) -> tuple[Judge, Verdicts]:
    is_image = isinstance(codec, ImageCodec)

    def fit(n_rows: int, most: int, rows_a_tree: int) -> tuple[Judge, Verdicts]:
        rows = _some_rows(drafts, labels, n_classes, n_rows, least=16, most=most)
        describe = describer(codec, real := drafts[rows])
        judge, votes = Judge.fit(describe, real, labels[rows], n_rows=rows_a_tree)
        return judge, Verdicts(votes, labels[rows], is_exact=not is_image)

    even = fit(n_rows=1600, most=400, rows_a_tree=64)
    if is_image or even[1].recall.min() < 0.9 or np.bincount(labels).max() < 300:
        return even
    # Between classes that hardly overlap, more of the common rows draw a sharper line.
    sharp = fit(n_rows=8000, most=4000, rows_a_tree=2000)
    return sharp if sharp[1].recall.min() >= 0.9 else even


@contextmanager
def judge_of(job: Job) -> Iterator[GetJudge]:
    """The judge needs only real rows, so the CPU fits it while a GPU trains on images."""

    def fit() -> tuple[Judge, Verdicts]:
        return fit_judge(job.codec, job.drafts, job.inputs.class_indices, len(job.inputs.counts))

    is_idle = job.device.type == "cuda" and job.table is None
    with ThreadPoolExecutor(1) as pool:
        yield pool.submit(fit).result if is_idle else fit


def guard(model: Model, job: Job, get_judge: GetJudge, finds_rules: bool, keeps_rows: bool) -> None:
    """Give the model its guard. ``keeps_rows`` stores real rows for a user's own rule."""
    codec: Any = model.codec
    inputs, table, drafts = job.inputs, job.table, job.drafts
    labels, n_classes = inputs.class_indices, len(inputs.counts)
    checks = [] if table is None else _table_checks(table, codec, inputs, finds_rules)
    rows = _some_rows(drafts, labels, n_classes, n_rows=8192, least=32, most=1024)
    real = drafts[rows]
    if table is not None:
        real[:, list(codec.identifiers)] = 0
    model.guard = Guard(checks, real, labels[rows])
    class_check = _class_check(model, job, get_judge)
    needs_rows = keeps_rows or any(isinstance(check, KeepRules) for check in checks)
    is_kept = np.full(len(rows), needs_rows)
    for check in class_check:
        is_kept |= check.least_votes[labels[rows]] > 0
    model.guard = Guard([*checks, *class_check], real[is_kept], labels[rows][is_kept])


def _table_checks(table: Table, codec: Any, inputs: Inputs, finds_rules: bool) -> list[Check]:
    given = table, list(codec.learned), inputs.class_indices, len(inputs.counts)
    checks = [*MatchedDonors.fit(*given), *SpreadCategories.fit(*given)]
    if finds_rules:
        names = [inputs.labels.name_of(label) for label in range(len(inputs.counts))]
        rules = RuleSet.find(table, inputs.labelled, inputs.class_indices[inputs.labelled], names)
        checks += [KeepRules(rules)] * bool(len(rules.rules))
    return checks


@torch.no_grad()
def _class_check(model: Model, job: Job, get_judge: GetJudge) -> list[Any]:
    labels, n_classes, device = job.inputs.class_indices, len(job.inputs.counts), job.device
    if np.bincount(labels)[model.served].max() < Verdicts.min_rows:
        return []
    judge, verdicts = get_judge()
    synthesizer = model.synthesizer.to(device)

    def probe(draw: Any, asked: np.ndarray) -> np.ndarray:
        # The same draws each time, so that two settings differ by their own effect alone.
        random, rng = RandomSource(0, device), np.random.default_rng(0)
        parts = [model.draft(draw, asked[chunk], random) for chunk in model.chunks(len(asked))]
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
    checks = check_classes(
        judge, verdicts, synthesizer, [functools.partial(probe, d) for d in draws], asked
    )
    synthesizer.cpu()
    return checks


def _some_rows(
    drafts: np.ndarray, labels: np.ndarray, n_classes: int, n_rows: int, least: int, most: int
) -> np.ndarray:
    fitting = min(n_rows, 2**25 // drafts[0].size) // n_classes
    return np.concatenate(thin_classes(labels, n_classes, int(np.clip(fitting, least, most))))
