"""Backbones: the networks, augmentation and defaults that suit one kind of data."""

from ._base import Backbone, Recipe
from ._conv import ConvBackbone
from ._mlp import MLPBackbone

__all__ = ["Backbone", "ConvBackbone", "MLPBackbone", "Recipe"]
