"""The source that a conditional GAN trains, for each kind of data."""

from collections.abc import Mapping
from typing import Any

from ..encoding import ImageLayout, Layout, TableLayout, for_layout
from ..nn import Backbone
from ._corrected import CorrectedGaussians, FromNoise
from ._synthesizer import Source
from ._table_source import RefinedTrees

STARTS: Mapping[type, Any] = {ImageLayout: CorrectedGaussians, TableLayout: RefinedTrees}


def conditional_source(
    backbone: Backbone, layout: Layout, n_classes: int, starts: Mapping[type, Any] = STARTS
) -> Source:
    if not backbone.recipe(layout).from_data:
        return FromNoise(backbone.generator(layout, n_classes))
    return for_layout(starts, layout).of(backbone, layout, n_classes)
