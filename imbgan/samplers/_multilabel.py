"""Fill the rare attributes of a multi-label y with any single-label over-sampler."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, clone
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .. import _constraints as allowed
from .._constraints import REQUIRED, check_parameters, param
from .._rollback import unchanged_on_failure
from .._seeding import resolve_seed
from ..data import (
    AttributeCodec,
    Container,
    Rows,
    concatenate,
    cycle,
    find_column,
    forget_sources,
    read_counts,
    read_rows,
    record_features,
    record_sources,
    take,
    unwrap,
)
from ..encoding import Features, NewTable, TableCodec
from ..io import read_saved, write_saved
from ._attribute_groups import AttributeGroups
from ._base import GANSampler
from ._files import build_estimator, describe, describe_estimator, find_kind, fitted_attributes

MAX_SOURCES = 256  # of each attribute


_wraps_a_gan = available_if(lambda self: isinstance(self.sampler, GANSampler))


@dataclass(frozen=True)
class Sources:
    """Some real rows of each attribute, from which ``sample`` takes its labels."""

    codec: AttributeCodec
    container: Container
    rare: list[int]
    has: np.ndarray
    groups: np.ndarray
    rows: Rows  # only of the first sources: those to vary, or those in pools


@dataclass(eq=False, repr=False)
class MultilabelSampler(OneToOneFeatureMixin, BaseEstimator):
    """Over-sample the rare attributes of a multi-label ``y``, such as faces with glasses.

    Each common combination of attributes is one class for ``sampler``. Uncommon ones are pooled
    by their rare attributes. A copy or variant keeps all the labels of its own source, and a row
    generated for a pool takes those of the nearest real row in it. So every added row has a
    combination that a real row has. A pool of five rows or fewer is filled with copies.

    Parameters
    ----------
    sampler : over-sampler
        Any GAN sampler or :class:`FlatSampler`. Its own ``sampling_strategy`` is not used.
    sampling_strategy : "auto" or dict, default="auto"
        From a column of ``y`` (its name or position) to the number of rows that should have that
        attribute, at least. ``"auto"`` raises every attribute with under half the rows of the
        commonest one to that one's count.
    random_state : int, numpy generator or None, default=None
        Chooses among the combinations. ``None`` follows the seed of ``sampler``.

    Attributes
    ----------
    sampler_ : over-sampler
        The fitted clone.
    sample_indices_, synthetic_mask_ : ndarray
        As for :class:`GANSampler`.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> import numpy as np
    >>> from imbgan import MFCGANSampler, MultilabelSampler
    >>> X, digit = load_digits(return_X_y=True)
    >>> y = np.c_[digit % 2 == 0, digit > 4, digit == 9]
    >>> sampler = MultilabelSampler(MFCGANSampler(n_steps=25), sampling_strategy={2: 500})
    >>> int(sampler.fit_resample(X, y)[1][:, 2].sum())
    500
    """

    sampler: Any = param(REQUIRED, allowed.having("fit_resample", "an over-sampler"))
    _: KW_ONLY
    sampling_strategy: Any = param("auto", allowed.AUTO | allowed.instance_of(dict, "a dict"))
    random_state: Any = param(None, allowed.RANDOM_STATE)

    def fit(self, X: Any, y: Any) -> Self:
        """Train the sampler, so that :meth:`sample` can be called."""
        if not isinstance(self.sampler, GANSampler):
            self.fit_resample(X, y)
            return self
        with unchanged_on_failure(self):
            rows, container, found = self._read(X, y)
            if len(learned := np.flatnonzero(found.is_learned)):
                self.sampler_.set_params(sampling_strategy="auto")
                self.sampler_.fit(container.wrap(take(rows, learned)), found.groups[learned])
            self._keep_sources(rows, container, found)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the input rows, unchanged, and then the added ones. ``y`` holds 0s and 1s."""
        with unchanged_on_failure(self):
            rows, container, found = self._read(X, y)
            sources, learned = found.choose_sources(self._rng()), np.flatnonzero(found.is_learned)
            copied, wanted = sources[~found.is_learned[sources]], sources[found.is_learned[sources]]
            new, origins, donors = self._generate(
                take(rows, learned), container, found.groups[learned], found.groups[wanted]
            )
            self._keep_sources(rows, container, found)
        origins = np.where(origins < 0, -1, learned[origins])
        record_sources(self, np.arange(len(rows)), np.r_[origins, copied])
        labels, label_container = unwrap(y, "y")
        added_labels = take(labels, np.r_[learned[donors], copied])
        return (
            container.wrap(concatenate([rows, new, take(rows, copied)])),
            label_container.wrap(concatenate([labels, added_labels])),
        )

    @_wraps_a_gan
    def sample(self, counts: Mapping[Any, int] | int, random_state: Any = None) -> tuple[Any, Any]:
        """Generate rows without retraining.

        Parameters
        ----------
        counts : dict or int
            From a column of ``y`` to the number of rows to make with that attribute, or one number
            for every rare attribute. Each row has a real row's other attributes too.
        random_state : int, numpy generator or None, default=None
            ``None`` continues from the sampler's own seed, so each call gives new rows.

        Returns
        -------
        X_new, y_new
            In the types that were given to ``fit``.
        """
        check_is_fitted(self)
        model, sources = self.sampler_._trained_model(), self._sources
        rng = np.random.default_rng(model.next_seed(random_state))
        donors = self._choose_donors(counts, rng)
        if not len(donors):
            X = self.sampler_.sample(0)[0]
        elif hasattr(self.sampler_, "vary"):
            anchors = sources.container.wrap(take(sources.rows, donors))
            X = self.sampler_._vary(anchors, 1, rng, may_copy=False)
        else:
            groups, first, sizes = np.unique(
                sources.groups[donors], return_index=True, return_counts=True
            )
            X, made = self.sampler_.sample(dict(zip(groups.tolist(), sizes, strict=True)), rng)
            pools = sources.groups[: len(sources.rows)]
            nearest = self._nearest(sources.rows, pools, unwrap(X)[0], made)
            donors = np.where(nearest < 0, donors[first].repeat(sizes), nearest)
        return X, sources.codec.write(sources.has[donors])

    @_wraps_a_gan
    def save(self, path: str | PathLike[str]) -> None:
        """Write the trained sampler to one file, which may hold real images."""
        check_is_fitted(self)
        inner = describe_estimator(self.sampler_, self.sampler_._trained_model())
        parameters = self.get_params(deep=False) | {"sampler": inner}
        content = describe(self, parameters, vars(self._sources))
        del content["attributes"]["sampler_"]
        write_saved(content, Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file written by :meth:`save`, with torch's restricted loader."""
        kind = find_kind(cls, content := read_saved(Path(path)), path)
        inner = content["parameters"]["sampler"]
        fitted = build_estimator(find_kind(GANSampler, inner, path), inner)
        unfitted = clone(fitted).set_params(sampling_strategy="auto")
        loaded = kind(**content["parameters"] | {"sampler": unfitted})
        vars(loaded).update(fitted_attributes(content), sampler_=fitted)
        loaded._sources = Sources(**content["model"])
        return loaded

    def _read(self, X: Any, y: Any) -> tuple[Rows, Container, AttributeGroups]:
        check_parameters(self)
        rows, container = read_rows(X)
        found = AttributeGroups.find(y, len(rows), self.sampling_strategy)
        self.sampler_ = clone(self.sampler)
        record_features(self, rows)
        forget_sources(self)
        self.__dict__.pop("_sources", None)
        return rows, container, found

    def _rng(self) -> np.random.Generator:
        seed, inner = self.random_state, getattr(self.sampler_, "sampler", self.sampler_)
        seed = getattr(inner, "random_state", None) if seed is None else seed
        return np.random.default_rng(resolve_seed(seed))

    def _keep_sources(self, rows: Rows, container: Container, found: AttributeGroups) -> None:
        if (model := getattr(self.sampler_, "_model", None)) is None:
            return
        varies = hasattr(self.sampler_, "vary")
        members = (np.flatnonzero(has & (found.is_learned | varies)) for has in found.has.T)
        kept = np.unique(np.concatenate([m[:: len(m) // MAX_SOURCES + 1] for m in members]))
        is_stored = found.is_pooled()[kept] | varies
        stored, kept = kept[is_stored], np.r_[kept[is_stored], kept[~is_stored]]
        rows = take(rows, stored)
        if isinstance(model.codec, TableCodec):
            rows = NewTable(model.codec, rows).coarse(self._rng())
        self._sources = Sources(
            found.codec,
            container,
            list(found.targets),
            found.has[kept],
            found.groups[kept],
            rows,
        )

    def _choose_donors(self, counts: Any, rng: np.random.Generator) -> np.ndarray:
        sources, names = self._sources, self._sources.codec.names
        counts = read_counts(counts, [names[column] for column in sources.rare], "attribute")
        self.sampler_._check_output_size(
            sum(counts.values()), self.sampler_._trained_model().row_bytes
        )
        donors = [np.arange(0)]
        for name, size in counts.items():
            candidates = np.flatnonzero(sources.has[:, find_column(names, name, "counts", "y")])
            if size and not len(candidates):
                raise ValueError(f"Too few real rows have the attribute {name!r} to learn it.")
            donors.append(cycle(candidates, size, rng))
        return np.concatenate(donors)

    def _generate(
        self, rows: Rows, container: Container, groups: np.ndarray, wanted: np.ndarray
    ) -> tuple[Rows, np.ndarray, np.ndarray]:
        """Return a row for each wanted group, its source or -1, and the donor of its labels."""
        if not len(wanted):
            return take(rows, wanted), wanted, wanted
        totals = np.bincount(np.concatenate([groups, wanted]))
        strategy = {group: totals[group] for group in np.unique(wanted)}
        self.sampler_.set_params(sampling_strategy=strategy)
        X_res, groups_res = self.sampler_.fit_resample(container.wrap(rows), groups)
        added = np.arange(len(rows), len(groups_res))
        new = take(unwrap(X_res)[0], added)
        origins = getattr(self.sampler_, "sample_indices_", np.full(len(groups_res), -1))[added]
        nearest = self._nearest(rows, groups, new, np.where(origins < 0, groups_res[added], -1))
        return new, origins, np.where(origins < 0, nearest, origins)

    def _nearest(self, real: Rows, groups: np.ndarray, new: Rows, made: np.ndarray) -> np.ndarray:
        """Find each new row's nearest real row of its group, or -1 where that has none."""
        nearest = np.full(len(new), -1)
        if len(shared := np.intersect1d(groups, made)):
            axis = self.sampler_.get_params().get("backbone__channel_axis", "auto")
            features = Features([real, new], axis)
            for group in shared:
                known, asked = np.flatnonzero(groups == group), np.flatnonzero(made == group)
                places = pairwise_distances_argmin(features.of(1, asked), features.of(0, known))
                nearest[asked] = known[places]
        return nearest
