"""What every estimator that trains a GAN shares, sampler or not."""

import dataclasses
import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from joblib import Memory
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError

from .. import _constraints as allowed
from .._constraints import Constraint, check_parameters, param
from .._devices import DEVICE, resolve_device, usable_device
from .._seeding import resolve_seed
from .._warnings import warn
from ..data import Inputs, Rows, record_features
from ..encoding import ImageLayout, Layout
from ..io import read_saved, write_saved
from ..nn import FULL_SIZE_STEPS, Backbone, ConvBackbone, MLPBackbone, ResNetBackbone
from ..training import Callback, Method, Problem, ProgressBar, Settings
from ._files import build_estimator, describe_estimator, find_kind
from ._health import warn_of_failed_classes
from ._job import Job
from ._model import Model
from ._training_set import TrainingSet


@dataclass(kw_only=True, eq=False, repr=False)
class GANEstimator(BaseEstimator):
    """Checks the training parameters, trains a method, and saves and loads the result."""

    categorical_features: Any = param(
        "auto",
        allowed.AUTO
        | Constraint("a list of columns", lambda value: np.asarray(value, dtype=object).ndim == 1),
    )
    backbone: Backbone | str = param(
        "auto",
        allowed.AUTO
        | allowed.instance_of(Backbone, "an MLPBackbone, ConvBackbone or ResNetBackbone"),
    )
    n_steps: int | str = param("auto", allowed.AUTO | allowed.WHOLE)
    batch_size: int | str = param("auto", allowed.AUTO | allowed.COUNT)
    learning_rate: float | str = param("auto", allowed.AUTO | allowed.POSITIVE)
    device: torch.device | str = param("auto", DEVICE)
    n_threads: int | None = param(1, allowed.NONE | allowed.COUNT)
    memory: str | PathLike[str] | Memory | None = param(
        None, allowed.NONE | allowed.instance_of(str | PathLike | Memory, "a path or joblib.Memory")
    )
    callbacks: Sequence[Callback] | None = param(
        None,
        allowed.NONE
        | allowed.list_of(allowed.instance_of(Callback, ""), "a list of imbgan.Callback objects"),
    )
    verbose: bool | str = param("auto", allowed.VERBOSE)
    random_state: Any = param(None, allowed.RANDOM_STATE)

    method: ClassVar[type[Method]]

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
        check_parameters(self)
        if isinstance(self.backbone, Backbone):
            check_parameters(self.backbone)
        if isinstance(self.backbone, ResNetBackbone) and not self.method.takes_resnet:
            raise ValueError(
                f"{type(self).__name__} needs ConvBackbone. ResNetBackbone is for the MFC-GAN, "
                "AC-GAN, FSC-GAN and DCGAN samplers."
            )
        resolve_device(self.device)

    def _backbone_for(self, rows: Rows) -> Backbone:
        if isinstance(self.backbone, Backbone):
            return clone(self.backbone)
        return MLPBackbone() if len(rows.shape) == 2 else ConvBackbone()

    def _encode(self, inputs: Inputs) -> TrainingSet:
        return TrainingSet.encode(inputs, self._backbone_for(inputs.X), self.categorical_features)

    def _build(self, real: TrainingSet, wanted: Sequence[int], given: Any = ()) -> Job:
        """Build the networks, settle each "auto", and forget any earlier fit."""
        layout, n_classes = real.codec.layout, len(real.inputs.counts)
        problem = Problem(self._backbone_for(real.rows), layout, n_classes, tuple(wanted), given)
        if self._suits_full_size(problem):
            problem = dataclasses.replace(problem, backbone=ResNetBackbone())
        method = self.method.of(problem)
        self._warn_of_unused_options(method)
        self._model: Model | None = None
        self.history_: list[dict[str, Any]] = []
        record_features(self, real.rows)
        settings = self._settings(method.default_settings())
        device = self._device_for(self.device, layout, settings.n_steps >= 100)
        seed = resolve_seed(self.random_state)
        return Job(method, settings, real, device, seed, self.random_state is not None)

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
                    warn(message)

    def _train(self, job: Job) -> Model:
        callbacks = [*(self.callbacks or ()), ProgressBar(type(self).__name__, self.verbose)]
        self._model, self.history_ = job.run(callbacks, self.memory)
        if job.method.problem.wanted:
            warn_of_failed_classes(self._model.on(job.device), job.data)
        return self._model

    def _device_at_hand(self) -> torch.device:
        layout = self._trained_model().codec.layout
        in_worker = torch.utils.data.get_worker_info() is not None  # a fork cannot use CUDA
        return self._device_for("cpu" if in_worker else usable_device(str(self.device)), layout)

    @staticmethod
    def _device_for(wish: Any, layout: Layout, is_long: bool = True) -> torch.device:
        """Starting a GPU takes longer than a table's fit, or a short one, does on the CPU."""
        is_worth_it = is_long and isinstance(layout, ImageLayout)
        return resolve_device("cpu" if wish == "auto" and not is_worth_it else wish)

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
