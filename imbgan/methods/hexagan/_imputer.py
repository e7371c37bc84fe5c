"""HexaGAN as an imputer."""

import dataclasses
import math
from numbers import Real
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from torch import Tensor

from ..._rollback import unchanged_on_failure
from ...data import column_names, find_declared, index_of, read_inputs, read_rows, with_index
from ...encoding import ERROR_LEVELS, Encoded, Guesses
from ._networks import HexaNetworks
from ._predictor import HexaPredictor


class HexaGANImputer(OneToOneFeatureMixin, TransformerMixin, HexaPredictor):
    """Fill the missing cells of a table with HexaGAN's imputer. It needs no labels.

    The output has the input's container, index and dtypes, and every observed cell is untouched.
    A float column gets its expected value, within the range seen in ``fit``. Integers and dates
    get it in their own units. A category, or a column named in ``categorical_features``, gets a
    value that it held in ``fit``. Undeclared text of 50 values or more keeps its gaps, and a float
    column that was empty in ``fit`` gets zeros.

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
        with unchanged_on_failure(self):
            self._check_parameters()
            rows = read_rows(X)[0]
            inputs = read_inputs(rows, np.zeros(len(rows), dtype=int), min_classes=1)
            errors = self._measure_errors(self._fit(inputs, wanted=()))
            self._trained_model().synthesizer.source.errors = torch.from_numpy(errors)
            declared = find_declared(column_names(rows), self.categorical_features)
            self.categorical_columns_ = sorted(declared)
        return self

    def transform(self, X: Any) -> Any:
        """Return a copy of ``X`` with its gaps filled. A list of rows comes back as an array."""
        table, container = self._read_new(X)
        centres, spreads = self._guess(table.encoded)
        errors = self._trained_model().synthesizer.source.errors.numpy()
        filled = table.filled(Guesses(centres, spreads, errors), self.categorical_columns_)
        filled = with_index(filled, index_of(table.rows))
        if container.kind != "nested":
            return container.wrap(filled)
        is_numeric = all(isinstance(cell, Real) for cell in filled.flat)
        return np.array(filled.tolist()) if is_numeric else filled

    def _guess(self, encoded: Encoded) -> list[np.ndarray]:
        """Return each cell's mean or likeliest category, and each number's spread."""
        layout: Any = self._trained_model().codec.layout
        n_numbers, sizes = layout.n_numbers, layout.category_sizes

        def guess(networks: HexaNetworks, rows: Tensor, observed: Tensor) -> Tensor:
            numbers, *blocks = networks.impute(rows, observed).split([n_numbers, *sizes], 1)
            categories = [block.argmax(1, keepdim=True) for block in blocks]
            return torch.cat([numbers, *categories, networks.spreads(observed)[:, :n_numbers]], 1)

        return np.hsplit(self._run(guess, encoded), [n_numbers + len(sizes)])

    def _measure_errors(self, encoded: Encoded, n_passes: int = 8) -> np.ndarray:
        """Hide known numbers, a few columns at a time, and see how the guesses miss them."""
        layout: Any = self._trained_model().codec.layout
        step = math.ceil(len(encoded) / max(500, 2**17 // encoded.row_size))
        cells = encoded.stored[::step]
        known = (
            torch.ones_like(cells).bool() if encoded.observed is None else encoded.observed[::step]
        )
        errors = np.zeros((layout.n_numbers, len(ERROR_LEVELS)))
        for first in range(min(n_passes, layout.n_numbers)):
            shown = known.clone()
            shown[:, first : layout.n_numbers : n_passes] = False
            centres, spreads = self._guess(
                dataclasses.replace(encoded, stored=cells, observed=shown)
            )
            for j in range(first, layout.n_numbers, n_passes):
                if (rows := known[:, j].numpy()).any():
                    misses = (cells[:, j].numpy() - centres[:, j])[rows] / spreads[rows, j]
                    errors[j] = np.quantile(misses, ERROR_LEVELS, method="inverted_cdf")
        return errors

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
