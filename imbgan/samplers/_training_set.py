"""The real rows of a fit. Table or image is chosen here, once, by the backbone."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..data import Inputs, Table
from ..encoding import Coarsening, Codec, EncodedRows, ImageCodec
from ..nn import MLPBackbone


@dataclass
class TrainingSet(EncodedRows):
    """Its codec writes real cells, so it never outlives a fit."""

    inputs: Inputs
    quantized: np.ndarray
    coarsening: Coarsening | None = None  # of a table

    @classmethod
    def encode(cls, inputs: Inputs, backbone: Any, categorical_features: Any) -> "TrainingSet":
        rows, labels = inputs.X, inputs.class_indices
        if isinstance(backbone, MLPBackbone):
            if len(rows.shape) != 2:
                raise ValueError(
                    f"MLPBackbone is for tables, but X has shape {rows.shape}. Use ConvBackbone."
                )
            table = Table.read(rows, categorical_features)
            exact = (coarsening := Coarsening.fit(table, labels)).exact
            return cls(exact, rows, exact.encode(table, labels), inputs, table.matrix, coarsening)
        if not isinstance(categorical_features, str) and len(categorical_features):
            raise ValueError("categorical_features is for tables, but X holds images.")
        codec = ImageCodec.fit(rows, backbone.image_shape, backbone.channel_axis)
        codec = codec.with_discrete_values(rows).without_extremes(rows, labels)
        return cls(codec, rows, codec.encode(rows), inputs, codec.view(rows))

    @property
    def kept_codec(self) -> Codec:
        """The codec that a fitted estimator may keep."""
        return self.coarsening.kept if self.coarsening else self.codec
