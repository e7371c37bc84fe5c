"""Layers, networks, augmentation and adversarial losses."""

from ._augmentation import differentiable_augmentation
from ._backbone import Backbone, Recipe
from ._conv import ConvBackbone, ConvDecoder, ConvEncoder
from ._layers import (
    NEAR_ZERO,
    Down,
    Dropout,
    Linear,
    Pointwise,
    Seeded,
    clip,
    initialize,
    label_vector,
    straight_through,
)
from ._losses import (
    between,
    fake_loss,
    gradient_penalty,
    hinge_loss,
    real_loss,
    unit_gradient_penalty,
)
from ._mlp import MLP, MLPBackbone, OneHot
from ._part import Part, fitted, load_tensors
from ._pretrained import Pretrained, check_channels
from ._random import RandomSource
from ._resnet import FULL_SIZE_STEPS, ResNetBackbone
from ._resnet_generator import ResNetGenerator
from ._warps import (
    FLIP_NAMES,
    FLIPS,
    KNOB_OF_MOVE,
    MOVE_KNOBS,
    SMALL_MOVE,
    affine_grid,
    draw_move,
    random_move,
    resample,
    shift_within_pixel,
    small_move,
    smooth_field,
)

__all__ = ["ConvBackbone", "MLPBackbone", "ResNetBackbone", "fitted"]
