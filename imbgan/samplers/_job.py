"""One training of one GAN, which a cache may already hold."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
from torch import nn

from ..data import Codec, Container, Encoded, LabelCodec, concatenate
from ..nn import Backbone, Noise, Recipe
from ..training import Callback, Game, Training, TrainingSet
from ._health import warn_of_failed_classes
from ._model import Model, generate


@dataclass(frozen=True)
class Job:
    game: Callable[..., Game]
    backbone: Backbone
    recipe: Recipe
    codec: Codec
    encoded: Encoded
    container: Container
    labels: LabelCodec
    codes: np.ndarray
    served: list[int]  # the classes that the generator is to make
    device: torch.device
    seed: int
    is_seeded: bool

    @functools.cached_property
    def key(self) -> str:
        """A hash of all that affects training. Unseeded fits of the same data share one."""
        data = [None if t is None else t.numpy() for t in vars(self.encoded).values()]
        return joblib.hash(
            (
                _library_version(),
                (repr(self.game), repr(type(self.backbone))),
                self.backbone.get_params(),
                vars(dataclasses.replace(self.recipe, real_fraction=0)),
                (data, vars(self.codec.layout), self.codes, len(self.labels.classes)),
                (self.device.type, torch.get_num_threads()),
                self.seed if self.is_seeded else None,
            )
        )

    def run(self, callbacks: Sequence[Callback], memory: Any) -> Model:
        n_classes = len(self.labels.classes)
        data = TrainingSet(
            self.encoded, self.codes, n_classes, self.recipe.class_balance, self.device
        )
        if memory is None:
            generator, history = self._train(data, callbacks)
        else:
            if not isinstance(memory, joblib.Memory):
                memory = joblib.Memory(memory, verbose=0)
            cached = memory.cache(_train_once, ignore=["train"])
            generator, history = cached(self.key, functools.partial(self._train, data, callbacks))
        # Training mode leaves out the aids at the output, which would hide a collapse.
        warn_of_failed_classes(generator.to(self.device).train(), data, self.labels, self.served)
        return Model(generator.cpu().eval(), self.backbone, self.codec, history)

    def preview(self, generator: nn.Module, n_rows: int) -> tuple[Any, Any]:
        codes = np.array(self.served, dtype=int).repeat(n_rows)
        rows = concatenate(
            [self.codec.template, *generate(generator, self.codec, codes, 0, self.device)]
        )
        return self.container.wrap(rows), self.labels.container.wrap(self.labels.decode(codes))

    def _train(
        self, data: TrainingSet, callbacks: Sequence[Callback]
    ) -> tuple[nn.Module, list[dict[str, Any]]]:
        game = self.game(self.backbone, self.codec.layout, data.n_classes, Noise(self.seed))
        noise = Noise(self.seed + 1, self.device)
        training = Training(game.to(self.device), data, self.recipe, noise, owner=self)
        training.run(callbacks)
        return training.generator.cpu(), training.history


def _train_once(key: str, train: Any) -> Any:
    return train()


@functools.cache
def _library_version() -> str:
    """Hash the source, since installs from git change without a new version number."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    return joblib.hash([str(torch.__version__), *(path.read_bytes() for path in sources)])
