"""What the samplers that vary real rows share."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from .. import _parameters as rules
from .._torch_state import private_torch
from ..data import (
    Container,
    ImageCodec,
    Rows,
    bytes_per_row,
    concatenate,
    read_new_rows,
    read_rows,
    take,
)
from ..nn import RandomSource
from ..synthesis import KeepRules, PoolRareValues, RefuseRealRows
from ._base import GANSampler
from ._model import Model, checked
from ._own_rules import OwnRules


class VaryingSampler(GANSampler):
    def vary(self, X: Any, n_variants: int = 1, random_state: Any = None) -> Any:
        """Make variants of any rows, even of classes that the sampler has never seen.

        They keep the sampler's rules. A row that has no such variant is returned as it is.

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
        if not rules.COUNT.accepts(n_variants):
            raise ValueError(f"n_variants must be {rules.COUNT.description}. Got {n_variants!r}.")
        codec = model.codec
        rows, container = read_rows(codec.stacked(X) if isinstance(codec, ImageCodec) else X)
        if isinstance(codec, ImageCodec) and model.synthesizer.source.augmenter.takes_any_size:
            codec = codec.sized_like(rows)
        self._check_output_size(len(rows) * int(n_variants), bytes_per_row(rows))
        new, variants = read_new_rows(codec, rows), []
        scale = math.prod(model.codec.layout.shape) / math.prod(codec.layout.shape)
        with private_torch(self.n_threads), torch.no_grad():
            seed = model.next_seed(random_state)
            random, rng = RandomSource(seed, self._device_at_hand()), np.random.default_rng(seed)
            varier = Varier(model, new, container, OwnRules.read(self.rules), random, rng, may_copy)
            for chunk in model.chunks(len(rows) * int(n_variants), scale):
                variants.append(varier.vary(rows, chunk // n_variants))
        return container.wrap(concatenate(variants))


@dataclass
class Varier:
    """Rows may be of any class, so they are held to the rules and not to the class check."""

    model: Model
    new: Any
    container: Container
    own: OwnRules
    random: RandomSource
    rng: np.random.Generator
    may_copy: bool  # whether a row with no allowed variant may stand for itself

    def __post_init__(self) -> None:
        guard = self.model.guard
        kinds = (PoolRareValues, KeepRules) + (RefuseRealRows,) * (not self.may_copy)
        self.guard = replace(guard, checks=[c for c in guard.checks if isinstance(c, kinds)])
        self.synthesizer = self.model.synthesizer_on(self.random.device)

    def vary(self, rows: Rows, places: np.ndarray) -> Rows:
        parts, order, left = [], [], np.arange(len(places))
        for _ in range(self.guard.n_tries * (1 if self.may_copy else 8)):
            variants, is_kept = self._try(places[left])
            parts.append(take(variants, np.flatnonzero(is_kept)))
            order.append(left[is_kept])
            if not len(left := left[~is_kept]):
                break
        copies = take(rows, places[left])
        if len(left) and not (self.may_copy and self._allows(copies).all()):
            raise ValueError(
                f"Cannot vary row {places[left[0]]}: its variants break a rule or are real rows."
            )
        return take(concatenate([*parts, copies]), np.argsort(np.concatenate([*order, left])))

    def _try(self, places: np.ndarray) -> tuple[Rows, np.ndarray]:
        anchors = self.new.encoded[torch.from_numpy(places)].to(self.random.device)
        likeliest = self.model.likeliest_classes(anchors)
        varied = checked(self.synthesizer.vary(anchors, likeliest, self.random))
        drafts = self.new.complete(places, self.new.codec.draft(varied))
        no_class = np.full(len(places), len(self.model.labels.classes))
        is_kept = self.guard.screen(drafts, no_class, self.rng) & self.new.fits(places, drafts)
        variants = self.new.varied(places, drafts, self.model.worked_out(drafts, no_class))
        return variants, is_kept & self._allows(variants)

    def _allows(self, rows: Rows) -> np.ndarray:
        return self.own.allow(self.own.functions and self.container.wrap(rows), len(rows))
