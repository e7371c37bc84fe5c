"""An estimator <-> the values that its file holds."""

from os import PathLike
from typing import Any

import numpy as np

from ..nn import Backbone, ConvBackbone, MLPBackbone, ResNetBackbone
from ._model import Model
from ._own_rules import describe_for_file

BACKBONES = {kind.__name__: kind for kind in (MLPBackbone, ConvBackbone, ResNetBackbone)}


def describe_estimator(estimator: Any, model: Model) -> dict[str, Any]:
    return describe(estimator, _describe_parameters(estimator), vars(model))


def describe(owner: Any, parameters: dict[str, Any], model: dict[str, Any]) -> dict[str, Any]:
    if isinstance(owner.random_state, np.random.RandomState | np.random.Generator):
        parameters["random_state"] = None
    return {
        "sampler": type(owner).__name__,
        "parameters": parameters,
        "attributes": {name: value for name, value in vars(owner).items() if _is_fitted(name)},
        "model": model,
    }


def find_kind(base: Any, content: dict[str, Any], path: str | PathLike[str]) -> Any:
    kinds = [kind for kind in _family(base) if kind.__name__ == content["sampler"]]
    if not kinds:
        raise ValueError(
            f"{path} holds a {content['sampler']}, not a {base.__name__}. "
            f"Open it with {content['sampler']}.load."
        )
    return kinds[0]


def build_estimator(kind: Any, content: dict[str, Any]) -> Any:
    parameters = content["parameters"] | {"callbacks": None, "memory": None}
    if (backbone := parameters["backbone"]) != "auto":
        parameters["backbone"] = BACKBONES[backbone["kind"]](**backbone["parameters"])
    estimator = kind(**parameters)
    vars(estimator).update(fitted_attributes(content))
    estimator._model = Model(**content["model"])
    estimator._model.synthesizer.requires_grad_(False).eval()
    return estimator


def fitted_attributes(content: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in content["attributes"].items() if _is_fitted(name)}


def _is_fitted(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _family(kind: Any) -> list[type]:
    return [kind, *(member for child in kind.__subclasses__() for member in _family(child))]


def _describe_parameters(estimator: Any) -> dict[str, Any]:
    parameters = estimator.get_params(deep=False)
    # A cache is unpickled when it is used, so a file must not be able to point at one.
    del parameters["callbacks"], parameters["memory"]
    parameters["device"] = str(estimator.device)
    if isinstance(backbone := estimator.backbone, Backbone):
        if type(backbone) not in BACKBONES.values():
            raise TypeError(f"Only {list(BACKBONES)} can be saved. Pickle this sampler instead.")
        settings = {
            k: str(v) if isinstance(v, PathLike) else v for k, v in backbone.get_params().items()
        }
        parameters["backbone"] = {"kind": type(backbone).__name__, "parameters": settings}
    if "rules" in parameters:
        parameters["rules"] = describe_for_file(estimator.rules)
    if callable(parameters.get("sampling_strategy")):
        parameters["sampling_strategy"] = "auto"
    return parameters
