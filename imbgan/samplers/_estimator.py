"""What every estimator that trains a GAN shares, sampler or not."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import torch
from joblib import Memory
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from .. import _parameters as rules
from .._torch_state import private_torch
from ..data import Codec, Encoded, Inputs, record_features, usable_device
from ..nn import Backbone, ConvBackbone, MLPBackbone, Recipe
from ..training import Callback, Game, ProgressBar
from ._files import read_estimator, write_estimator
from ._job import Job
from ._model import Model


class GANEstimator(BaseEstimator):
    """Checks the training parameters, trains a game, and saves and loads the result."""

    _game: ClassVar[type[Game]]
    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        "categorical_features": rules.AUTO
        | rules.Rule("a list of columns", lambda value: np.asarray(value, dtype=object).ndim == 1),
        "backbone": rules.AUTO | rules.instance_of(Backbone, "an MLPBackbone or ConvBackbone"),
        "n_steps": rules.AUTO | rules.COUNT,
        "batch_size": rules.AUTO | rules.COUNT,
        "learning_rate": rules.AUTO | rules.POSITIVE,
        "device": rules.DEVICE,
        "n_threads": rules.NONE | rules.COUNT,
        "memory": rules.NONE
        | rules.instance_of(str | PathLike | Memory, "a path or joblib.Memory"),
        "callbacks": rules.NONE
        | rules.list_of(rules.instance_of(Callback, ""), "a list of imbgan.Callback objects"),
        "verbose": rules.one_of("auto", True, False),
        "random_state": rules.RANDOM_STATE,
    }

    def __init__(
        self,
        *,
        categorical_features: Any = "auto",
        backbone: Backbone | str = "auto",
        n_steps: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        device: torch.device | str = "auto",
        n_threads: int | None = 1,
        memory: str | PathLike[str] | Memory | None = None,
        callbacks: Sequence[Callback] | None = None,
        verbose: bool | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.categorical_features = categorical_features
        self.backbone = backbone
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.device = device
        self.n_threads = n_threads
        self.memory = memory
        self.callbacks = callbacks
        self.verbose = verbose
        self.random_state = random_state

    def _default_recipe(self, backbone: Backbone) -> Recipe:
        return backbone.recipe()

    def _game_maker(self) -> Callable[..., Game]:
        return self._game

    def _served_codes(self) -> list[int]:
        """The classes that the generator can make."""
        return list(range(len(self._labels.classes)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the trained estimator to one file, atomically.

        The file holds real values from the training data, so guard it like that data.
        ``callbacks`` and ``memory`` are not saved.
        """
        write_estimator(self, self._trained_model(), path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file written by :meth:`save`, with torch's restricted loader.

        ``GANSampler.load`` opens a sampler of any kind.
        """
        return read_estimator(cls, path)

    def set_params(self, **params: Any) -> Self:
        """Set parameters, including a backbone's as ``backbone__width``."""
        is_auto = isinstance(params.get("backbone", self.backbone), str)
        if is_auto and any(name.startswith("backbone__") for name in params):
            raise ValueError(
                "backbone='auto' has no settings. Pass backbone=MLPBackbone() for a table or "
                "backbone=ConvBackbone() for images, and then set them."
            )
        return super().set_params(**params)

    def _check_parameters(self) -> None:
        rules.check_parameters(self, self._rules)
        if isinstance(self.backbone, Backbone):
            rules.check_parameters(self.backbone, self.backbone.rules)
        rules.resolve_device(self.device)

    def _begin_fit(self, inputs: Inputs) -> None:
        """Forget any earlier fit."""
        self._model: Model | None = None
        self.history_: list[dict[str, Any]] = []
        record_features(self, inputs.X)
        self._labels, self._seed = inputs.labels, rules.resolve_seed(self.random_state)

    def _encode(self, inputs: Inputs) -> tuple[Backbone, Codec, Encoded]:
        default = MLPBackbone() if len(inputs.X.shape) == 2 else ConvBackbone()
        backbone = clone(self.backbone) if isinstance(self.backbone, Backbone) else default
        codec, encoded = backbone.encode(inputs.X, inputs.codes, self.categorical_features)
        return backbone, codec, encoded

    def _recipe(self, backbone: Backbone) -> Recipe:
        default = self._default_recipe(backbone)
        given = {name: getattr(self, name, "auto") for name in vars(default)}
        chosen = {name: np.asarray(v).item() for name, v in given.items() if v != "auto"}
        return dataclasses.replace(default, **chosen)

    def _train(self, inputs: Inputs, backbone: Backbone, codec: Codec, encoded: Encoded) -> Model:
        job = Job(
            game=self._game_maker(),
            backbone=backbone,
            recipe=self._recipe(backbone),
            codec=codec,
            encoded=encoded,
            container=inputs.container,
            labels=inputs.labels,
            codes=inputs.codes,
            served=self._served_codes(),
            device=rules.resolve_device(self.device),
            seed=self._seed,
            is_seeded=self.random_state is not None,
        )
        callbacks = [*(self.callbacks or ()), ProgressBar(type(self).__name__, self.verbose)]
        with private_torch(self.n_threads):
            self._model = job.run(callbacks, self.memory)
        self.history_ = self._model.history
        return self._model

    def _device_at_hand(self) -> torch.device:
        return rules.resolve_device(usable_device(str(self.device)))

    def _trained_model(self) -> Model:
        model = getattr(self, "_model", None)
        if model is None:
            hint = " fit_resample does not train when it has no rows to add."
            raise NotFittedError(
                f"This {type(self).__name__} has no trained generator. Call fit first."
                + hint * hasattr(self, "fit_resample")
            )
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags
