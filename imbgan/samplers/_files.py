"""The sampler file. docs/saving.md describes its format; a change needs a new version."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from ..data import from_plain, to_plain
from ..io import read_archive, write_archive
from ..nn import Backbone, ConvBackbone, MLPBackbone, Noise
from ._model import Model

FORMAT = "imbgan sampler"
VERSION = 1
BACKBONES = {"MLPBackbone": MLPBackbone, "ConvBackbone": ConvBackbone}
# Names in the file, and the attributes that they fill.
FITTED = {
    "sampling_strategy": "sampling_strategy_",
    "classes": "classes_",
    "n_features": "n_features_in_",
    "feature_names": "feature_names_in_",
    "history": "history_",
    "synthetic_mask": "synthetic_mask_",
    "labels": "_labels",
    "container": "_container",
    "row_bytes": "_row_bytes",
    "seed": "_seed",
    "n_draws": "_n_draws",
    "trained_codes": "_trained_codes",
    "errors": "_errors",
    "categorical": "_categorical",
}


def write_estimator(estimator: Any, model: Model, path: str | PathLike[str]) -> None:
    fitted = {
        key: getattr(estimator, name) for key, name in FITTED.items() if hasattr(estimator, name)
    }
    content = {
        "format": FORMAT,
        "version": VERSION,
        "sampler": type(estimator).__name__,
        "parameters": to_plain(_describe_parameters(estimator)),
        "backbone": to_plain(_describe_backbone(model.backbone)),
        "codec": to_plain(model.codec),
        "fitted": to_plain(fitted),
        "generator": dict(model.generator.state_dict()),
    }
    _rebuild(type(estimator), content)  # never write a file that would not load
    write_archive(content, Path(path))


def read_estimator(base: Any, path: str | PathLike[str]) -> Any:
    content = read_archive(Path(path))
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise ValueError(f"{path} is a torch file, but not a saved imbgan sampler.")
    if content["version"] > VERSION:
        raise ValueError(
            f"{path} has format version {content['version']}, from a newer imbgan; this one reads "
            f"up to version {VERSION}. Upgrade imbgan."
        )
    for kind in _family(base):
        if kind.__name__ == content["sampler"]:
            return _rebuild(kind, content)
    raise ValueError(
        f"{path} holds a {content['sampler']}, not a {base.__name__}. "
        f"Open it with {content['sampler']}.load."
    )


def _family(kind: Any) -> list[type]:
    return [kind, *(member for child in kind.__subclasses__() for member in _family(child))]


def _describe_parameters(estimator: Any) -> dict[str, Any]:
    parameters = estimator.get_params(deep=False)
    # A cache is unpickled when it is used, so a file must not be able to point at one.
    del parameters["callbacks"], parameters["memory"]
    parameters["device"] = str(estimator.device)
    if isinstance(estimator.backbone, Backbone):
        parameters["backbone"] = _describe_backbone(estimator.backbone)
    if callable(parameters.get("sampling_strategy")):
        parameters["sampling_strategy"] = "auto"
    if isinstance(estimator.random_state, np.random.RandomState | np.random.Generator):
        parameters["random_state"] = None
    return parameters


def _describe_backbone(backbone: Backbone) -> dict[str, Any]:
    if type(backbone) not in BACKBONES.values():
        raise TypeError(f"Only {list(BACKBONES)} can be saved. Pickle this sampler instead.")
    return {"kind": type(backbone).__name__, "parameters": backbone.get_params()}


def _build_backbone(described: dict[str, Any]) -> Backbone:
    return BACKBONES[described["kind"]](**described["parameters"])


def _rebuild(kind: Any, content: dict[str, Any]) -> Any:
    parameters = from_plain(content["parameters"]) | {"callbacks": None, "memory": None}
    if parameters["backbone"] != "auto":
        parameters["backbone"] = _build_backbone(parameters["backbone"])
    estimator = kind(**parameters)
    for key, value in from_plain(content["fitted"]).items():
        setattr(estimator, FITTED[key], value)
    backbone, codec = _build_backbone(from_plain(content["backbone"])), from_plain(content["codec"])
    n_classes = len(estimator._labels.classes)
    generator = estimator._game_maker()(backbone, codec.layout, n_classes, Noise(0)).generator
    _fill(generator, content["generator"])
    estimator._model = Model(
        generator.requires_grad_(False).eval(), backbone, codec, estimator.history_
    )
    return estimator


def _fill(module: nn.Module, state: dict[str, Tensor]) -> None:
    # Buffers take their shapes from the training data, so they are replaced, not copied into.
    for name in dict(module.named_buffers()).keys() & state.keys():
        owner, _, attribute = name.rpartition(".")
        setattr(module.get_submodule(owner), attribute, state[name])
    module.load_state_dict(state)
