"""Labelled rows of any kind, to be split into folds and resampled."""

import copy
import dataclasses
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from imblearn.under_sampling import RandomUnderSampler
from scipy import sparse
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from ..data import (
    ImageStream,
    check_lengths,
    is_dataset,
    read_cells,
    read_marks,
    read_targets,
    take,
    take_marks,
    unwrap,
)
from ._tracing import resample_traced

Fold = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Resampled:
    X: Any
    targets: np.ndarray
    sources: np.ndarray  # the real row behind each, or -1
    is_added: np.ndarray


class Examples:
    """``targets`` has one column of class indices, or a column of 0s and 1s for each attribute."""

    def __init__(self, X: Any, y: Any, unlabeled: Any = None, **marks: Any) -> None:
        y = ImageStream(X, y).labels if is_dataset(X) else y
        self.X, self.y = X, y
        self._read_targets(y, unlabeled)
        if not (sparse.issparse(X) or isinstance(X, list | tuple) or is_dataset(X)):
            self.rows, self.container = unwrap(X)
            X = self.rows
        check_lengths(X.shape[0] if sparse.issparse(X) else len(X), len(self))
        self.marks = read_marks(len(self), **marks)

    def _read_targets(self, y: Any, unlabeled: Any) -> None:
        self.codec, found = read_targets(y, unlabeled)
        self.is_multilabel, self.targets = found.ndim > 1, _as_columns(found)
        self.classes, self.strata = self.codec.classes, found
        if self.is_multilabel:  # folds are stratified by each row's rarest attribute
            self.classes, order = np.arange(2), np.argsort(found.sum(axis=0), kind="stable")
            self.strata = np.where(found.any(axis=1), found[:, order].argmax(axis=1), -1) + 1
        self.is_labelled = self.targets[:, 0] < len(self.classes)
        self.guesses = np.full(len(self), -1)  # a class index for some of the unlabelled rows

    def __len__(self) -> int:
        return len(self.targets)

    def count(self, targets: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """Return the rows, or their weight, for each column of ``targets`` and each class."""
        n_classes = len(self.classes)
        return np.array([np.bincount(t, weights, n_classes)[:n_classes] for t in targets.T])

    def describe(self, column: int, class_index: int) -> str:
        if self.is_multilabel:
            return f"attribute {self.codec.names[column]!r}" + " absent" * (not class_index)
        return f"class {self.codec.name_of(class_index)}"

    def take(self, rows: np.ndarray) -> Any:
        if is_dataset(self.X):
            from torch.utils.data import Subset  # loaded already, by the Dataset

            return Subset(self.X, rows.tolist())
        if sparse.issparse(self.X):
            return self.X.tocsr()[rows]
        if isinstance(self.X, list | tuple):
            return [self.X[row] for row in rows]
        return self.container.wrap(take(self.rows, rows))

    def labels_of(self, targets: np.ndarray) -> np.ndarray:
        """Return the ``y`` that an estimator is given."""
        return targets if self.is_multilabel else self.classes[targets[:, 0]]

    def targets_of(self, y: Any) -> np.ndarray:
        return _as_columns(self.codec.read_like(y))

    def given_labels(self, rows: np.ndarray, owner: Any) -> tuple[np.ndarray, Any]:
        """Return the rows that a sampler or model is to see, and their ``y``."""
        if marker_of(owner) is None or self.is_labelled[rows].all():
            rows = rows[self.is_labelled[rows]]
            if not self.is_multilabel:
                return rows, self.labels_of(self.targets[rows])
        labels, container = unwrap(self.y, "y")
        return rows, container.wrap(take(labels, rows))

    def resample(self, sampler: Any, rows: np.ndarray, on_demand: bool = False) -> Resampled:
        if (self.guesses[rows] >= 0).any():
            return self._resample_with_guesses(sampler, rows, on_demand)
        rows, y = self.given_labels(rows, sampler)
        X, labelled = self.take(rows), np.flatnonzero(self.is_labelled[rows])
        if sampler is None:
            return Resampled(X, self.targets[rows], rows, np.zeros(len(rows), dtype=bool))
        if isinstance(sampler, RandomUnderSampler):  # it needs no floats, so it takes any rows
            kept = sampler.fit_resample(rows[:, None], y)[0][:, 0]
            return self.resample(None, kept)
        marks: dict[str, Any] = take_marks(self.marks, rows)
        if is_dataset(X):
            from ..samplers import ResampledDataset

            X = ResampledDataset(sampler, X, y, **marks)
            y, sources, is_added = X.targets, X.sample_indices_, X.synthetic_mask_
        else:
            X, y, sources, is_added = resample_traced(sampler, X, y, labelled, marks, on_demand)
        return Resampled(X, self.targets_of(y), np.where(sources < 0, -1, rows[sources]), is_added)

    def _resample_with_guesses(self, sampler: Any, rows: np.ndarray, on_demand: bool) -> Resampled:
        """The sampler takes them for labelled rows, and they come out marked as added."""
        known, is_guessed = copy.copy(self), self.guesses >= 0
        known.targets = np.where(is_guessed[:, None], self.guesses[:, None], self.targets)
        known.is_labelled, known.guesses = self.is_labelled | is_guessed, np.full(len(self), -1)
        new = known.resample(sampler, rows[known.is_labelled[rows]], on_demand)
        return dataclasses.replace(new, is_added=new.is_added | is_guessed[new.sources])

    def weigh(self, new: Resampled, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Give each row the weight of the real one behind it, or its class's mean weight."""
        real = self.targets[rows]
        means = self.count(real, weights[rows]) / self.count(real).clip(min=1)
        usual = np.take_along_axis(means.T, new.targets, axis=0).mean(axis=1)
        return np.where(new.sources < 0, usual, weights[new.sources])

    @property
    def are_images(self) -> bool:
        if is_dataset(self.X) or sparse.issparse(self.X):
            return is_dataset(self.X)
        return len(unwrap(self.take(np.arange(1)))[0].shape) > 2

    def group_indices(self, groups: Any) -> np.ndarray:
        """With no groups, each row is its own."""
        if groups is None:
            return np.arange(len(self))
        if len(groups) != len(self):
            raise ValueError(f"groups has {len(groups)} values, but X has {len(self)} rows.")
        return read_cells(unwrap(groups, "groups")[0]).indices

    def split_by(self, cv: Any, rows: np.ndarray, groups: Any) -> list[Fold]:
        """Make folds with the user's splitter, which sees their own rows, labels and groups."""
        X, y = rows[:, None] if is_dataset(self.X) else self.take(rows), self.strata[rows]
        if marker_of(cv) is not None:
            y = take(unwrap(self.y, "y")[0], rows)
        elif not self.is_multilabel and self.is_labelled[rows].all():
            y = self.labels_of(self.targets[rows])
        splits = check_cv(cv).split(X, y, None if groups is None else np.asarray(groups)[rows])
        return [(rows[train], rows[test]) for train, test in splits]

    def split(self, rows: np.ndarray, groups: Any, n_splits: int, seed: Any) -> Iterator[Fold]:
        """Make shuffled, stratified folds that keep groups whole; fewer if the rows are too few."""
        own = None if groups is None else self.group_indices(groups)[rows]
        most = np.bincount(self.strata[rows], minlength=1).max()
        n_splits = min(n_splits, most, len(rows) if own is None else len(set(own)))
        if n_splits > 1:
            kind = StratifiedKFold if own is None else StratifiedGroupKFold
            splitter = kind(n_splits, shuffle=True, random_state=seed)
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The least populated class")
                splits = list(splitter.split(rows, self.strata[rows], own))
            yield from ((rows[train], rows[test]) for train, test in splits)


def _as_columns(targets: np.ndarray) -> np.ndarray:
    return targets.reshape(len(targets), -1).astype(int)


def marker_of(owner: Any) -> Any:
    """Return the label that means "no label" to a splitter, a sampler or any sampler in a model."""
    settings = (
        owner.get_params() if hasattr(owner, "get_params") else getattr(owner, "__dict__", {})
    )
    markers = (value for name, value in settings.items() if name.endswith("unlabeled"))
    return next((marker for marker in markers if marker is not None), None)
