"""Compare samplers by what they do for a classifier on real held-out rows."""

import contextlib
from collections.abc import Iterator, Mapping
from numbers import Integral
from typing import Any

import numpy as np
from joblib.parallel import get_active_backend
from sklearn.metrics import f1_score, make_scorer
from sklearn.utils.parallel import Parallel, delayed

from .._progress import progress_bar
from ..data import read_weights
from ..decisions import (
    Examples,
    Fold,
    OperatingPoint,
    as_scorer,
    check_scoring,
    marker_of,
    read_costs,
)
from ._comparison import Comparison
from ._remedies import FREE, Entry, free_remedies
from ._scores import METRICS, score_fold

MAX_NAMED = 3


def compare_samplers(
    samplers: Mapping[Any, Any],
    estimator: Any,
    X: Any,
    y: Any = None,
    *,
    scoring: Any = "balanced_accuracy",
    cv: Any = 5,
    groups: Any = None,
    sample_weight: Any = None,
    masks: Any = None,
    boxes: Any = None,
    baselines: bool = True,
    n_jobs: int | None = None,
    verbose: bool | str = "auto",
    random_state: int | None = 0,
) -> Comparison:
    """Cross-validate samplers and the free remedies on the same folds, and say which won.

    Only training folds are resampled. With two classes, F1 and average precision are those of
    the rarer class; with more, or with a multi-label ``y``, scores are means over the classes or
    attributes. ``fit_time`` covers resampling and the classifier's fit.

    Parameters
    ----------
    samplers : dict
        From a name to a sampler, to ``None`` for no resampling, or to a whole model, which takes
        the place of ``estimator`` too. If one has ``unlabeled`` set, rows with that label go only
        to such entries, and are never scored.
    estimator : classifier
        It gets rows like those of ``X``, so for text columns pass a pipeline that encodes them.
    X, y
        Anything that the samplers take; or a torch ``Dataset`` of (image, label), and no ``y``.
    scoring : str, scorer, OperatingPoint or costs, default="balanced_accuracy"
        What the verdict goes by, and the threshold is tuned for: a column of :class:`Comparison`,
        any of scikit-learn's scorers, an :class:`OperatingPoint`, or costs as for
        :class:`ResampledClassifier`, which add the column ``cost``.
    cv : int, splitter or iterable of (train, test), default=5
        An integer gives shuffled, stratified folds, which keep any ``groups`` whole.
    groups : array, default=None
        Such as patients. They also reach any model whose ``fit`` takes them.
    sample_weight : array, default=None
        Weighs the rows in every fit and score. An added row gets the weight of the real row behind
        it, or its class's mean weight.
    masks, boxes : array or list, default=None
        Where each image's defect is, for a :class:`TransplantSampler` or a model around one.
    baselines : bool, default=True
        Also run each free remedy that suits the rows and the estimator, unless ``samplers`` has
        its name: ``"none"``, ``"copies"``, ``"SMOTE"``, ``"under-sampling"``, ``"class weights"``
        and ``"tuned threshold"``, which is ``ResampledClassifier(None, estimator)``. Tables add a
        ``"balanced forest"`` in the classifier's place, images ``"augmentation"``, and a
        :class:`CNNClassifier` the ``"adjusted loss"``.
    n_jobs : int, default=None
        Fits to run at once, through joblib.
    verbose : bool or "auto", default="auto"
        ``"auto"`` shows a progress bar once the work is slow, in a terminal or notebook only.
    random_state : int or None, default=0
        Seeds the folds and the free remedies.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from imbgan import MFCGANSampler, compare_samplers
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> gan = MFCGANSampler(n_steps=25, random_state=0)
    >>> compare_samplers({"MFC-GAN": gan}, GaussianNB(), X, y, cv=3).verdict[:15]
    'No sampler beat'
    """
    entries = _read_entries(samplers, estimator, baselines)
    data = Examples(X, y, _find_marker([*samplers.values(), cv]), masks=masks, boxes=boxes)
    weights, costs = read_weights(sample_weight, len(data)), read_costs(scoring, data.classes)
    is_column = costs is not None or (isinstance(scoring, str) and scoring in METRICS)
    scorer = None if is_column else as_scorer(scoring)
    folds = _make_folds(data, cv, groups, random_state)
    if baselines:
        n_rarest = min(int(data.count(data.targets[train]).min()) for train, _ in folds)
        aim = _aim_of_threshold(scoring, data)
        entries = free_remedies(estimator, data, n_rarest, aim, random_state) | entries
    metric = _name_of(scoring) if costs is None else "cost"
    scorers = {} if is_column else {metric: scorer}
    groups = None if groups is None else np.asarray(groups)
    fits = [
        delayed(_run_fold)(entry, data, fold, groups, weights, scorers, costs)
        for entry in entries.values()
        for fold in folds
    ]
    results = _run_all(fits, n_jobs, verbose)
    scores, notes = {}, []
    for name in entries:
        runs, missed = zip(*(next(results) for _ in folds), strict=True)
        scores[name] = {column: np.array([run[column] for run in runs]) for column in runs[0]}
        notes += _explain_zeros(name, missed)
    remedies = [name for name in entries if name in FREE or samplers[name] is None]
    overlap = float(np.mean([len(test) / len(train) for train, test in folds]))
    tested = np.mean([data.count(data.targets[test]) for _, test in folds], axis=0)
    grain = 1 / tested.sum() if metric == "brier" else 1 / (tested.size * max(tested.min(), 1))
    grain *= (
        1 if costs is None else np.ptp(costs) * tested.size * max(tested.min(), 1) / tested.sum()
    )
    return Comparison(scores, metric, remedies, overlap, notes, grain)


def _name_of(scoring: Any) -> str:
    if isinstance(scoring, OperatingPoint):
        name, value = scoring.aim
        return f"{'specificity' if name == 'recall' else 'recall'}_at_{name}_{value:g}"
    return scoring if isinstance(scoring, str) else "score"


def _read_entries(samplers: Any, estimator: Any, baselines: bool) -> dict[Any, Entry]:
    if not isinstance(samplers, Mapping) or not (samplers or baselines):
        raise TypeError("samplers must be a dict from names to samplers, such as {'GAN': sampler}.")
    entries = {}
    for name, given in samplers.items():
        is_model = hasattr(given, "predict")
        if not (given is None or is_model or hasattr(given, "fit_resample")):
            raise TypeError(f"The sampler {name!r} has no fit_resample method, and no predict.")
        entries[name] = Entry(None, given) if is_model else Entry(given, estimator)
    return entries


def _find_marker(owners: list[Any]) -> Any:
    markers = {str(m): m for m in map(marker_of, owners) if m is not None}
    if len(markers) > 1:
        raise ValueError(f"The samplers and splitter disagree on `unlabeled`: {list(markers)}.")
    return next(iter(markers.values()), None)


def _make_folds(data: Examples, cv: Any, groups: Any, random_state: int | None) -> list[Fold]:
    if isinstance(cv, Integral):
        splits = data.split(np.arange(len(data)), groups, int(cv), random_state)
    else:
        splits = iter(data.split_by(cv, np.arange(len(data)), groups))
    labelled = np.flatnonzero(data.is_labelled)
    folds = [(np.asarray(train), np.intersect1d(test, labelled)) for train, test in splits]
    if not folds:
        raise ValueError("There are no folds: cv must be at least 2, as must the number of groups.")
    for train, test in folds:
        is_testable = (np.count_nonzero(data.count(data.targets[test]), axis=1) > 1).any()
        if not data.count(data.targets[train]).all() or not is_testable:
            counts = data.count(data.targets)
            rarest = np.unravel_index(counts.argmin(), counts.shape)
            raise ValueError(
                f"A fold lacks a class; {data.describe(*map(int, rarest))} has only "
                f"{counts.min()} row(s). Use fewer folds, or stratified ones."
            )
    return folds


def _aim_of_threshold(scoring: Any, data: Examples) -> Any:
    """No threshold changes a score of probabilities, so for those it aims at balanced accuracy."""
    if isinstance(scoring, str) and scoring == "f1" and not data.is_multilabel:
        if len(data.classes) > 2:
            return "f1_macro"
        sizes = data.count(data.targets)[0]
        return make_scorer(f1_score, pos_label=data.classes[int(sizes[1] <= sizes[0])])
    if isinstance(scoring, OperatingPoint):  # its score is the ranking's, so no rows are set aside
        return "balanced_accuracy"
    with contextlib.suppress(ValueError):
        check_scoring(scoring, data.classes)
        return scoring
    return "balanced_accuracy"


def _run_all(fits: list[Any], n_jobs: int | None, verbose: bool | str) -> Iterator[Any]:
    # joblib's multiprocessing backend can only hand back all the results at once.
    form = "generator" if get_active_backend()[0].supports_return_generator else "list"
    results = []
    with progress_bar("compare_samplers", len(fits), "fit", verbose) as bar:
        for result in Parallel(n_jobs, return_as=form)(fits):
            results.append(result)
            bar.update()
    return iter(results)


def _run_fold(
    entry: Entry,
    data: Examples,
    fold: Fold,
    groups: Any,
    weights: np.ndarray,
    scorers: dict[str, Any],
    costs: np.ndarray | None,
) -> tuple[dict[str, float], set[str]]:
    train, test = fold
    model, seconds = entry.fit(data, train, groups, weights)
    scores, missed = score_fold(model, data, test, weights, costs)
    options = {"sample_weight": weights[test]} if (weights != 1).any() else {}
    for name, scorer in scorers.items():
        scores[name] = scorer(model, data.take(test), data.labels_of(data.targets[test]), **options)
    return scores | {"fit_time": seconds}, missed


def _explain_zeros(name: Any, missed: tuple[set[str], ...]) -> list[str]:
    if not (classes := sorted(set().union(*missed))):
        return []
    named = ", ".join(classes[:MAX_NAMED]) + " and others" * (len(classes) > MAX_NAMED)
    return [
        f"{name!r} has a G-mean of 0 in {sum(map(bool, missed))} of {len(missed)} folds, where it "
        f"got no row right of: {named}."
    ]
