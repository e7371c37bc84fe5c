"""Run any sampler or chain of samplers, and find the real row behind each row that comes out."""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
from imblearn.combine import SMOTEENN, SMOTETomek
from imblearn.over_sampling import SMOTE
from imblearn.over_sampling.base import BaseOverSampler
from scipy import sparse
from sklearn.pipeline import Pipeline

from ..data import is_frame, take_marks, taken_by, unwrap
from ._nesting import parts_of, settings_of


def steps_of(sampler: Any) -> list[Any]:
    if not isinstance(sampler, Pipeline):
        return [sampler]
    steps = [step for _, step in sampler.steps if step not in (None, "passthrough")]
    for step in steps:
        if not hasattr(step, "fit_resample"):
            raise ValueError(
                f"The sampler has the step {type(step).__name__}, which would transform the "
                "training rows and not those to predict. Move it into the estimator's pipeline, or "
                "in front of the whole model."
            )
    return [inner for step in steps for inner in steps_of(step)]


def resample_traced(
    sampler: Any, X: Any, y: Any, labelled: np.ndarray, marks: dict[str, Any], on_demand: bool
) -> tuple[Any, Any, np.ndarray, np.ndarray]:
    """Also return each row's source in ``X``, or -1, and whether it was added."""
    sources, is_added = np.arange(len(y)), np.zeros(len(y), dtype=bool)
    for step in (steps := steps_of(sampler)):
        is_deferred = on_demand and step is steps[-1] and hasattr(step, "_resample_on_demand")
        resample = step._resample_on_demand if is_deferred else step.fit_resample
        given = take_marks(taken_by(step.fit_resample, marks), np.where(is_added, -1, sources))
        new_X, new_y = resample(X, y, **given)
        own, is_new = _trace(step, labelled, len(new_y)) or _match((X, y), (new_X, new_y))
        sources, is_added = np.where(own < 0, -1, sources[own]), is_new | is_added[own]
        X, y, labelled = new_X, new_y, np.arange(len(new_y))
    return X, y, sources, is_added


def _trace(sampler: Any, labelled: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray] | None:
    """Over-samplers put the real rows first. Others may say which they kept."""
    adds = isinstance(sampler, BaseOverSampler) or hasattr(sampler, "synthetic_mask_")
    is_added = (np.arange(n_rows) >= len(labelled)) & adds
    if len(getattr(sampler, "sample_indices_", ())) == n_rows:
        sources = np.asarray(sampler.sample_indices_)
        return sources, is_added | (sources < 0)
    return (np.r_[labelled, np.full(is_added.sum(), -1)], is_added) if adds else None


def _match(real: tuple[Any, Any], new: tuple[Any, Any]) -> tuple[np.ndarray, np.ndarray]:
    """A row that equals a real one is that row the first time, and its copy after that."""
    unused: dict[Hashable, deque[int]] = defaultdict(deque)
    firsts: dict[Hashable, int] = {}
    for place, key in enumerate(_keys(*real)):
        unused[key].append(place)
        firsts.setdefault(key, place)
    found = [
        (unused[k].popleft(), 0) if unused.get(k) else (firsts.get(k, -1), 1) for k in _keys(*new)
    ]
    sources, is_added = np.array(found).T
    return sources, is_added.astype(bool)


def _keys(X: Any, y: Any) -> Iterator[Hashable]:
    if sparse.issparse(X):
        rows: Any = sparse.lil_array(X)
        cells: list[Hashable] = [repr(pair) for pair in zip(rows.rows, rows.data, strict=True)]
    else:
        rows = unwrap(X)[0]
        rows = (rows.to_numpy() if is_frame(rows) else np.asarray(rows)).reshape(len(rows), -1)
        is_numeric = rows.dtype.kind in "biuf"
        cells = [
            hash(row.astype(float).tobytes()) if is_numeric else repr(row.tolist()) for row in rows
        ]
    return zip(cells, map(str, np.asarray(y).tolist()), strict=True)


def limit_neighbours(sampler: Any, n_rarest: int) -> bool:
    """A fold has fewer rare rows than the whole set, and SMOTE refuses more neighbours.

    Tell whether the sampler looks for neighbours at all.
    """
    for part in parts_of(sampler):
        if isinstance(part, SMOTEENN | SMOTETomek) and part.smote is None:
            part.smote = SMOTE(
                sampling_strategy=part.sampling_strategy, random_state=part.random_state
            )
    counts = [
        (part, name, value)
        for part in parts_of(sampler)
        for name, value in settings_of(part).items()
        if isinstance(part, BaseOverSampler) and name in ("k_neighbors", "n_neighbors")
    ]
    for part, name, value in counts:
        if isinstance(value, int):
            part.set_params(**{name: min(value, max(1, int(n_rarest) - 1))})
    return bool(counts)
