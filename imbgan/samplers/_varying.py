"""What the samplers that vary real rows share."""

import math
from typing import Any

import torch

from .. import _parameters as rules
from .._torch_state import private_torch
from ..data import ImageCodec, bytes_per_row, concatenate, read_new_rows, read_rows
from ..nn import RandomSource
from ._base import GANSampler
from ._model import checked


class VaryingSampler(GANSampler):
    def vary(self, X: Any, n_variants: int = 1, random_state: Any = None) -> Any:
        """Make variants of any rows, even of classes that the sampler has never seen.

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
            random = RandomSource(model.next_seed(random_state), self._device_at_hand())
            synthesizer = model.synthesizer_on(random.device)
            for chunk in model.chunks(len(rows) * int(n_variants), scale):
                anchors = new.encoded[torch.from_numpy(chunk // n_variants)].to(random.device)
                labels = model.likeliest_classes(anchors)
                varied = checked(synthesizer.vary(anchors, labels, random))
                variants.append(new.varied(chunk // n_variants, varied))
        return container.wrap(concatenate(variants))
