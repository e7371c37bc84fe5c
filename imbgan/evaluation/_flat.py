"""Let samplers that need flat floats, such as SMOTE, take what the GAN samplers take."""

from typing import Any, Self

import numpy as np
import torch
from imblearn.over_sampling import RandomOverSampler
from imblearn.over_sampling.base import BaseOverSampler
from sklearn.base import BaseEstimator, clone

from .. import _parameters as rules
from ..data import Inputs, Rows, TableCodec, find_missing, like, read_inputs, split_columns, take


class FlatSampler(BaseEstimator):
    """Run an imbalanced-learn over-sampler on images or a mixed table.

    The sampler sees flat floats, and its new rows come back in the type, shape and range of ``X``.
    A table of nothing but floats goes to it untouched. In any other table, numbers are
    standardised, categories are one-hot, and each new cell becomes the nearest value that its
    column holds.

    Parameters
    ----------
    sampler : over-sampler
        For example ``SMOTE()``. Search over its settings as ``sampler__k_neighbors``.

    Attributes
    ----------
    sampler_ : over-sampler
        The fitted clone.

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

    def __init__(self, sampler: BaseOverSampler) -> None:
        self.sampler = sampler

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Return the input rows, unchanged, and then the sampler's new ones."""
        over_sampler = rules.instance_of(BaseOverSampler, "an imbalanced-learn over-sampler")
        rules.check_parameters(self, {"sampler": over_sampler})
        inputs = read_inputs(X, y)
        self.sampler_ = clone(self.sampler)
        added, codes = self._add_rows(inputs)
        return inputs.extended([added], codes)

    def _add_rows(self, inputs: Inputs) -> tuple[Rows, np.ndarray]:
        X = inputs.X
        if isinstance(self.sampler_, RandomOverSampler) and self.sampler_.shrinkage is None:
            # Copies need no floats at all.
            positions, codes = self._run(np.arange(len(X))[:, None], inputs)
            return take(X, positions[:, 0]), codes
        if len(X.shape) > 2:
            flat = X.reshape(len(X), -1).astype(np.result_type(X.dtype, np.float32))
            floats, codes = self._run(flat, inputs)
            floats = floats.clip(X.min(), X.max()).reshape(-1, *X.shape[1:])
            return like(X, floats if X.dtype.kind == "f" else floats.round()), codes
        if _is_plain(X):
            floats, codes = self._run(np.asarray(X), inputs)
            return like(X, floats), codes
        codec, encoded = TableCodec.fit_encode(X, inputs.codes)
        floats, codes = self._run(encoded.stored.numpy(), inputs)
        rng = np.random.default_rng(rules.resolve_seed(self.sampler_.random_state))
        return codec.decode(torch.from_numpy(floats), codes, rng), codes

    def _run(self, matrix: np.ndarray, inputs: Inputs) -> tuple[np.ndarray, np.ndarray]:
        classes = inputs.labels.classes
        rows, labels = self.sampler_.fit_resample(matrix, classes[inputs.codes])
        return rows[len(matrix) :], np.searchsorted(classes, labels[len(matrix) :])


def _is_plain(table: Rows) -> bool:
    return all(
        str(column.dtype).lower().startswith("float") and not find_missing(column).any()
        for column in split_columns(table)
    )
