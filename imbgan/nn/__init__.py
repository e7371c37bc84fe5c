"""Networks, augmentation and adversarial losses."""

from ._backbones import Backbone, ConvBackbone, MLPBackbone, Recipe
from ._gaussians import ClassGaussians
from ._layers import MLP, NEAR_ZERO, Down, Linear, label_vector, straight_through
from ._losses import (
    between,
    call_fake,
    call_real,
    gradient_penalty,
    unit_gradient_penalty,
)
from ._mirror import Mirror, Mirrored
from ._noise import Noise
from ._variators import Variator

__all__ = [
    "MLP",
    "NEAR_ZERO",
    "Backbone",
    "ClassGaussians",
    "ConvBackbone",
    "Down",
    "Linear",
    "MLPBackbone",
    "Mirror",
    "Mirrored",
    "Noise",
    "Recipe",
    "Variator",
    "between",
    "call_fake",
    "call_real",
    "gradient_penalty",
    "label_vector",
    "straight_through",
    "unit_gradient_penalty",
]
