"""HexaGAN as an imputer."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from ..data import column_names, find_declared, is_pandas, read_inputs, read_rows
from ._networks import HexaNetworks
from ._predictor import HexaPredictor


class HexaGANImputer(OneToOneFeatureMixin, TransformerMixin, HexaPredictor):
    """Fill the missing cells of a table with HexaGAN's imputer. It needs no labels.

    The output has the input's container, index and dtypes, and every observed cell is untouched.
    A float column gets its expected value, within the range seen in ``fit``. Any other column, and
    any named in ``categorical_features``, gets a value that it held in ``fit``. Identifiers and
    free text keep their gaps, and a float column that was empty in ``fit`` gets zeros.

    It takes these parameters of :class:`GANSampler`: ``categorical_features``, ``backbone``,
    ``n_steps``, ``batch_size``, ``learning_rate``, ``device``, ``n_threads``, ``memory``,
    ``callbacks``, ``verbose`` and ``random_state``.

    Examples
    --------
    >>> import numpy as np
    >>> from imbgan import HexaGANImputer
    >>> X = np.linspace(0, 10, 200)[:, None] * [1, 2]
    >>> HexaGANImputer(n_steps=50, random_state=0).fit(X).transform([[4, np.nan]]).round()
    array([[4., 8.]])
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from the observed cells of ``X``. ``y`` is ignored."""
        with self._unchanged_on_failure():
            self._check_parameters()
            rows = read_rows(X)[0]
            self._fit(read_inputs(rows, np.zeros(len(rows), dtype=int), min_classes=1))
            declared = find_declared(column_names(rows), self.categorical_features)
            self._categorical = sorted(declared)
        return self

    def _served_codes(self) -> list[int]:
        return []

    def transform(self, X: Any) -> Any:
        """Return a copy of ``X`` with its gaps filled. A list of rows comes back as an array."""
        table, container = self._read_new(X)
        filled = table.filled(self._run(HexaNetworks.impute, table), self._categorical)
        if is_pandas(filled):
            return filled.set_axis(X.index)
        if container.kind != "nested":
            return container.wrap(filled)
        is_numeric = all(isinstance(cell, Real) for cell in filled.flat)
        return np.array(filled.tolist()) if is_numeric else filled

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
