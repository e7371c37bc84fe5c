"""Open what version 0.4.0 pickled. No other file knows that version's classes."""

import dataclasses
import functools
import importlib
import pickle
import pkgutil
from os import PathLike
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from joblib.numpy_pickle import NumpyUnpickler, _validate_fileobject_and_memmap
from torch import nn

from .._savable import Savable
from ._plain import RECORDS
from ._version_2 import NEW_FIELDS, part_upgrader

OLD_SETTINGS = ("lower_values", "upper_values", "values", "real", "real_labels")
DROPPED = ("class_weights_", "log_prior_", "row_weights_")
NEW_ATTRIBUTES: dict[str, dict[str, Any]] = {
    "Pretrained": {"order": (0, 1, 2)},
    "PretrainedFeatures": {"revision": None},
    **{RECORDS[name].__name__: fields for name, fields in NEW_FIELDS.items()},
}


def upgrade_pickle(path: str | PathLike[str]) -> Any:
    """Load a model that imbgan 0.4.0 pickled. It predicts as it did, and can be pickled anew.

    The file is left as it is. Like any pickle it can run code, so open only one that you trust.

    Parameters
    ----------
    path : str or path
        Written by ``pickle.dump`` or ``joblib.dump``. It may hold a classifier, a sampler, or
        anything around those, such as a pipeline, a search or a dict.

    Returns
    -------
    The object that was pickled.
    """
    with open(path, "rb") as raw, _validate_fileobject_and_memmap(raw, str(path)) as (file, _):
        return Upgrader(str(path), file).load()


class Upgrader(NumpyUnpickler):
    """Makes each object of today's class, and changes its state just before it is set."""

    dispatch = NumpyUnpickler.dispatch.copy()

    def __init__(self, path: str, file: Any) -> None:
        super().__init__(path, file, ensure_native_byte_order=True)
        self.upgrade_part = part_upgrader()

    def find_class(self, module: str, name: str) -> Any:
        return (
            _classes()[name] if module.startswith("imbgan.") else super().find_class(module, name)
        )

    def load_build(self) -> None:
        made, state = self.stack[-2:]
        kinds = [
            kind.__name__ for kind in type(made).__mro__ if kind.__module__.startswith("imbgan.")
        ]
        if kinds and isinstance(state, dict):
            self.stack[-1] = self._upgrade(made, kinds, NEW_ATTRIBUTES.get(kinds[0], {}) | state)
        super().load_build()

    dispatch[pickle.BUILD[0]] = load_build

    def _upgrade(self, made: Any, kinds: list[str], state: dict[str, Any]) -> dict[str, Any]:
        if "Mirror" in kinds and "choices" in state["_buffers"]:  # 0.4.0's had none
            return state
        if isinstance(made, Savable) and "_modules" in state:
            return self._rebuild_part(made, state)
        if "CNNClassifier" in kinds and "pretrained_revision" not in state:
            return _upgrade_cnn(state)
        if "ResampledClassifier" in kinds and "_members" in state:
            ensemble = _classes()["Ensemble"](state.pop("_members"), state.pop("_floor"))
            state |= {
                "_ensembles": [ensemble],
                "_blend": None,
                "_curve": None,
                "added_weight_": state["added_weight"],
            }
        if "ResNetBackbone" in kinds:
            state.pop("pretrained", None)
        if "Member" in kinds and "taught" in state:
            state["priors"] = state.pop("taught")
        return state

    def _rebuild_part(self, made: Any, state: dict[str, Any]) -> dict[str, Any]:
        """Every part was a torch module. It holds what a file of format version 2 would."""
        given = {field.name for field in dataclasses.fields(made) if field.init}
        found = state | state["_modules"]
        settings = {
            name: list(value) if isinstance(value, nn.ModuleList) else value
            for name, value in found.items()
            if name in given or name in OLD_SETTINGS
        }
        own = nn.Module()
        layers = {name: layer for name, layer in state["_modules"].items() if name not in settings}
        vars(own).update(state, _modules=layers)
        part = self.upgrade_part(type(made).__name__, settings, own.state_dict())
        return vars(part.requires_grad_(False).eval() if isinstance(part, nn.Module) else part)


def _upgrade_cnn(state: dict[str, Any]) -> dict[str, Any]:
    built_in, inputs, loss = (_classes()[name] for name in ("SmallCNN", "ImageInput", "Loss"))
    state |= {"pretrained_revision": None, "flips_": ("left-right",) * bool(state["mirror"])}
    state |= {"shift": "auto", "shift_": 0.0, "class_balance": 0, "resize": "stretch"}
    if state["module"] is not built_in or state["pretrained"] is not None:
        state["architecture"] = "pooled"  # it must have its default, since it plays no part
    if state["module"] is built_in:  # that stood for any network of ours
        state["module"] = None
    else:
        state["dropout"] = "auto"
    if "codec_" in state:
        state["inputs_"] = inputs(state.pop("codec_"), state.pop("features_"), state["scale_input"])
        state["loss_"] = loss.of(SimpleNamespace(**state))
    return {name: value for name, value in state.items() if name not in DROPPED}


@functools.cache
def _classes() -> dict[str, Any]:
    """Classes and functions have moved between modules, but have kept their names."""
    found = pkgutil.walk_packages([str(Path(__file__).parents[1])], "imbgan.")
    modules = (importlib.import_module(module.name) for module in found)
    return {
        name: value
        for module in modules
        for name, value in vars(module).items()
        if getattr(value, "__module__", None) == module.__name__
    }
