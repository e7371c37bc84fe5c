"""Compare samplers by what they do for a classifier on real held-out rows."""

import time
import warnings
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold, check_cv
from sklearn.utils.parallel import Parallel, delayed

from ..data import Inputs, Texts, is_text_column, read_inputs, take
from ..samplers import FlatSampler, TextAugmentSampler
from ._report import Report
from ._scores import average_precision, recalls_and_f1

Fold = tuple[np.ndarray, np.ndarray]
SMOTE_NEIGHBOURS = 5


class Comparison(Report):
    """Each sampler's mean scores, as in ``comparison["SMOTE"]["g_mean"]``.

    The columns are ``g_mean``, ``balanced_accuracy``, ``f1``, ``average_precision`` and
    ``fit_time``, and each again with ``_std`` for its standard deviation over the folds.

    Attributes
    ----------
    folds : dict
        ``folds[sampler][metric]`` has one score for each fold. All samplers share the folds,
        so subtracting two of these gives paired differences.
    """

    def __init__(self, folds: dict[Any, dict[str, np.ndarray]]) -> None:
        self.folds = folds
        rows: dict[Any, dict[str, Any]] = {name: {} for name in folds}
        for name, scores in folds.items():
            for metric, values in scores.items():
                rows[name] |= {metric: float(values.mean()), f"{metric}_std": float(values.std())}
        super().__init__("sampler", rows)

    def _cells(self, row: Any) -> dict[str, str]:
        scores = self[row]
        cells = {
            name: f"{scores[name]:.3f} ± {scores[name + '_std']:.3f}" for name in self.folds[row]
        }
        return cells | {"fit_time": f"{scores['fit_time']:.1f} ± {scores['fit_time_std']:.1f} s"}


def compare_samplers(
    samplers: Mapping[Any, Any],
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    groups: Any = None,
    baselines: bool = True,
    n_jobs: int | None = None,
    random_state: int | None = 0,
) -> Comparison:
    """Cross-validate a classifier after each sampler, on the same folds.

    Only training folds are resampled. With two classes, F1 and average precision are those of
    the rarer class; with more, they are means over the classes. ``fit_time`` covers resampling
    and the classifier's fit.

    Parameters
    ----------
    samplers : dict
        From a name to a sampler, or to ``None`` for no resampling. If one has ``unlabeled`` set,
        rows with that label go only to such samplers, and are never scored.
    estimator : classifier
        It gets rows like those of ``X``, so for text columns pass a pipeline that encodes them.
    X, y
        Anything that the GAN samplers take, or a list, array or series of texts.
    cv : int, splitter or iterable of (train, test), default=5
        An integer gives shuffled, stratified folds.
    groups : array, default=None
        Passed to the splitter, for example patients for ``StratifiedGroupKFold``.
    baselines : bool, default=True
        Also run ``"none"``, ``"copies"`` and ``"SMOTE"``, unless ``samplers`` has those names.
        Texts get no SMOTE.
    n_jobs : int, default=None
        Fits to run at once, through joblib.
    random_state : int or None, default=0
        Seeds the folds and the baselines.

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
    >>> list(compare_samplers({"MFC-GAN": gan}, GaussianNB(), X, y, cv=3))
    ['none', 'copies', 'SMOTE', 'MFC-GAN']
    """
    _check_samplers(samplers, baselines)
    marker = _find_marker([*samplers.values(), cv])
    inputs = Texts(X).labelled(y, marker) if is_text_column(X) else read_inputs(X, y, marker)
    folds = _make_folds(inputs, cv, groups, random_state)
    if baselines:
        samplers = {**_baselines(inputs, folds, random_state), **samplers}
    scores = iter(
        Parallel(n_jobs)(
            delayed(_run_fold)(sampler, estimator, inputs, fold)
            for sampler in samplers.values()
            for fold in folds
        )
    )
    by_name = {name: [next(scores) for _ in folds] for name in samplers}
    return Comparison(
        {
            name: {metric: np.array([run[metric] for run in runs]) for metric in runs[0]}
            for name, runs in by_name.items()
        }
    )


def _check_samplers(samplers: Any, baselines: bool) -> None:
    if not isinstance(samplers, Mapping) or not (samplers or baselines):
        raise TypeError("samplers must be a dict from names to samplers, such as {'GAN': sampler}.")
    for name, sampler in samplers.items():
        if sampler is not None and not hasattr(sampler, "fit_resample"):
            raise TypeError(f"The sampler {name!r} has no fit_resample method.")


def _marker_of(owner: Any) -> Any:
    return getattr(owner, "unlabeled", None)


def _find_marker(owners: list[Any]) -> Any:
    markers = {str(m): m for m in map(_marker_of, owners) if m is not None}
    if len(markers) > 1:
        raise ValueError(f"The samplers and splitter disagree on `unlabeled`: {list(markers)}.")
    return next(iter(markers.values()), None)


def _make_folds(inputs: Inputs, cv: Any, groups: Any, random_state: int | None) -> list[Fold]:
    class_indices, n_classes = inputs.class_indices, len(inputs.labels.classes)
    if isinstance(cv, Integral):
        if groups is not None:
            raise ValueError(
                "groups needs a splitter that uses them, such as StratifiedGroupKFold."
            )
        cv = StratifiedKFold(cv, shuffle=True, random_state=random_state)
    splits = check_cv(cv).split(
        class_indices, class_indices if _marker_of(cv) is None else inputs.y, groups
    )
    folds = [(np.asarray(train), np.intersect1d(test, inputs.labelled)) for train, test in splits]
    for train, test in folds:
        is_trainable = np.isin(np.arange(n_classes), class_indices[train]).all()
        if not is_trainable or len(np.unique(class_indices[test])) < 2:
            rarest = int(inputs.counts.argmin())
            raise ValueError(
                f"A fold lacks a class; class {inputs.labels.name_of(rarest)} has only "
                f"{inputs.counts[rarest]} row(s). Use fewer folds, or stratified ones."
            )
    return folds


def _baselines(inputs: Inputs, folds: list[Fold], random_state: int | None) -> dict[str, Any]:
    if len(inputs.X.shape) == 1:  # texts
        unedited = TextAugmentSampler(word_rate=0, character_rate=0, random_state=random_state)
        return {"none": None, "copies": unedited}
    baselines = {"none": None, "copies": FlatSampler(RandomOverSampler(random_state=random_state))}
    fewest = min(
        np.bincount(inputs.class_indices[train])[: len(inputs.counts)].min() for train, _ in folds
    )
    if fewest < 2:
        warnings.warn("SMOTE is left out: a class has one row in a training fold.", stacklevel=3)
        return baselines
    smote = SMOTE(k_neighbors=min(SMOTE_NEIGHBOURS, int(fewest) - 1), random_state=random_state)
    return baselines | {"SMOTE": FlatSampler(smote)}


def _run_fold(sampler: Any, estimator: Any, inputs: Inputs, fold: Fold) -> dict[str, float]:
    (train, test), classes = fold, inputs.labels.classes
    if _marker_of(sampler) is None:
        train = train[np.isin(train, inputs.labelled)]
        y = classes[inputs.class_indices[train]]
    else:
        y = np.array([*classes, None], dtype=object)[inputs.class_indices[train]]
        sampler = clone(sampler).set_params(unlabeled=np.nan)
    X, start = inputs.container.wrap(take(inputs.X, train)), time.perf_counter()
    if sampler is not None:
        X, y = clone(sampler).fit_resample(X, y)
    model = clone(estimator).fit(X, np.asarray(y).astype(classes.dtype))
    seconds = time.perf_counter() - start
    X_test = inputs.container.wrap(take(inputs.X, test))
    return _score(model, X_test, inputs.class_indices[test], inputs) | {"fit_time": seconds}


def _score(model: Any, X: Any, truth: np.ndarray, inputs: Inputs) -> dict[str, float]:
    predicted = np.searchsorted(inputs.labels.classes, model.predict(X))
    present = np.unique(truth)
    positives = present if len(inputs.counts) > 2 else [int(inputs.counts[1] <= inputs.counts[0])]
    recalls, f1 = recalls_and_f1(truth, predicted, len(inputs.counts))
    recalls = recalls[present]
    ranks = _rank(model, X, predicted, len(inputs.counts))
    return {
        "g_mean": np.prod(recalls ** (1 / len(recalls))),
        "balanced_accuracy": recalls.mean(),
        "f1": f1[positives].mean(),
        "average_precision": float(
            np.mean([average_precision(truth == k, ranks[:, k]) for k in positives])
        ),
    }


def _rank(model: Any, X: Any, predicted: np.ndarray, n_classes: int) -> np.ndarray:
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if hasattr(model, "decision_function"):
        margins = model.decision_function(X)
        return margins if margins.ndim == 2 else np.column_stack([-margins, margins])
    return predicted[:, None] == np.arange(n_classes)
