"""Networks, augmentation and adversarial losses."""

from ._backbones import Backbone, ConvBackbone, MLPBackbone, Recipe
from ._layers import Down, Linear
from ._losses import call_fake, call_real, gradient_penalty
from ._mirror import Mirror, Mirrored
from ._noise import Noise
from ._variators import Variator

__all__ = [
    "Backbone",
    "ConvBackbone",
    "Down",
    "Linear",
    "MLPBackbone",
    "Mirror",
    "Mirrored",
    "Noise",
    "Recipe",
    "Variator",
    "call_fake",
    "call_real",
    "gradient_penalty",
]
