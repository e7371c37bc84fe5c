"""What the samplers that vary real rows share."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from .. import _constraints as allowed
from .._torch_state import private_torch
from ..data import bytes_per_row
from ..encoding import EncodedRows
from ..synthesis import MatchedDonors, RandomDonors, RefuseRealRows, SpreadCategories, passes
from ._base import GANSampler
from ._making import make_as_given
from ._model import Model
from ._plans import Maker, Variants


class VaryingSampler(GANSampler):
    def vary(self, X: Any, n_variants: int = 1, random_state: Any = None) -> Any:
        """Make variants of any rows, even of classes that the sampler has never seen.

        They keep the sampler's rules, and the class that its class check takes the row for. A row
        that has no such variant is returned as it is.

        Parameters
        ----------
        X : images or table
            With the channels and range, or the columns, of the data given to ``fit``. It may be one
            image, and for the anchored sampler it may have another height and width.
        n_variants : int, default=1
            The number of variants of each row.
        random_state : int, numpy generator or None, default=None
            As for ``sample``.

        Returns
        -------
        X_new
            In the type of ``X``. Each row's variants are together, so their labels are
            ``np.repeat(y, n_variants)``.
        """
        return self._vary(X, n_variants, random_state, may_copy=True)

    def _vary(self, X: Any, n_variants: int, random_state: Any, may_copy: bool) -> Any:
        model = self._trained_model()
        if not allowed.COUNT.accepts(n_variants):
            raise ValueError(f"n_variants must be {allowed.COUNT.description}. Got {n_variants!r}.")
        real, container = model.codec.read(X, model.synthesizer.source.augmenter.takes_any_size)
        self._check_output_size(len(real.rows) * int(n_variants), bytes_per_row(real.rows))
        scale = math.prod(model.codec.layout.shape) / real.encoded.row_size
        seed = model.next_seed(random_state)
        if may_copy:  # then a variant may be a real row too
            checks = [c for c in model.guard.checks if not isinstance(c, RefuseRealRows)]
            model = model.with_guard(checks=checks, may_copy=True)
        chunk_rows = math.ceil(model.chunk_rows * scale)
        model = dataclasses.replace(model, container=container, chunk_rows=chunk_rows)
        with private_torch(self.n_threads):
            plan = UnlabelledVariants.of(model, real, int(n_variants))
            return make_as_given(self._maker(model, seed), plan)


@dataclass(frozen=True)
class UnlabelledVariants(Variants):
    """Where the class check accepts a row as some class, it must accept its variants too."""

    likeliest: np.ndarray  # each real row's class
    accepted: np.ndarray  # the same, or "no class" where the check refuses the row itself

    skipped = (MatchedDonors, RandomDonors, SpreadCategories)  # the rows have those cells

    @classmethod
    def of(cls, model: Model, real: EncodedRows, n_variants: int) -> "UnlabelledVariants":
        n_rows, no_class = len(real.rows), len(model.labels.classes)
        likeliest, accepted = np.zeros(n_rows, dtype=int), np.full(n_rows, no_class)
        for chunk in model.chunks(n_rows) if model.class_checks else ():
            rows = real.complete(chunk, real.codec.quantize(real.encoded[torch.from_numpy(chunk)]))
            rows = _at_fitted_size(model, rows)
            likeliest[chunk] = classes = model.class_checks[0].judge(rows).argmax(axis=1)
            is_kept = passes(_check_classes(model, rows, classes), len(chunk))
            accepted[chunk[is_kept]] = classes[is_kept]
        parents = np.arange(n_rows).repeat(n_variants)
        return cls(np.full(len(parents), no_class), real, parents, likeliest, accepted)

    def classes(self, places: np.ndarray) -> np.ndarray:
        return self.likeliest[self.parents[places]]

    def check(self, maker: Maker, places: np.ndarray, quantized: np.ndarray) -> list[Any]:
        results = _check_classes(maker.model, quantized, self.accepted[self.parents[places]])
        return [*super().check(maker, places, quantized), *results]


def _check_classes(model: Model, quantized: np.ndarray, classes: np.ndarray) -> list[Any]:
    rows = _at_fitted_size(model, quantized)
    return [(check.fault, check(rows, classes)) for check in model.class_checks]


def _at_fitted_size(model: Model, quantized: np.ndarray) -> np.ndarray:
    size: Any = model.codec.layout.shape[1:]
    if quantized.shape[2:] == size or not model.class_checks:
        return quantized
    return F.adaptive_avg_pool2d(torch.from_numpy(quantized), size).numpy()
