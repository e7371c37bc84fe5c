"""One training of one method, which a cache may already hold."""

import dataclasses
import functools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch

from .._torch_state import start_linear_algebra
from ..data import ClassRows, Coarsening, Codec, Encoded, Inputs
from ..io import VERSION
from ..nn import RandomSource, initialize
from ..synthesis import RandomDonors, Synthesizer
from ..training import Callback, Method, Owner, Settings, Training
from ._health import warn_of_failed_classes
from ._model import Model

History = list[dict[str, Any]]


@dataclass(frozen=True)
class Job:
    method: Method
    settings: Settings
    inputs: Inputs
    codec: Codec
    encoded: Encoded
    coarsening: Coarsening | None  # of a table
    device: torch.device
    seed: int
    is_seeded: bool

    @property
    def exact_codec(self) -> Any:
        """The codec that writes real cells, for as long as the real rows are in hand."""
        return self.coarsening.exact if self.coarsening else self.codec

    @functools.cached_property
    def drafts(self) -> np.ndarray:
        """The real rows, in the form in which generated ones are checked."""
        if self.coarsening:
            return self.coarsening.table.matrix
        return self.exact_codec.view(self.inputs.X)

    def run(self, callbacks: Sequence[Callback], memory: Any) -> tuple[Model, History]:
        data = ClassRows(
            self.encoded, self.inputs.class_indices, self.method.n_classes, self.device
        )
        key = functools.cache(functools.partial(joblib.hash, self._identity()))
        train = functools.partial(self._train, data, Owner(key, self._preview), callbacks)
        if memory is None:
            synthesizer, history = train()
        else:
            if not isinstance(memory, joblib.Memory):
                memory = joblib.Memory(memory, verbose=0)
            whole_key = key(), self.settings.n_steps, _library_version()
            synthesizer, history = memory.cache(_train_once, ignore=["train"])(whole_key, train)
        model = Model.of(synthesizer, self.codec, self.inputs, self.seed)
        if self.method.problem.wanted:
            warn_of_failed_classes(synthesizer.to(self.device), data, model.labels, model.served)
        synthesizer.cpu()
        return model, history

    def _train(
        self, data: ClassRows, owner: Owner, callbacks: Sequence[Callback]
    ) -> tuple[Synthesizer, History]:
        start_linear_algebra(self.device)
        random = RandomSource(self.seed + 1, self.device)
        if not self.settings.n_steps:
            synthesizer = self.method.untrained()
            initialize(synthesizer, RandomSource(self.seed))
            synthesizer.to(self.device).requires_grad_(False).eval().prepare(data.labelled, random)
            synthesizer.finalize(data, random)
            return synthesizer.cpu(), []
        initialize(self.method, RandomSource(self.seed))
        training = Training(self.method.to(self.device), data, self.settings, random, owner)
        return training.run(callbacks).cpu(), training.history

    def _identity(self) -> tuple[Any, ...]:
        """All that affects training but its length and the library's code.

        Unseeded fits of the same data share it.
        """
        method, synthesizer = self.method, self.method.synthesizer
        return (
            VERSION,
            (type(method).__name__, type(method.backbone).__name__, method.backbone.get_params()),
            [(name, tuple(weight.shape)) for name, weight in method.named_parameters()],
            list(filter(synthesizer.serves, range(method.n_classes))),
            repr(dataclasses.replace(self.settings, n_steps=0)),
            [None if part is None else part.numpy() for part in vars(self.encoded).values()],
            (repr(method.layout), self.inputs.class_indices, method.n_classes),
            (self.device.type, torch.get_num_threads()),
            self.seed if self.is_seeded else None,
        )

    def _preview(self, synthesizer: Synthesizer, n_rows: int) -> tuple[Any, Any]:
        model = Model.of(synthesizer, self.codec, self.inputs, self.seed)
        if self.coarsening:
            given = self.coarsening.table, list(self.exact_codec.learned), self.inputs.class_indices
            model.guard.checks = [RandomDonors.fit(*given)]
        return model.sample(np.array(model.served, dtype=int).repeat(n_rows), 0, self.device)


def _train_once(key: Any, train: Any) -> Any:
    return train()


@functools.cache
def _library_version() -> str:
    """Hash the source, since installs from git change without a new version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return joblib.hash([str(torch.__version__), *(path.read_bytes() for path in sources)])
