"""Which settings of CNNClassifier are valid, alone and together."""

from collections.abc import Mapping
from typing import Any

from skorch.dataset import Dataset

from .. import _constraints as allowed
from .._constraints import Constraint, check_parameters
from .._devices import DEVICE, resolve_device
from ..io import RESIZES
from ..nn import FLIP_NAMES
from ._mixing import METHODS
from ._networks import ARCHITECTURES, is_pooled

WIDTH = 16
CONSTRAINTS = {
    "architecture": allowed.one_of(*ARCHITECTURES),
    "width": allowed.COUNT,
    "dropout": allowed.AUTO
    | allowed.number("a number from 0 to below 1", lambda value: 0 <= value < 1),
    "logit_adjustment": allowed.NOT_NEGATIVE | allowed.BOOLEAN,
    "class_weight": allowed.one_of(None, "balanced")
    | Constraint(
        "a dict of weights of at least 0",
        lambda value: (
            isinstance(value, Mapping) and all(map(allowed.NOT_NEGATIVE.accepts, value.values()))
        ),
    ),
    "augmentation": allowed.NOT_NEGATIVE | allowed.BOOLEAN,
    "mirror": allowed.BOOLEAN | allowed.AUTO | FLIP_NAMES,
    "shift": allowed.AUTO | allowed.SHARE,
    "class_balance": allowed.AUTO | allowed.SHARE,
    "pretrained": allowed.NONE | allowed.PRETRAINED,
    "pretrained_revision": allowed.REVISION,
    "pretrained_size": allowed.NONE | allowed.COUNT,
    "fine_tune": allowed.BOOLEAN,
    "scale_input": allowed.BOOLEAN,
    "mixing": allowed.one_of(None, *METHODS),
    "mixing_alpha": allowed.POSITIVE,
    "image_shape": allowed.IMAGE_SHAPE,
    "channel_axis": allowed.CHANNEL_AXIS,
    "resize": allowed.one_of(*RESIZES),
    "max_epochs": allowed.AUTO | allowed.COUNT,
    "batch_size": allowed.COUNT | allowed.one_of(-1),
    "lr": allowed.POSITIVE,
    "device": DEVICE,
    "n_threads": allowed.NONE | allowed.COUNT,
    "random_state": allowed.RANDOM_STATE,
}


def check_settings(cnn: Any) -> None:
    check_parameters(cnn, CONSTRAINTS)
    resolve_device(vars(cnn)["device"])
    is_own, is_pretrained = cnn.module is not None, cnn.pretrained is not None
    is_sized = (cnn.architecture, cnn.width) != ("pooled", WIDTH)
    changes_images = cnn.augmentation or (cnn.mirror and cnn.mirror != "auto") or cnn.mixing
    faults = {
        f"module__{next(iter(cnn.get_params_for('module')), '')} is for a module of your own. "
        "The built-in network's settings are architecture, width and dropout.": not is_own
        and cnn.get_params_for("module"),
        "architecture, width and dropout are for the built-in network. Set your own module's "
        "as module__width or module__dropout.": is_own and (is_sized or cnn.dropout != "auto"),
        "pretrained takes the place of module, architecture and width.": is_pretrained
        and (is_own or is_sized),
        "fine_tune, pretrained_revision and pretrained_size need a pretrained network.": (
            not is_pretrained and (cnn.fine_tune or cnn.pretrained_revision or cnn.pretrained_size)
        ),
        "Frozen features are computed once, so augmentation, mirror and mixing need "
        "fine_tune=True.": is_pretrained and not cnn.fine_tune and changes_images,
        "shift is for architecture='pooled'. Other networks take augmentation.": cnn.shift != "auto"
        and not is_pooled(cnn),
        "scale_input=False is for a module of your own.": not is_own and not cnn.scale_input,
        "CNNClassifier builds its own data set, so it takes no `dataset`.": cnn.dataset
        is not Dataset
        or cnn.get_params_for("dataset"),
    }
    for message, is_found in faults.items():
        if is_found:
            raise ValueError(message)
