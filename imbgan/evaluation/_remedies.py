"""The remedies that cost nothing, which a sampler has to beat."""

import time
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from imblearn.ensemble import BalancedRandomForestClassifier
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline

from .._seeding import resolve_seed
from ..data import Table, is_dataset, is_plain, is_text_column, take_marks, taken_by, unwrap
from ..decisions import (
    Examples,
    ResampledClassifier,
    fit_with_weights,
    last_step,
    split_pipeline,
    takes_weights,
)
from ..encoding import ImageCodec, TableCodec
from ..nn import RandomSource, random_move, small_move
from ..samplers import FlatSampler, MultilabelSampler, TextAugmentSampler

SMOTE_NEIGHBOURS, FOREST_TREES = 5, 100
FREE = (
    *("none", "copies", "SMOTE", "under-sampling", "class weights", "tuned threshold"),
    *("balanced forest", "augmentation", "adjusted loss"),
)


@dataclass(frozen=True)
class Entry:
    sampler: Any
    estimator: Any
    weighs_rows: bool = False

    def fit(
        self, data: Examples, rows: np.ndarray, groups: Any, weights: np.ndarray
    ) -> tuple[Any, float]:
        """Return the fitted model, and the seconds that it took."""
        model, start, rows = clone(self.estimator), time.perf_counter(), rows[weights[rows] > 0]
        is_weighted = (weights[rows] != 1).any()
        if is_weighted and not takes_weights(model):
            raise ValueError(f"{last_step(model)[1]!r} takes no sample_weight for its rows.")
        if self.sampler is None:
            rows, y = data.given_labels(rows, model)
            X, y, own = data.take(rows), np.asarray(y), weights[rows]
        else:
            new = data.resample(clone(self.sampler), rows)
            X, y, own = new.X, data.labels_of(new.targets), data.weigh(new, rows, weights)
        if self.weighs_rows:
            classes = np.unique(y, return_inverse=True)[1]
            own = own * (own.sum() / (classes.max() + 1) / np.bincount(classes, own))[classes]
        options: dict[str, Any] = {}
        if self.sampler is None:
            options = take_marks(data.marks, rows) | (
                {} if groups is None else {"groups": groups[rows]}
            )
        _fit_with(model, X, y, own if is_weighted or self.weighs_rows else None, options)
        return model, time.perf_counter() - start


def _fit_with(
    model: Any, X: Any, y: Any, weights: np.ndarray | None, options: dict[str, Any]
) -> None:
    """Only under metadata routing does a pipeline hand anything on to a sampler."""
    samplers = [step for step in split_pipeline(model)[0] if hasattr(step, "fit_resample")]
    if routed := {k: v for own in samplers for k, v in taken_by(own.fit_resample, options).items()}:
        with config_context(enable_metadata_routing=True):
            model.fit(X, y, **routed, **({} if weights is None else {"sample_weight": weights}))
    else:
        fit_with_weights(model, X, y, weights, **taken_by(model.fit, options))


class Augmented(BaseEstimator):
    """Gives most of another sampler's copies a small random move of a fixed size."""

    def __init__(self, copier: Any, channel_axis: Any, random_state: Any) -> None:
        self.copier, self.channel_axis, self.random_state = copier, channel_axis, random_state

    def fit_resample(self, X: Any, y: Any, share: float = 0.7) -> tuple[Any, Any]:
        X, y = self.copier.fit_resample(X, y)
        (rows, container), random = unwrap(X), RandomSource(resolve_seed(self.random_state))
        codec, added = (
            ImageCodec.fit(rows, None, self.channel_axis),
            np.flatnonzero(self.copier.synthetic_mask_),
        )
        moved = torch.from_numpy(added)[random.uniform(len(added)) < share]
        for chunk in moved.split(256) if len(moved) else ():
            images = codec.encode(rows[chunk.numpy()])[:]
            images = random_move(images, 1.0, small_move(codec.layout), random)
            rows[chunk.numpy()] = codec.decode(images)
        return container.wrap(rows), y


def free_remedies(
    estimator: Any, data: Examples, n_rarest: int, scoring: Any, seed: int | None
) -> dict[str, Entry]:
    """Return those that suit the rows and the estimator."""
    axes = (
        value for name, value in estimator.get_params().items() if name.endswith("channel_axis")
    )
    samplers = _samplers(data, n_rarest, next(axes, "auto"), seed)
    remedies = {name: Entry(sampler, estimator) for name, sampler in samplers.items()}
    prefix, last = last_step(estimator)
    settings = last.get_params(deep=False)
    if "class_weight" in settings:
        weighted = clone(estimator).set_params(**{f"{prefix}class_weight": "balanced"})
        remedies["class weights"] = Entry(None, weighted)
    elif takes_weights(estimator) and not data.is_multilabel:
        remedies["class weights"] = Entry(None, estimator, weighs_rows=True)
    tuned = ResampledClassifier(None, estimator, scoring=scoring, random_state=seed)
    remedies["tuned threshold"] = Entry(None, tuned)
    if "logit_adjustment" in settings:
        adjusted = clone(estimator).set_params(**{f"{prefix}logit_adjustment": 1})
        remedies["adjusted loss"] = Entry(None, adjusted)
    if (forest := _balanced_forest(estimator, data, seed)) is not None:
        remedies["balanced forest"] = Entry(None, forest)
    return {name: remedies[name] for name in FREE if name in remedies}


def _balanced_forest(estimator: Any, data: Examples, seed: int | None) -> Any:
    """For a dense table, it takes the place of the classifier that ends any pipeline."""
    if (
        data.is_multilabel
        or is_dataset(data.X)
        or sparse.issparse(data.X)
        or is_text_column(data.X)
    ):
        return None
    front, last = split_pipeline(estimator)
    if data.are_images or getattr(last, "image_shape", None):
        return None
    steps = [step for step in front if not hasattr(step, "fit_resample")]
    forest = BalancedRandomForestClassifier(FOREST_TREES, random_state=seed)
    return make_pipeline(*steps, AsNumbers(), forest)


class AsNumbers(BaseEstimator):
    """Encodes what the user's own classifier may have taken as it is: text, dates and gaps."""

    def fit(self, X: Any, y: Any = None) -> "AsNumbers":
        rows = X if sparse.issparse(X) else unwrap(X)[0]
        self.codec_ = None
        if not sparse.issparse(X) and not is_plain(rows):
            self.codec_ = TableCodec.fit(Table.read(rows))
        return self

    def transform(self, X: Any) -> Any:
        return X if self.codec_ is None else self.codec_.read(X)[0].encoded[:].numpy()


def _samplers(data: Examples, n_rarest: int, channel_axis: Any, seed: int | None) -> dict[str, Any]:
    def wrap(sampler: Any) -> Any:
        sampler = sampler.sampler if sparse.issparse(data.X) else sampler  # it stays sparse
        return MultilabelSampler(sampler) if data.is_multilabel else sampler

    samplers = {"none": None, "copies": wrap(FlatSampler(RandomOverSampler(random_state=seed)))}
    if not data.is_multilabel:
        samplers["under-sampling"] = RandomUnderSampler(random_state=seed)
    if is_dataset(data.X):
        return samplers
    if is_text_column(data.X):
        unedited = TextAugmentSampler(word_rate=0, character_rate=0, random_state=seed)
        return samplers | {"copies": wrap(unedited)}
    if data.are_images:
        samplers["augmentation"] = Augmented(samplers["copies"], channel_axis, seed)
    if n_rarest < 2 and not data.is_multilabel:
        warnings.warn("SMOTE is left out: a class has one row in a training fold.", stacklevel=4)
        return samplers
    n_neighbours = SMOTE_NEIGHBOURS if data.is_multilabel else min(SMOTE_NEIGHBOURS, n_rarest - 1)
    smote = SMOTE(k_neighbors=n_neighbours, random_state=seed)
    return samplers | {"SMOTE": wrap(FlatSampler(smote))}
