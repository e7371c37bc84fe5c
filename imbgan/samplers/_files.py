"""An estimator <-> the values that its file holds."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ..io import read_saved, write_saved
from ..nn import Backbone, ConvBackbone, MLPBackbone
from ._model import Model
from ._own_rules import describe_for_file

BACKBONES = {"MLPBackbone": MLPBackbone, "ConvBackbone": ConvBackbone}


def write_estimator(estimator: Any, model: Model, path: str | PathLike[str]) -> None:
    content = {
        "sampler": type(estimator).__name__,
        "parameters": _describe_parameters(estimator),
        "attributes": {name: value for name, value in vars(estimator).items() if _is_fitted(name)},
        "model": vars(model),
    }
    write_saved(content, Path(path))


def read_estimator(base: Any, path: str | PathLike[str]) -> Any:
    content = read_saved(Path(path))
    kinds = [kind for kind in _family(base) if kind.__name__ == content["sampler"]]
    if not kinds:
        raise ValueError(
            f"{path} holds a {content['sampler']}, not a {base.__name__}. "
            f"Open it with {content['sampler']}.load."
        )
    parameters = content["parameters"] | {"callbacks": None, "memory": None}
    if (backbone := parameters["backbone"]) != "auto":
        parameters["backbone"] = BACKBONES[backbone["kind"]](**backbone["parameters"])
    estimator = kinds[0](**parameters)
    vars(estimator).update({k: v for k, v in content["attributes"].items() if _is_fitted(k)})
    estimator._model = Model(**content["model"])
    estimator._model.synthesizer.requires_grad_(False).eval()
    return estimator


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
        parameters["backbone"] = {
            "kind": type(backbone).__name__,
            "parameters": backbone.get_params(),
        }
    if "rules" in parameters:
        parameters["rules"] = describe_for_file(estimator.rules)
    if callable(parameters.get("sampling_strategy")):
        parameters["sampling_strategy"] = "auto"
    if isinstance(estimator.random_state, np.random.RandomState | np.random.Generator):
        parameters["random_state"] = None
    return parameters
