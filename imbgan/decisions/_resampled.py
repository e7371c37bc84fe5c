"""A sampler and a classifier as one model, which sets its decision on real rows."""

import dataclasses
import importlib
import itertools
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.utils import column_or_1d
from sklearn.utils.validation import check_is_fitted

from .. import _constraints as allowed
from .._constraints import REQUIRED, check_parameters, param
from .._rollback import unchanged_on_failure
from .._seeding import resolve_seed
from .._sharing import sharing_work
from .._warnings import warn
from ..data import read_weights, unwrap
from ._cross_fit import CrossFit
from ._curve import Curve, risks_of
from ._decision import Decision, check_scoring
from ._deferred import defer, restore
from ._examples import Examples, marker_of
from ._fitting import Ensemble
from ._folds import make_folds, set_aside
from ._nesting import MetaClassifier, last_step, split_pipeline, tags_of
from ._operating import OperatingPoint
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
    scoring : str, scorer, OperatingPoint, dict or matrix, default="balanced_accuracy"
        What ``predict`` aims at: an :class:`OperatingPoint`, such as 2% false alarms; a score of
        predicted labels, such as ``"f1"`` or ``"g_mean"``; or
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
    estimators_, estimator_weights_ : list and ndarray
        Every fitted clone that counts, and its share of the mean.
    feature_importances_ : ndarray
        Their weighted mean, where they have it. It sums to 1.
    operating_point_ : object
        Under an :class:`OperatingPoint`, the ``threshold``, and the ``false_alarms``, ``recall``,
        ``precision`` and ``flagged`` share on held-out rows. Each has a ``value``, and the ``low``
        and ``high`` ends of a 95% interval. ``fault`` says why an aim is missed, or is ``None``.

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
            self._labels, self._is_multilabel = data.codec.as_arrays(), data.is_multilabel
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
        priors, usable = totals / totals.sum(axis=1, keepdims=True), weights.copy()
        cv = list(self.cv) if isinstance(self.cv, Iterator) else self.cv
        if has_aim := isinstance(self.scoring, OperatingPoint):
            if data.is_multilabel:
                raise ValueError("An OperatingPoint needs one class for each row.")
            negative = self.scoring.find_negative(data.classes, totals[0])
            usable[aside := set_aside(data, cv, weights > 0, groups, negative, rng)] = 0
        folds = make_folds(data, cv, usable > 0, groups, rng)
        fitting = CrossFit(self.estimator, folds, None if self.random_state is None else rng)
        scores, held = self._fit_members(fitting, data, usable, groups, priors), fitting.held
        self._decisions = [
            Decision.fit(self.scoring, data.classes, (own, truth, weights[held]), prior, rng)
            for own, truth, prior in zip(scores, data.targets[held].T, priors, strict=True)
        ]
        self._curve: Curve | None = None
        self.__dict__.pop("operating_point_", None)
        if has_aim:
            is_positive = data.targets[held, 0] != negative
            chances = self._decisions[0].natural(scores[0][is_positive])
            risks = risks_of(np.r_[self.predict_proba(data.take(aside)), chances], negative)
            labels = data.targets[rows := np.r_[aside, held[is_positive]], 0]
            if (labels == negative).all():
                raise ValueError("An OperatingPoint needs held-out rows of a class to flag.")
            self._curve = Curve.of(risks, labels, weights[rows], negative, 1 - priors[0, negative])
            self.set_operating_point(self.scoring)

    def _fit_members(
        self, fitting: CrossFit, data: Examples, weights: np.ndarray, groups: Any, priors: Any
    ) -> np.ndarray:
        """Return the scores of the folds' held-out rows."""
        is_auto = self.added_weight == "auto"
        self.added_weight_ = float(self.sampler is not None if is_auto else self.added_weight)
        trainer = Trainer(data, self.sampler, weights, groups, self.added_weight_ or 1, None)
        if is_auto and self.sampler is not None:
            ensembles, scores, blend = fitting.fit_both(trainer, priors)
        else:
            ensemble, scores = fitting.fit(trainer, fitting.draw_seeds())
            ensembles, blend = [ensemble], None
        self.added_weight_ = blend.weight if blend else self.added_weight_
        self._blend, kept = (
            blend if len(ensembles) > 1 else None,
            slice(None if self.ensemble else 1),
        )
        self._ensembles = [Ensemble(own.members[kept], own.floor) for own in ensembles]
        self.estimator_ = self.estimators_[0]
        return scores

    def set_operating_point(self, aim: OperatingPoint) -> Self:
        """Move the threshold to another aim, with no new fit. ``scoring`` becomes that aim."""
        check_is_fitted(self)
        if not isinstance(aim, OperatingPoint):
            raise TypeError(f"aim must be an OperatingPoint. Got {aim!r}.")
        if (curve := self._curve) is None:
            raise ValueError(
                "No rows were set aside for a threshold. Fit with an OperatingPoint as scoring."
            )
        if aim.negative not in (None, negative := self.classes_.tolist()[curve.negative]):
            raise ValueError(f"The negative class is {negative!r}. Another needs a new fit.")
        if aim.negative is None and getattr(self.scoring, "negative", None) is not None:
            aim = dataclasses.replace(aim, negative=negative)
        self.scoring, self.operating_point_ = aim, aim.reach(curve)
        if self.operating_point_.fault:
            warn(self.operating_point_.fault)
        return self

    @property
    def estimators_(self) -> list[Any]:
        return [member.estimator for own in self._ensembles for member in own.members]

    @property
    def estimator_weights_(self) -> np.ndarray:
        shares = [self._blend.weight, 1 - self._blend.weight] if self._blend else [1.0]
        return np.repeat(shares, n_each := len(self._ensembles[0].members)) / n_each

    @property
    def feature_importances_(self) -> np.ndarray:
        each = np.array([last_step(own)[1].feature_importances_ for own in self._alike_members()])
        return self.estimator_weights_ @ (each / each.sum(axis=1, keepdims=True).clip(min=1e-300))

    def _alike_members(self) -> list[Any]:
        """An encoder that lacked a category in one fold gives that member other columns."""
        fronts = [split_pipeline(own)[0] for own in self.estimators_]
        named = (own[-1] for own in fronts if own and hasattr(own[-1], "get_feature_names_out"))
        if len({tuple(step.get_feature_names_out()) for step in named}) > 1:
            raise AttributeError(
                "The members' encoders give different columns, so their feature_importances_ "
                "cannot be averaged. Fix the categories, or read each of estimators_."
            )
        return self.estimators_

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
        said = np.column_stack(list(itertools.starmap(self._decide, self._scores(X))))
        return self._labels.predictions(said if self._is_multilabel else said[:, 0])

    def _decide(self, decision: Decision, scores: np.ndarray) -> np.ndarray:
        worths = decision.worths(scores)
        if self._curve is not None:
            risks = risks_of(decision.chances(scores), negative := self._curve.negative)
            worths[:, negative] = np.where(risks > self.operating_point_.threshold, -1, 2)
        return worths.argmax(axis=1)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a model around a :class:`CNNClassifier` to one file, atomically."""
        _cnn().save_classifier(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file written by :meth:`save`. No code in it is run."""
        return _cnn().load_classifier(cls, path)

    def to_onnx(self, path: str | PathLike[str]) -> None:
        """Write a model around a :class:`CNNClassifier` as one ONNX graph, decision included."""
        _cnn().export_onnx(self, path)

    def __getstate__(self) -> dict[str, Any]:
        """A sampler that was passed in fitted holds the data of that fit, and is never used."""
        state = dict(super().__getstate__())
        if "sampler" in state:
            state["_deferred"] = defer(clone(state.pop("sampler"), safe=False))
        return state

    if not TYPE_CHECKING:  # a type checker would take any misspelt name for this one

        def __getattr__(self, name: str) -> Any:
            """An unpickled model builds its sampler, and so imports torch, only when asked."""
            if name == "sampler" and "_deferred" in vars(self):
                self.sampler = restore(vars(self)["_deferred"])
            return object.__getattribute__(self, name)


def _cnn() -> Any:
    return importlib.import_module("imbgan.cnn")
