"""A sampler and a classifier as one model, which sets its decision on real rows."""

import dataclasses
import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted

from .. import _constraints as allowed
from .._constraints import REQUIRED, check_parameters, param
from .._rollback import unchanged_on_failure
from .._seeding import resolve_seed, seeded_clone
from .._sharing import sharing_work
from .._warnings import SmallClassWarning
from ..data import read_weights, unwrap
from ._blend import Blend
from ._decision import Decision, check_scoring
from ._examples import Examples, Fold, marker_of
from ._fitting import Ensemble, Member
from ._folds import make_folds
from ._guessing import with_guesses
from ._nesting import MetaClassifier, parts_of, settings_of, tags_of
from ._tracing import steps_of
from ._trainer import Trainer


@dataclass(eq=False, repr=False)
class ResampledClassifier(MetaClassifier):
    """Resample and fit, and then set the probabilities and the decision from held-out real rows.

    A classifier after a sampler believes that rare classes are common, and its threshold lands
    wherever the sampler happens to put it. This model's ``predict_proba`` is true to the real
    frequencies, and its ``predict`` is best for ``scoring``, so it is often not the likeliest
    class. It keeps no sampler, and no added row reaches the estimator's own early stopping or
    cross-validation. An estimator that cannot be fitted so is refused by name.

    Parameters
    ----------
    sampler : sampler or None
        Any object with ``fit_resample``, or a pipeline of them. ``None`` only sets the decision.
    estimator : classifier
        It is fitted for each fold, and on all the rows.
    scoring : str, scorer, dict or matrix, default="balanced_accuracy"
        What ``predict`` aims at: a score of predicted labels, such as ``"f1"`` or ``"g_mean"``, or
        costs. Those are a dict such as ``{("fraud", "ok"): 20, ("ok", "fraud"): 1}`` from the true
        and the predicted label, or a frame with true labels down its side and predicted ones along
        its top. Where the labels are numbers, a plain matrix in their order will do.
    cv : int, splitter or iterable of (train, test), default=3
        An integer gives shuffled, stratified folds, which keep any ``groups`` whole.
    ensemble : bool, default=True
        Average all the fitted estimators. ``False`` keeps only the one that saw all the rows,
        which is smaller and predicts faster.
    added_weight : float or "auto", default="auto"
        A number is the weight of an added row, against 1 for a real one. ``"auto"`` fits every
        estimator both with and without the sampler, and weighs their probabilities by the held-out
        rows. The estimator then needs to take no weights.
    random_state : int, numpy generator or None, default=None
        Seeds the folds, and the sampler and estimator where they have no seed of their own.

    Attributes
    ----------
    classes_ : ndarray
        The sorted labels, in the order of ``predict_proba``'s columns.
    estimator_ : classifier
        The clone that was fitted on all the rows: with the sampler, unless ``added_weight_`` is 0.
    added_weight_ : float
        Under ``"auto"``, the share of the models that saw added rows, from 0 to 1.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from imbgan import MFCGANSampler, ResampledClassifier
    >>> X, y = make_classification(1000, weights=[0.9], flip_y=0, random_state=0)
    >>> model = ResampledClassifier(MFCGANSampler(n_steps=0), LogisticRegression(), random_state=0)
    >>> float(model.fit(X, y).predict_proba(X)[:, 1].mean().round(1))
    0.1
    """

    sampler: Any = param(REQUIRED, allowed.NONE | allowed.having("fit_resample", "a sampler"))
    estimator: Any = param(REQUIRED, allowed.having("fit", "a classifier"))
    _: KW_ONLY
    scoring: Any = "balanced_accuracy"
    cv: Any = param(
        3,
        allowed.number("an integer of at least 2", lambda value: value >= 2, Integral)
        | allowed.having("split", "a splitter")
        | allowed.having("__iter__", "folds"),
    )
    ensemble: bool = param(True, allowed.BOOLEAN)
    added_weight: float | str = param("auto", allowed.AUTO | allowed.POSITIVE)
    random_state: Any = param(None, allowed.RANDOM_STATE)

    __metadata_request__fit: ClassVar[dict[str, bool]] = dict.fromkeys(
        ["sample_weight", "groups", "masks", "boxes"], True
    )

    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        groups: Any = None,
        masks: Any = None,
        boxes: Any = None,
    ) -> Self:
        """Fit on anything that the sampler takes.

        Parameters
        ----------
        X, y
            Rows and their labels, or a torch ``Dataset`` of (image, label) and no ``y``. A
            multi-label ``y`` gets a decision for each attribute.
        sample_weight : array, default=None
            An added row gets the weight of the real row behind it, or its class's mean weight.
        groups : array, default=None
            Such as patients. No group is in both a training fold and its held-out rows, nor on
            both sides of the estimator's own folds.
        masks, boxes : array or list, default=None
            Where each image's defect is, for a :class:`TransplantSampler`.
        """
        check_parameters(self)
        self._check_parts()
        with unchanged_on_failure(self), config_context(enable_metadata_routing=False):
            data = Examples(X, y, marker_of(self.sampler), masks=masks, boxes=boxes)
            if unwrap(data.y, "y")[0].shape[1:] == (1,):
                column_or_1d(data.targets, warn=True)  # as scikit-learn's classifiers warn
            self._labels, self._is_multilabel = data.codec, data.is_multilabel
            self.classes_ = data.codec.classes
            check_scoring(self.scoring, data.classes)
            with sharing_work():
                self._fit(data, read_weights(sample_weight, len(data)), groups)
        return self

    def _check_parts(self) -> None:
        steps_of(self.sampler)
        name, tags = type(self.estimator).__name__, tags_of(self.estimator)
        # A stack has no predict until it is fitted.
        predicts = hasattr(self.estimator, "predict") or hasattr(self.estimator, "final_estimator")
        if not predicts or tags.estimator_type not in (None, "classifier"):
            raise ValueError(
                f"The 'estimator' parameter must be a classifier with predict, but {name} is not."
            )
        if tags.input_tags.pairwise:
            raise ValueError(
                f"{name} takes a precomputed kernel or distances, to which no row can be added. "
                "Give it the rows themselves."
            )

    def _fit(self, data: Examples, weights: np.ndarray, groups: Any) -> None:
        rng = np.random.default_rng(resolve_seed(self.random_state))
        totals = data.count(data.targets, weights)
        if not totals.all():
            lacking = data.describe(*np.argwhere(totals == 0)[0])
            raise ValueError(f"No row with a sample_weight above zero is left for: {lacking}.")
        folds = make_folds(data, self.cv, weights > 0, groups, rng)
        held = np.concatenate([np.arange(0), *(test for _, test in folds)])
        priors = totals / totals.sum(axis=1, keepdims=True)
        is_auto = self.added_weight == "auto"
        self.added_weight_ = float(self.sampler is not None if is_auto else self.added_weight)
        trainer = Trainer(data, self.sampler, weights, groups, self.added_weight_ or 1, None)

        seeds = self._draw_seeds(1 + len(folds), rng)
        plain: Any = is_auto and self.sampler is not None and self._fit_plain(trainer, folds, rng)
        has_pool = plain and weights[~data.is_labelled].any() and data.are_images
        ensemble, scores = self._fit_ensemble(trainer, folds, seeds, plain[0] if has_pool else None)
        ensembles, self._blend = [ensemble], None
        if plain:
            blend = Blend.fit([scores, plain[1]], data.targets[held], weights[held], priors)
            self.added_weight_ = blend.weight
            if blend.weight == 0:
                ensembles, scores = [plain[0]], plain[1]
            elif blend.weight < 1:
                ensembles, scores = [ensemble, plain[0]], blend(scores, plain[1])
                self._blend = blend

        self._decisions = [
            Decision.fit(self.scoring, data.classes, (own, truth, weights[held]), prior, rng)
            for own, truth, prior in zip(scores, data.targets[held].T, priors, strict=True)
        ]
        kept = slice(None if self.ensemble else 1)
        self._ensembles = [Ensemble(own.members[kept], own.floor) for own in ensembles]
        self.estimator_ = ensembles[0].members[0].estimator

    def _fit_ensemble(
        self,
        trainer: Trainer,
        folds: list[Fold],
        seeds: list[Any],
        teachers: Ensemble | None = None,
    ) -> tuple[Ensemble, np.ndarray]:
        data, trainers = trainer.data, [trainer] * len(seeds)
        if teachers:  # a fold's only teacher is the one that has not seen its held-out rows
            own = (Ensemble([member], teachers.floor) for member in teachers.members[1:])
            trainers = [with_guesses(trainer, each) for each in (teachers, *own)]
        rows = [np.flatnonzero(trainer.weights), *(train for train, _ in folds)]
        fits = map(self._fit_member, trainers, rows, seeds)
        members = [next(fits)]
        with warnings.catch_warnings(action="ignore", category=SmallClassWarning):
            members += fits
        held_out = [data.take(test) for _, test in folds]
        return Ensemble.of(
            members, held_out, self.classes_, data.count(data.targets, trainer.weights)
        )

    def _fit_plain(self, trainer: Trainer, folds: list[Fold], rng: np.random.Generator) -> Any:
        """An estimator may need the added rows, as one does that wants several of each class."""
        seeds = self._draw_seeds(1 + len(folds), rng)
        try:
            return self._fit_ensemble(dataclasses.replace(trainer, sampler=None), folds, seeds)
        except ValueError as error:
            message = f"The estimator cannot do without the sampler, so added_weight_ is 1: {error}"
            warnings.warn(message, stacklevel=4)
            return None

    def _draw_seeds(self, n_seeds: int, rng: np.random.Generator) -> list[int | None]:
        return [None if self.random_state is None else resolve_seed(rng) for _ in range(n_seeds)]

    def _fit_member(self, trainer: Trainer, rows: np.ndarray, seed: int | None) -> Member:
        data, estimator, names = trainer.data, seeded_clone(self.estimator, seed), None
        for part in parts_of(estimator):
            if settings_of(part).get("decision_function_shape") == "ovo":  # a score for each pair
                part.set_params(decision_function_shape="ovr")
            if type(part).__module__.startswith("xgboost") and not data.is_multilabel:
                names = np.arange(len(data.classes))  # it takes no other labels
        priors = dataclasses.replace(trainer, seed=seed, names=names).fit(estimator, rows)
        return Member(estimator, priors, data.is_multilabel)

    def _scores(self, X: Any) -> Iterator[tuple[Decision, np.ndarray]]:
        check_is_fitted(self)
        with sharing_work():
            each = [ensemble.scores(X, self.classes_) for ensemble in self._ensembles]
        scores = list(map(self._blend, *each)) if self._blend else each[0]
        return zip(self._decisions, np.stack(scores, axis=1), strict=True)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return each row's probability of each of ``classes_``, at their real frequencies."""
        chances = [decision.chances(scores) for decision, scores in self._scores(X)]
        return np.stack(chances, axis=2)[:, 1] if self._is_multilabel else chances[0]

    def predict(self, X: Any) -> np.ndarray:
        """Return the label that is best for ``scoring``, or rows of 0s and 1s as in ``fit``."""
        said = np.column_stack([decision.decide(scores) for decision, scores in self._scores(X)])
        return self._labels.predictions(said if self._is_multilabel else said[:, 0])

    def __getstate__(self) -> dict[str, Any]:
        """A sampler that was passed in fitted holds the data of that fit, and is never used."""
        return {**super().__getstate__(), "sampler": clone(self.sampler, safe=False)}
