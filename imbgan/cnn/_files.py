"""The saved classifier. docs/saving.md describes its format; a change needs a new version."""

import math
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from .._torch_state import private_torch
from ..decisions import Ensemble, Member, ResampledClassifier
from ..io import from_plain, read_format, to_plain, write_archive
from ..nn import Pretrained
from ._augmentation import Augmentation
from ._inputs import ImageInput
from ._loss import Loss
from ._pretrained_features import PretrainedFeatures
from ._saved_settings import build, describe
from ._targets import Attributes, Classes

FORMAT, VERSION = "imbgan classifier", 1
CNN_ATTRIBUTES = ("flips_", "shift_", "n_epochs_", "n_features_in_")
WRAPPER_ATTRIBUTES = (
    "added_weight_",
    "_labels",
    "_is_multilabel",
    "_blend",
    "_decisions",
    "_curve",
)


def members_of(model: Any, purpose: str) -> list[Any]:
    """Return the CNNs that a model predicts with, and refuse any other."""
    check_is_fitted(model, "estimator_" if isinstance(model, ResampledClassifier) else "module_")
    members = getattr(model, "estimators_", [model])
    if not hasattr(members[0], "inputs_"):
        raise TypeError(
            f"{purpose} is for a CNNClassifier, alone or in ResampledClassifier, but this model "
            f"has a {type(members[0]).__name__}. Keep it with pickle or skops."
        )
    if members[0].predict_nonlinearity != "auto":
        raise TypeError(f"{purpose} cannot keep a predict_nonlinearity of your own.")
    return members


def save_classifier(model: Any, path: str | PathLike[str]) -> None:
    members = members_of(model, "save")
    networks: dict[Pretrained, int] = {}
    if members[0].module is not None:
        raise TypeError("A module of your own is code, which a file never holds. Pickle the model.")

    def keep(network: Pretrained) -> int:
        if network not in networks:  # the members share a frozen one
            networks[network] = len(networks)
        return networks[network]

    content: dict[str, Any] = {
        "members": [_describe_cnn(cnn, keep) for cnn in members],
        "wrapper": None,
    }
    if isinstance(model, ResampledClassifier):
        content["wrapper"] = _describe_wrapper(model)
    content["networks"] = [to_plain(network.describe()) for network in networks]
    write_archive({"format": FORMAT, "version": VERSION, **content}, Path(path))


def load_classifier(kind: type, path: str | PathLike[str]) -> Any:
    content = read_format(Path(path), FORMAT, VERSION)
    held = "ResampledClassifier" if content["wrapper"] else "CNNClassifier"
    if held != kind.__name__:
        raise ValueError(f"{path} holds a {held}, not a {kind.__name__}. Open it with {held}.load.")
    with private_torch(None):
        networks = [Pretrained.rebuild(**from_plain(own)) for own in content["networks"]]
        members = [_build_cnn(own, networks) for own in content["members"]]
    return _build_wrapper(content["wrapper"], members) if content["wrapper"] else members[0]


def _describe_cnn(cnn: Any, keep: Any) -> dict[str, Any]:
    features, network = cnn.inputs_.features, getattr(cnn.module_, "_orig_mod", cnn.module_)
    trunk = features.network_ if features else getattr(network, "trunk", None)
    # A pretrained network is kept under its published names, since transformers' own ones change.
    weights = {k: v.cpu() for k, v in network.state_dict().items() if not k.startswith("trunk.")}
    state = {
        "attributes": {name: getattr(cnn, name) for name in CNN_ATTRIBUTES},
        "targets": (cnn.targets_.codec, cnn.targets_.sizes),
        "codec": cnn.inputs_.codec,
        "n_features": features._n_features_out if features else None,
        "network": None if trunk is None else keep(trunk),
        "weights": weights,
        "history": [{k: v for k, v in own.items() if isinstance(v, Real)} for own in cnn.history],
    }
    return {"settings": describe(cnn), "state": to_plain(state)}


def _build_cnn(saved: dict[str, Any], networks: list[Pretrained]) -> Any:
    cnn, state = build(saved["settings"]), from_plain(saved["state"])
    vars(cnn).update({name: state["attributes"][name] for name in CNN_ATTRIBUTES})
    (labels, sizes), codec, features = state["targets"], state["codec"], None
    cnn.targets_ = (Attributes if sizes.ndim > 1 else Classes)(labels)
    cnn.targets_.sizes = sizes
    trunk = None if state["network"] is None else networks[state["network"]]
    if state["n_features"]:
        features = PretrainedFeatures.of(cnn)
        features.codec_, features.network_, features._n_features_out = (
            codec,
            trunk,
            state["n_features"],
        )
        features.n_features_in_, trunk = math.prod(codec.template.shape[1:]), None
    cnn.inputs_ = ImageInput(codec, features, True, trunk)
    device, cnn.device = vars(cnn)["device"], "cpu"  # it goes to its device when it is first used
    cnn._seed()
    cnn.initialize()
    kept = {k: v for k, v in cnn.module_.state_dict().items() if k.startswith("trunk.")}
    cnn.module_.load_state_dict(kept | state["weights"])
    cnn.history.extend(own | {"batches": []} for own in state["history"])
    cnn.inputs_, cnn.gives_probabilities_ = ImageInput(codec, features, True), False
    cnn.augmentation_, cnn.loss_, cnn.device = Augmentation.of(cnn), Loss.of(cnn), device
    return cnn


def _describe_wrapper(model: Any) -> dict[str, Any]:
    state = {
        "attributes": {name: getattr(model, name) for name in WRAPPER_ATTRIBUTES},
        "ensembles": [([m.priors for m in own.members], own.floor) for own in model._ensembles],
        "point": (model.operating_point_.aim, model.operating_point_.threshold)
        if model._curve
        else None,
    }
    return {"settings": describe(model), "state": to_plain(state)}


def _build_wrapper(saved: dict[str, Any], members: list[Any]) -> Any:
    model, state, cnns = build(saved["settings"]), from_plain(saved["state"]), iter(members)
    vars(model).update({name: state["attributes"][name] for name in WRAPPER_ATTRIBUTES})
    model._ensembles = [
        Ensemble([Member(next(cnns), own, model._is_multilabel) for own in priors], floor)
        for priors, floor in state["ensembles"]
    ]
    model.classes_, model.estimator_ = model._labels.classes, members[0]
    if state["point"]:  # its own threshold, however later releases choose one
        model.operating_point_ = state["point"][0].reach(model._curve, state["point"][1])
    return model
