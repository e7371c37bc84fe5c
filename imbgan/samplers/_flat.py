"""Let samplers that need flat floats, such as SMOTE, take what the GAN samplers take."""

import dataclasses
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import torch
from imblearn.over_sampling import SMOTEN, SMOTENC, RandomOverSampler
from imblearn.over_sampling.base import BaseOverSampler
from scipy import sparse
from sklearn.base import clone

from .. import _constraints as allowed
from .._constraints import REQUIRED, check_parameters, param
from .._rollback import unchanged_on_failure
from .._seeding import resolve_seed
from ..data import (
    Inputs,
    Rows,
    Table,
    column_names,
    find_declared,
    is_plain,
    like,
    read_inputs,
    record_features,
    record_sources,
    take,
)
from ..encoding import Encoded, TableCodec, identify
from ..synthesis import Guard, RandomDonors

MAX_DENSE_VALUES = 2**26  # larger one-hot tables go to the sampler as sparse matrices
CHUNK_VALUES = 2**22


@dataclass(eq=False, repr=False)
class FlatSampler(BaseOverSampler):
    """Run an imbalanced-learn over-sampler on images or a mixed table.

    The sampler sees flat floats, and its new rows come back in the type, shape and range of ``X``.
    A table of nothing but floats goes to it untouched. In any other table, numbers are
    standardised, categories are one-hot, and each new cell becomes the nearest value that its
    column holds. ``SMOTENC`` names its categorical features as columns of ``X``, and text and
    category columns join them.

    Parameters
    ----------
    sampler : over-sampler
        For example ``SMOTE()``. Search over its settings as ``sampler__k_neighbors``.
    sampling_strategy : float, str, dict or callable, default=None
        Replaces the sampler's own. Ensembles such as ``BalancedBaggingClassifier`` set it.

    Attributes
    ----------
    sampler_ : over-sampler
        The fitted clone.
    sample_indices_, synthetic_mask_ : ndarray
        As for :class:`GANSampler`.

    Examples
    --------
    >>> from imblearn.over_sampling import SMOTE
    >>> from sklearn.datasets import load_digits
    >>> from imbgan import FlatSampler
    >>> digits = load_digits()
    >>> X_res, y_res = FlatSampler(SMOTE()).fit_resample(digits.images, digits.target == 0)
    >>> X_res.shape
    (3238, 8, 8)
    """

    sampler: BaseOverSampler = param(
        REQUIRED, allowed.instance_of(BaseOverSampler, "an imbalanced-learn over-sampler")
    )
    _: KW_ONLY
    sampling_strategy: Any = param(None, allowed.NONE | allowed.SAMPLING_STRATEGY)

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the input rows, unchanged, and then the sampler's new ones."""
        check_parameters(self)
        inputs = read_inputs(X, y)
        with unchanged_on_failure(self):
            self.sampler_ = clone(self.sampler)
            if self.sampling_strategy is not None:
                self.sampler_.set_params(sampling_strategy=self.sampling_strategy)
            added, class_indices = self._fit_resample(inputs)
        record_features(self, inputs.X)
        self.sampling_strategy_ = self.sampler_.sampling_strategy_
        known = getattr(self.sampler_, "sample_indices_", None)
        sources = np.full(len(class_indices), -1) if known is None else known[len(inputs.X) :]
        record_sources(self, inputs.labelled, sources)
        return inputs.extended(added, class_indices)

    def _fit_resample(self, inputs: Inputs) -> tuple[list[Rows], np.ndarray]:
        X = inputs.X
        if isinstance(self.sampler_, RandomOverSampler) and self.sampler_.shrinkage is None:
            # Copies need no floats at all.
            positions, class_indices = self._run(np.arange(len(X))[:, None], inputs)
            return [take(X, positions[:, 0])], class_indices
        if len(X.shape) > 2:
            flat = X.reshape(len(X), -1).astype(np.result_type(X.dtype, np.float32))
            floats, class_indices = self._run(flat, inputs)
            floats = floats.clip(X.min(), X.max()).reshape(-1, *X.shape[1:])
            return [like(X, floats if X.dtype.kind == "f" else floats.round())], class_indices
        declared = self._declared_categories(X)
        if is_plain(X):
            self._name_categories(declared)
            floats, class_indices = self._run(np.asarray(X), inputs)
            return [like(X, floats)], class_indices
        return self._resample_encoded(inputs, declared)

    def _resample_encoded(
        self, inputs: Inputs, declared: list[int]
    ) -> tuple[list[Rows], np.ndarray]:
        mask = np.isin(np.arange(inputs.X.shape[1]), declared)
        codec = TableCodec.fit(table := Table.read(inputs.X, mask))
        encoded = codec.encode(table, inputs.class_indices)
        size = max(1, CHUNK_VALUES // encoded.row_size)
        if isinstance(self.sampler_, SMOTENC | SMOTEN):  # they take a category as one value
            self._name_categories(
                [p for p, j in enumerate(codec.learned) if j in declared or codec.is_category(j)]
            )
            cells, class_indices = self._run(encoded.stored.numpy(), inputs)
            new: Any = dataclasses.replace(encoded, stored=torch.from_numpy(cells.astype("f4")))
        else:
            new, class_indices = self._run(_as_matrix(encoded, size), inputs)
        rng = np.random.default_rng(resolve_seed(self.sampler_.random_state))
        donors = RandomDonors.fit(table, list(codec.learned), inputs.class_indices)
        parts = []
        for start in range(0, len(class_indices), size):
            quantized = codec.quantize(_as_tensor(new[start : start + size]))
            Guard.of([donors]).run(quantized, labels := class_indices[start : start + size], rng)
            parts.append(codec.write(quantized, {}, identify(codec, labels, inputs, rng)))
        return parts, class_indices

    def _declared_categories(self, table: Rows) -> list[int]:
        names = column_names(table)
        if isinstance(self.sampler_, SMOTEN):
            return list(range(len(names)))
        if not isinstance(self.sampler_, SMOTENC):
            return []
        return sorted(find_declared(names, self.sampler_.categorical_features))

    def _name_categories(self, positions: list[int]) -> None:
        if isinstance(self.sampler_, SMOTENC):
            self.sampler_.set_params(categorical_features=positions)

    def _run(self, matrix: Any, inputs: Inputs) -> tuple[Any, np.ndarray]:
        classes, n_real = inputs.labels.classes, len(inputs.class_indices)
        rows, labels = self.sampler_.fit_resample(matrix, classes[inputs.class_indices])
        return rows[n_real:], np.searchsorted(classes, labels[n_real:])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.three_d_array = True
        tags.sampler_tags.sample_indices = True
        return tags


def _as_matrix(encoded: Encoded, chunk_rows: int) -> Any:
    if encoded.slots is None or len(encoded) * encoded.row_size <= MAX_DENSE_VALUES:
        return encoded[:].numpy()
    starts = range(0, len(encoded), chunk_rows)
    return sparse.vstack([sparse.csr_matrix(encoded[s : s + chunk_rows].numpy()) for s in starts])


def _as_tensor(rows: Any) -> torch.Tensor:
    return torch.as_tensor(rows.toarray() if sparse.issparse(rows) else rows)
