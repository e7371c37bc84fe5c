"""Choose between table and image, once, by the backbone or the shape of the rows."""

from typing import Any

from ..data import Coarsening, Codec, Encoded, ImageCodec, Inputs, Rows, Table
from ..nn import Backbone, ConvBackbone, MLPBackbone


def default_backbone(rows: Rows) -> Backbone:
    return MLPBackbone() if len(rows.shape) == 2 else ConvBackbone()


def encode(
    inputs: Inputs, backbone: Any, categorical_features: Any
) -> tuple[Codec, Encoded, Coarsening | None]:
    """The codec is the one that a fitted estimator may keep."""
    rows = inputs.X
    if isinstance(backbone, MLPBackbone):
        if len(rows.shape) != 2:
            raise ValueError(
                f"MLPBackbone is for tables, but X has shape {rows.shape}. Use ConvBackbone."
            )
        table, labels = Table.read(rows, categorical_features), inputs.class_indices
        coarsening = Coarsening.fit(table, labels)
        return coarsening.kept, coarsening.exact.encode(table, labels), coarsening
    if not isinstance(categorical_features, str) and len(categorical_features):
        raise ValueError("categorical_features is for tables, but X holds images.")
    codec = ImageCodec.fit(rows, backbone.image_shape, backbone.channel_axis)
    codec = codec.with_discrete_values(rows).without_extremes(rows, inputs.class_indices)
    return codec, codec.encode(rows), None
