"""The imbalanced-learn contract, written once for every GAN sampler."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import torch
from imblearn.over_sampling.base import BaseOverSampler
from imblearn.utils import check_sampling_strategy
from joblib import Memory

from .. import _parameters as rules
from .._rollback import unchanged_on_failure
from .._torch_state import private_torch
from ..data import (
    Inputs,
    Layout,
    bytes_per_row,
    for_layout,
    is_missing,
    read_inputs,
)
from ..nn import Backbone
from ..training import Callback
from ._adding import Added, Adder
from ._estimator import GANEstimator
from ._guarding import describe_rules, guard
from ._health import warn_of_lost_classes, warn_of_small_classes, warn_of_withheld_columns
from ._job import Job
from ._judging import judges_of
from ._model import Model
from ._own_rules import RULES, OwnRules

UNLABELED = rules.Rule("a single value", lambda value: np.isscalar(value) or is_missing(value))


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

    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        **GANEstimator._rules,
        "sampling_strategy": rules.SAMPLING_STRATEGY,
        "unlabeled": UNLABELED,
        "class_balance": rules.AUTO | rules.SHARE,
        "real_fraction": rules.AUTO | rules.SHARE,
        "rules": RULES,
        "max_output_gb": rules.POSITIVE,
    }

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        categorical_features: Any = "auto",
        unlabeled: Any = None,
        backbone: Backbone | str = "auto",
        n_steps: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        class_balance: float | str = "auto",
        real_fraction: float | str = "auto",
        rules: Any = "auto",
        max_output_gb: float = 8,
        device: torch.device | str = "auto",
        n_threads: int | None = 1,
        memory: str | PathLike[str] | Memory | None = None,
        callbacks: Sequence[Callback] | None = None,
        verbose: bool | str = "auto",
        random_state: Any = None,
    ) -> None:
        super().__init__(
            categorical_features=categorical_features,
            backbone=backbone,
            n_steps=n_steps,
            batch_size=batch_size,
            learning_rate=learning_rate,
            device=device,
            n_threads=n_threads,
            memory=memory,
            callbacks=callbacks,
            verbose=verbose,
            random_state=random_state,
        )
        self.sampling_strategy = sampling_strategy
        self.unlabeled = unlabeled
        self.class_balance = class_balance
        self.real_fraction = real_fraction
        self.rules = rules
        self.max_output_gb = max_output_gb

    def fit(self, X: Any, y: Any) -> Self:
        """Train the GAN, so that :meth:`sample` can be called."""
        with unchanged_on_failure(self):
            inputs = self._read(X, y)
            job = self._plan(inputs, range(len(self.classes_)))
            warn_of_small_classes(inputs.labels, inputs.counts, stacklevel=2)
            self._train(job)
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
        with unchanged_on_failure(self):
            inputs = self._read(X, y)
            added = self._fit_resample(inputs)
        self.sample_indices_ = np.concatenate([inputs.labelled, added.sources])
        self.synthetic_mask_ = np.arange(len(self.sample_indices_)) >= len(inputs.labelled)
        return inputs.extended(added.parts, added.labels)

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
        if isinstance(counts, Integral):
            counts = dict.fromkeys(self.classes_[model.served].tolist(), int(counts))
        if not isinstance(counts, Mapping):
            raise TypeError(f"counts must be a dict from label to number of rows. Got {counts!r}.")
        sizes, asked = rules.check_sizes(counts, "counts"), model.labels.indices_of(counts)
        if unserved := set(asked[np.flatnonzero(sizes)].tolist()) - set(model.served):
            raise ValueError(
                f"Class {model.labels.name_of(min(unserved))} needed no rows, so fit_resample "
                "trained no generator for it. Call fit to train one for every class."
            )
        self._check_output_size(sum(sizes), model.row_bytes)
        warn_of_withheld_columns(model.codec)
        with private_torch(self.n_threads):
            seed = model.next_seed(random_state)
            return model.sample(
                asked.repeat(sizes), seed, self._device_at_hand(), OwnRules.read(self.rules)
            )

    def _read(self, X: Any, y: Any) -> Inputs:
        """Check everything that can be checked cheaply."""
        self._check_parameters()
        inputs = read_inputs(X, y, self.unlabeled)
        labels = inputs.labels.classes[inputs.class_indices[inputs.labelled]]
        strategy = check_sampling_strategy(self.sampling_strategy, labels, "over-sampling")
        sizes = rules.check_sizes(strategy, "sampling_strategy")
        for name in ("synthetic_mask_", "sample_indices_"):
            self.__dict__.pop(name, None)
        self.rules_ = OwnRules.read(self.rules).names()
        self.classes_ = inputs.labels.classes
        self.sampling_strategy_ = dict(zip(strategy, sizes, strict=True))
        return inputs

    def _train(self, job: Job) -> Model:
        """Keep the model that ``sample`` uses, and return the one that draws on the real rows."""
        with private_torch(self.n_threads), judges_of(job) as get_panel:
            model, own = super()._train(job), OwnRules.read(self.rules)
            in_hand = guard(model, job, get_panel, own.finds_rules)
        warn_of_lost_classes(model)
        self.rules_ = [*describe_rules(in_hand, model), *own.names()]
        return in_hand

    def _fit_resample(self, inputs: Inputs) -> Added:
        n_rows = len(inputs.labelled) + sum(self.sampling_strategy_.values())
        self._check_output_size(n_rows, bytes_per_row(inputs.X))
        n_added = np.array([self.sampling_strategy_.get(label, 0) for label in self.classes_])
        job, own = self._plan(inputs, np.flatnonzero(n_added).tolist()), OwnRules.read(self.rules)
        if not n_added.any():
            return Added([], inputs.class_indices[:0], inputs.labelled[:0])
        warn_of_small_classes(inputs.labels, inputs.counts, stacklevel=3)
        is_allowed = own.allow(own.functions and inputs.container.wrap(inputs.X), len(inputs.X))
        model = self._train(job)
        n_copies = (n_added * self._real_fractions(job.codec.layout, inputs.counts)).astype(int)
        with private_torch(self.n_threads):
            adder = Adder(model, job, own, is_allowed)
            return adder.add(n_added, n_copies, are_exact=self.real_fraction != "auto")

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
