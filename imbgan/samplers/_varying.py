"""What the samplers that vary real rows share."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from .. import _parameters as rules
from .._torch_state import private_torch
from ..data import Encoded, concatenate, read_new_rows, read_rows
from ..nn import Noise, Variator
from ..training import TrainingSet
from ._base import GANSampler
from ._model import draw, in_chunks


class AnchoredGenerator(nn.Module):
    """Draws a real row of the class and varies it."""

    anchors: Tensor
    scale: Tensor
    shift: Tensor
    counts: Tensor

    def __init__(self, variator: Variator) -> None:
        super().__init__()
        self.variator = variator
        for name in ("anchors", "scale", "shift", "counts"):
            self.register_buffer(name, torch.empty(0))

    def keep_anchors(self, data: TrainingSet) -> None:
        members = [data.members(code) for code in range(data.n_classes)]
        whole = data.encoded.stored if data.encoded.slots is None else data.encoded
        self.anchors = whole[torch.cat(members)]
        self.scale, self.shift = data.encoded.scale, data.encoded.shift
        self.counts = data.counts.new_tensor([len(rows) for rows in members])
        self.variator.start_from(self.anchors)

    def forward(self, labels: Tensor, noise: Noise) -> Tensor:
        starts = self.counts.cumsum(0) - self.counts
        chosen = starts[labels] + noise.below(self.counts[labels])
        return self.variator(Encoded(self.anchors, self.scale, self.shift)[chosen], noise)


class VaryingSampler(GANSampler):
    def vary(self, X: Any, n_variants: int = 1, random_state: Any = None) -> Any:
        """Make variants of any rows, even of classes that the sampler has never seen.

        Parameters
        ----------
        X : images or table
            With the shape and range, or the columns, of the data given to ``fit``.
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
        rows, container = read_rows(X)
        self._check_output_size(len(rows) * int(n_variants))
        new = read_new_rows(model.codec, rows)
        with private_torch(self.n_threads):
            noise = Noise(self._next_seed(random_state), self._device_at_hand())
            generator = model.generator_on(noise.device)

            def vary(anchors: Tensor, noise: Noise) -> Tensor:
                return generator.mirror(generator.source.variator(anchors, noise), noise)

            variants = []
            for chunk in in_chunks(np.arange(len(rows)).repeat(n_variants), model.codec):
                anchors = new.encoded[torch.from_numpy(chunk)].to(noise.device)
                variants.append(new.varied(chunk, draw(vary, anchors, noise)))
        return container.wrap(concatenate(variants))
