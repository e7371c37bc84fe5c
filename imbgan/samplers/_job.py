"""One training of one method, which a cache may already hold."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch

from .._torch_state import start_linear_algebra
from ..data import bytes_per_row
from ..encoding import ClassRows
from ..io import VERSION
from ..nn import RandomSource, initialize
from ..synthesis import Guard, RandomDonors, Synthesizer
from ..training import Callback, FitContext, Method, Settings, Training
from ._making import sample_rows
from ._model import Model
from ._own_rules import OwnRules
from ._plans import Maker
from ._training_set import TrainingSet

History = list[dict[str, Any]]


@dataclass(frozen=True)
class Job:
    method: Method
    settings: Settings
    real: TrainingSet
    device: torch.device
    seed: int
    is_seeded: bool

    @functools.cached_property
    def data(self) -> ClassRows:
        labels = self.real.inputs.class_indices
        return ClassRows(self.real.encoded, labels, self.method.n_classes, self.device)

    def run(self, callbacks: Sequence[Callback], memory: Any) -> tuple[Model, History]:
        key = functools.cache(functools.partial(joblib.hash, self._identity()))
        train = functools.partial(self._train, FitContext(key, self._preview), callbacks)
        if memory is not None:
            if not isinstance(memory, joblib.Memory):
                memory = joblib.Memory(memory, verbose=0)
            whole_key = key(), self.settings.n_steps, _library_version()
            train = functools.partial(memory.cache(_train_once, ignore=["train"]), whole_key, train)
        synthesizer, history = train()
        return self._model(synthesizer), history

    def _model(self, synthesizer: Synthesizer) -> Model:
        codec, inputs = self.real.kept_codec, self.real.inputs
        chunk_rows = min(8192, max(codec.min_chunk_rows, 2**19 // math.prod(codec.layout.shape)))
        forms = codec, inputs.container, inputs.labels, float(bytes_per_row(inputs.X))
        return Model(synthesizer, Guard.of([]), *forms, chunk_rows, self.seed)

    def _train(
        self, context: FitContext, callbacks: Sequence[Callback]
    ) -> tuple[Synthesizer, History]:
        start_linear_algebra(self.device)
        data, random = self.data, RandomSource(self.seed + 1, self.device)
        if not self.settings.n_steps:
            synthesizer = self.method.untrained()
            initialize(synthesizer, RandomSource(self.seed))
            synthesizer.to(self.device).requires_grad_(False).eval().prepare(data.labelled, random)
            self.method.finalize_untrained(synthesizer, data, random)
            return synthesizer.cpu(), []
        initialize(self.method, RandomSource(self.seed))
        training = Training(self.method.to(self.device), data, self.settings, random, context)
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
            [None if part is None else part.numpy() for part in vars(self.real.encoded).values()],
            (repr(method.layout), self.real.inputs.class_indices, method.n_classes),
            (self.device.type, torch.get_num_threads()),
            self.seed if self.is_seeded else None,
            *method.problem.given,
        )

    def _preview(self, synthesizer: Synthesizer, n_rows: int) -> tuple[Any, Any]:
        model, labels = self._model(synthesizer), self.real.inputs.class_indices
        if coarsening := self.real.coarsening:
            learned = list(coarsening.exact.learned)
            model.guard.checks = [RandomDonors.fit(coarsening.table, learned, labels)]
        asked = np.array(model.served, dtype=int).repeat(n_rows)
        return sample_rows(Maker.seeded(model, OwnRules.read(None), 0, self.device), asked)


def _train_once(key: Any, train: Any) -> Any:
    return train()


@functools.cache
def _library_version() -> str:
    """Hash the source, since installs from git change without a new version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return joblib.hash([str(torch.__version__), *(path.read_bytes() for path in sources)])
