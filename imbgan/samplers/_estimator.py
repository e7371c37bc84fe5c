"""What every estimator that trains a GAN shares, sampler or not."""

import dataclasses
import inspect
import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from joblib import Memory
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from .. import _parameters as rules
from .._torch_state import private_torch
from ..data import ImageLayout, Inputs, Layout, record_features, usable_device
from ..io import read_saved, write_saved
from ..nn import FULL_SIZE_STEPS, Backbone, ResNetBackbone
from ..training import Callback, Method, Problem, ProgressBar, Settings
from ._encoding import default_backbone, encode
from ._files import build_estimator, describe_estimator, find_kind
from ._job import Job
from ._model import Model


class GANEstimator(BaseEstimator):
    """Checks the training parameters, trains a method, and saves and loads the result."""

    method: ClassVar[type[Method]]
    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        "categorical_features": rules.AUTO
        | rules.Rule("a list of columns", lambda value: np.asarray(value, dtype=object).ndim == 1),
        "backbone": rules.AUTO
        | rules.instance_of(Backbone, "an MLPBackbone, ConvBackbone or ResNetBackbone"),
        "n_steps": rules.AUTO | rules.WHOLE,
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

    def save(self, path: str | PathLike[str]) -> None:
        """Write the trained estimator to one file, atomically.

        The file is not anonymous, and may hold real images, so guard it like the training data.
        ``callbacks`` and ``memory`` are not saved.
        """
        write_saved(describe_estimator(self, self._trained_model()), Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a file written by :meth:`save`, with torch's restricted loader.

        ``GANSampler.load`` opens a sampler of any kind.
        """
        content = read_saved(Path(path))
        return build_estimator(find_kind(cls, content, path), content)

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
        if isinstance(self.backbone, ResNetBackbone) and not self.method.takes_resnet:
            raise ValueError(
                f"{type(self).__name__} needs ConvBackbone. ResNetBackbone is for the MFC-GAN, "
                "AC-GAN, FSC-GAN and DCGAN samplers."
            )
        rules.resolve_device(self.device)

    def _plan(self, inputs: Inputs, wanted: Sequence[int]) -> Job:
        """Encode the rows and build the networks, which checks both. Forget any earlier fit."""
        given = self.backbone
        backbone = clone(given) if isinstance(given, Backbone) else default_backbone(inputs.X)
        with private_torch(self.n_threads):
            codec, encoded, coarsening = encode(inputs, backbone, self.categorical_features)
            problem = Problem(backbone, codec.layout, len(inputs.counts), tuple(wanted))
            if self._suits_full_size(problem):
                problem = dataclasses.replace(problem, backbone=ResNetBackbone())
            method = self.method.of(problem)
        self._warn_of_unused_options(method)
        self._model: Model | None = None
        self.history_: list[dict[str, Any]] = []
        record_features(self, inputs.X)
        settings = self._settings(method.default_settings())
        return Job(
            method=method,
            settings=settings,
            inputs=inputs,
            codec=codec,
            encoded=encoded,
            coarsening=coarsening,
            device=self._device_for(self.device, codec.layout, settings.n_steps >= 100),
            seed=rules.resolve_seed(self.random_state),
            is_seeded=self.random_state is not None,
        )

    def _suits_full_size(self, problem: Problem) -> bool:
        """The small networks start near the data, so a short fit is better off with them."""
        steps: Any = self.n_steps
        return (
            self.backbone == "auto"
            and (steps == "auto" or steps >= FULL_SIZE_STEPS)
            and self.method.prefers_resnet(problem)
            and self._device_for(self.device, problem.layout).type == "cuda"
        )

    def _settings(self, defaults: Settings) -> Settings:
        given = {name: getattr(self, name, "auto") for name in vars(defaults)}
        chosen = {name: np.asarray(v).item() for name, v in given.items() if v != "auto"}
        return dataclasses.replace(defaults, **chosen)

    def _warn_of_unused_options(self, method: Method) -> None:
        for owner in (self, method.backbone):
            parameters = inspect.signature(type(owner)).parameters
            for name in sorted(method.unused_options() & parameters.keys()):
                if (value := getattr(owner, name)) != parameters[name].default:
                    message = f"{name}={value!r} has no effect on {type(self).__name__} here."
                    warnings.warn(message, stacklevel=4)

    def _train(self, job: Job) -> Model:
        callbacks = [*(self.callbacks or ()), ProgressBar(type(self).__name__, self.verbose)]
        with private_torch(self.n_threads):
            self._model, self.history_ = job.run(callbacks, self.memory)
        return self._model

    def _device_at_hand(self) -> torch.device:
        layout = self._trained_model().codec.layout
        in_worker = torch.utils.data.get_worker_info() is not None  # a fork cannot use CUDA
        return self._device_for("cpu" if in_worker else usable_device(str(self.device)), layout)

    @staticmethod
    def _device_for(wish: Any, layout: Layout, is_long: bool = True) -> torch.device:
        """Starting a GPU takes longer than a table's fit, or a short one, does on the CPU."""
        is_worth_it = is_long and isinstance(layout, ImageLayout)
        return rules.resolve_device("cpu" if wish == "auto" and not is_worth_it else wish)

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
