"""The imbalanced-learn contract, written once for every GAN sampler."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from imblearn.over_sampling.base import BaseOverSampler

from .. import _constraints as allowed
from .._constraints import Constraint, param
from .._rollback import unchanged_on_failure
from .._torch_state import private_torch
from ..data import (
    Inputs,
    bytes_per_row,
    forget_sources,
    is_missing,
    read_counts,
    read_inputs,
    read_strategy,
    record_sources,
)
from ..encoding import Layout, for_layout
from ..nn import MLPBackbone
from ._adding import plan_addition
from ._estimator import GANEstimator
from ._guarding import describe_rules, find_checks, without_real_rows
from ._health import warn_of_lost_classes, warn_of_small_classes, warn_of_withheld_columns
from ._job import Job
from ._judging import find_class_checks, judges_of
from ._making import sample_rows
from ._model import Model
from ._own_rules import RULES, OwnRules
from ._plans import Maker, Variants
from ._training_set import TrainingSet

UNLABELED = Constraint("a single value", lambda value: np.isscalar(value) or is_missing(value))


@dataclass(kw_only=True, eq=False, repr=False)
class GANSampler(GANEstimator, BaseOverSampler):
    """Base class of the GAN samplers, whose parameters and methods they all share.

    Parameters
    ----------
    sampling_strategy : float, str, dict or callable, default="auto"
        How many rows each class should end with, exactly as for imbalanced-learn's SMOTE.
        ``"auto"`` fills every class up to the largest.
    categorical_features : "auto" or list of names, positions or bools, default="auto"
        Columns whose numbers are category codes. Text, category and bool columns are always
        treated as categories, but those of 50 values or more are left out of the fitted sampler,
        and so of ``sample``, unless they are named here.
    unlabeled : scalar, default=None
        The value of ``y`` that means "no label", such as ``-1`` or ``float("nan")``.
        Such rows train the GAN and are left out of the output.
    backbone : "auto", MLPBackbone, ConvBackbone or ResNetBackbone, default="auto"
        Network sizes, augmentation and image shape. ``"auto"`` takes ``MLPBackbone()`` for
        two-dimensional ``X`` and ``ConvBackbone()`` otherwise. On CUDA, MFC-GAN and DCGAN (for up
        to ten classes) take ``ResNetBackbone()`` for images of 24 to 128 pixels a side, unless
        ``n_steps`` is set below 8,000.
    n_steps : int or "auto", default="auto"
        Number of generator updates. It does not grow with the data. 0 gives the start alone,
        with no training: on tables that is about as good, and much faster.
    batch_size : int or "auto", default="auto"
        Labelled rows in each step. Rows are drawn with replacement.
    learning_rate : float or "auto", default="auto"
        Adam's step size.
    class_balance : float or "auto", default="auto"
        A batch draws each class in proportion to ``count ** (1 - class_balance)``: 0 gives the
        natural frequencies and 1 gives equal shares.
    real_fraction : float or "auto", default="auto"
        Share of the added rows that are exact copies of real ones. They stop a classifier from
        learning the look of generated data in place of the class. ``"auto"`` grows with the
        class's size.
    rules : "auto", None, function or list of functions, default="auto"
        ``"auto"`` finds the rules between a table's columns that the real rows keep, and keeps
        them in every added row. A function adds a rule of your own: it gets rows like ``X``, and
        returns one bool for each, True if the row is allowed. ``None`` keeps no rules.
    max_output_gb : float, default=8
        A request whose output would be larger is refused before training.
    device : "auto", str or torch.device, default="auto"
        ``"auto"`` trains images on CUDA where there is a GPU. Tables, and fits of under 100 steps,
        stay on the CPU.
    n_threads : int or None, default=1
        CPU threads for this fit; ``None`` uses torch's own count. The count changes the last bits
        of sums, so only a fixed one gives the same rows in series and in joblib's workers.
    memory : str, path or joblib.Memory, default=None
        A folder in which trained GANs are kept. A fit with the same data, seed and training
        settings reuses one, whatever its ``sampling_strategy`` and ``real_fraction``.
    callbacks : list of Callback, default=None
        Objects that are told of the training's progress.
    verbose : bool or "auto", default="auto"
        ``"auto"`` shows a progress bar once a fit is slow, in a terminal or notebook only.
    random_state : int, numpy generator or None, default=None
        Seed. The same seed gives the same rows on one CPU or GPU set-up.

    Attributes
    ----------
    sampling_strategy_ : dict
        The number of rows to add to each class.
    classes_ : ndarray
        The sorted labels. For one-hot ``y``, the positions of the columns in use.
    n_features_in_ : int
        Columns of a table, or values in an image.
    feature_names_in_ : ndarray
        Column names, if ``X`` is a frame whose names are all text.
    history_ : list of dict
        The step, the stage and each network's mean loss, every 25 steps.
    rules_ : list of str
        The rules that added rows keep.
    sample_indices_ : ndarray of int
        For each row from ``fit_resample``, the row of ``X`` that it is, copies or varies. It is -1
        for a row that was generated from noise.
    synthetic_mask_ : ndarray of bool
        True at the rows that ``fit_resample`` added, copies included.
    """

    sampling_strategy: Any = param("auto", allowed.SAMPLING_STRATEGY)
    unlabeled: Any = param(None, UNLABELED)
    class_balance: float | str = param("auto", allowed.AUTO | allowed.SHARE)
    real_fraction: float | str = param("auto", allowed.AUTO | allowed.SHARE)
    rules: Any = param("auto", RULES)
    max_output_gb: float = param(8, allowed.POSITIVE)

    def fit(self, X: Any, y: Any) -> Self:
        """Train the GAN, so that :meth:`sample` can be called."""
        with unchanged_on_failure(self):
            inputs, _ = self._read(X, y)
            self._fit(inputs, range(len(self.classes_)))
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Train the GAN and add rows to the rare classes.

        Parameters
        ----------
        X : array, list, tensor, sparse matrix, or pandas or polars frame
            A table, or images as ``(n, H, W)``, ``(n, C, H, W)`` or ``(n, H, W, C)``.
        y : array, list, tensor, series or frame
            One label for each row, or one-hot rows.

        Returns
        -------
        X_resampled, y_resampled
            The labelled input rows, unchanged, and then the added rows, in the input's types.
        """
        return self._resample(X, y)

    def _resample_on_demand(self, X: Any, y: Any, **marks: Any) -> tuple[Any, Any]:
        """Leave added images to be made as a classifier reads them, unless a subclass has a say."""
        if not self.fit_resample.__module__.startswith("imbgan."):
            return self.fit_resample(X, y, **marks)
        return self._resample(X, y, on_demand=True, **marks)

    def _resample(self, X: Any, y: Any, on_demand: bool = False, **marks: Any) -> tuple[Any, Any]:
        with unchanged_on_failure(self):
            inputs, n_added = self._read(X, y)
            on_demand &= not isinstance(self._backbone_for(inputs.X), MLPBackbone)
            if not on_demand:
                n_rows = len(inputs.labelled) + n_added.sum()
                self._check_output_size(n_rows, bytes_per_row(inputs.X))
            is_allowed = OwnRules.read(self.rules).allow(inputs.X, inputs.container)
            if not (fitted := self._fit(inputs, np.flatnonzero(n_added).tolist(), **marks)):
                record_sources(self, inputs.labelled, inputs.labelled[:0])
                return inputs.extended([], inputs.class_indices[:0])
            with private_torch(self.n_threads):
                added = self._fit_resample(*fitted, n_added, is_allowed)
                record_sources(self, inputs.labelled, added.sources)
                if on_demand:
                    return added.on_demand(inputs), inputs.extended_labels(added.labels)
                return inputs.extended(added.make(inputs), added.labels)

    def sample(self, counts: Mapping[Any, int] | int, random_state: Any = None) -> tuple[Any, Any]:
        """Generate rows without retraining.

        None of them is a real row, unless five or more real rows are the same. A class for which
        no other row can be drawn is an error.

        Parameters
        ----------
        counts : dict or int
            The number of rows for each label, or one number for every class.
        random_state : int, numpy generator or None, default=None
            ``None`` continues from the sampler's own seed, so each call gives new rows.

        Returns
        -------
        X_new, y_new
            In the types that were given to ``fit``.
        """
        model = self._trained_model()
        counts = read_counts(counts, self.classes_[model.served].tolist(), "label")
        sizes, asked = list(counts.values()), model.labels.indices_of(counts)
        if unserved := set(asked[np.flatnonzero(sizes)].tolist()) - set(model.served):
            raise ValueError(
                f"Class {model.labels.name_of(min(unserved))} needed no rows, so fit_resample "
                "trained no generator for it. Call fit to train one for every class."
            )
        self._check_output_size(sum(sizes), model.row_bytes)
        warn_of_withheld_columns(model.codec)
        with private_torch(self.n_threads):
            maker = self._maker(model, model.next_seed(random_state))
            return sample_rows(maker, asked.repeat(sizes))

    def _number_classes(self, y: Any, counts: np.ndarray) -> None:
        """Get ready for a fit on some of the rows, with class indices in place of ``y``."""
        self.set_params(sampling_strategy="auto", unlabeled=-1)

    def _maker(self, model: Model, seed: int) -> Maker:
        return Maker.seeded(model, OwnRules.read(self.rules), seed, self._device_at_hand())

    def _read(self, X: Any, y: Any) -> tuple[Inputs, np.ndarray]:
        """Check everything that can be checked cheaply. Also count the rows to add."""
        self._check_parameters()
        inputs = read_inputs(X, y, self.unlabeled)
        self.sampling_strategy_, n_added = read_strategy(self.sampling_strategy, inputs)
        self.classes_, self.rules_ = inputs.labels.classes, OwnRules.read(self.rules).names()
        forget_sources(self)
        return inputs, n_added

    def _fit(self, inputs: Inputs, wanted: Sequence[int], **marks: Any) -> tuple[Model, Job] | None:
        """The whole of a fit, for the classes that need rows.

        It keeps a model that holds no real cell, and returns its twin for the rows in hand.
        """
        with private_torch(self.n_threads):
            real = self._encode(inputs)
            job = self._build(real, wanted, self._given(real, **marks))
            if not wanted:
                return None
            warn_of_small_classes(inputs.labels, inputs.counts)
            guard = find_checks(real, OwnRules.read(self.rules).finds_rules)
            with judges_of(job) as get_validations:
                model = self._train(job)
                in_hand = dataclasses.replace(model, codec=real.codec, guard=guard)
                guard.checks = [*guard.checks, *find_class_checks(in_hand, job, get_validations)]
            model.guard = without_real_rows(guard, model, real)
        warn_of_lost_classes(model)
        self.rules_ = [*describe_rules(in_hand, model), *self.rules_]
        return in_hand, job

    def _fit_resample(self, model: Model, job: Job, n_added: np.ndarray, is_allowed: Any) -> Any:
        shares = self._real_fractions(model.codec.layout, job.real.inputs.counts)
        counts, are_exact = (n_added, (n_added * shares).astype(int)), self.real_fraction != "auto"
        own, parents = OwnRules.read(self.rules), self._parents(model, job)
        return plan_addition(model, job, own, is_allowed, counts, are_exact, parents)

    def _given(self, real: TrainingSet) -> tuple[Any, ...]:
        """Return what the method learns from, beyond the rows."""
        return ()

    def _parents(self, model: Model, job: Job) -> tuple[type[Variants], Any]:
        """Return the kind of plan that makes rows from real ones, and marks on those it can use."""
        return Variants, model.synthesizer.varies_rows

    def _real_fractions(
        self, layout: Layout, counts: np.ndarray, most: float = 0.9, ample_rows: int = 1000
    ) -> np.ndarray | float:
        if self.real_fraction != "auto":
            return float(self.real_fraction)
        # The more real rows a class has, the less a small generator adds to them.
        least = for_layout(self.method.real_fractions, layout)
        return least + (most - least) * counts / (counts + ample_rows)

    def _check_output_size(self, n_rows: int, row_bytes: float) -> None:
        if (size := n_rows * row_bytes / 1e9) > self.max_output_gb:
            raise ValueError(
                f"The output would have {n_rows:,} rows and take {size:,.1f} GB, above the limit "
                f"max_output_gb={self.max_output_gb}. Ask for fewer rows, raise the limit, or use "
                "ResampledDataset, which makes images only when they are needed."
            )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.sampler_tags.sample_indices = True
        return tags
