"""The user's images, as the network gets them: scaled pixels, or a frozen network's features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from ..data import ImageStream, Rows, WithAdded, some_images
from ..encoding import Encoded, ImageCodec
from ._dataset import FreshImages, LazyImages
from ._pretrained_features import PretrainedFeatures, fit_natural_codec


@dataclass(frozen=True)
class ImageInput:
    codec: ImageCodec
    features: PretrainedFeatures | None
    is_scaled: bool

    @classmethod
    def fit(cls, cnn: Any, rows: Rows) -> "ImageInput":
        shape, axis = cnn.image_shape, cnn.channel_axis
        if cnn.pretrained is None:
            if cnn.module is not None and axis == "auto" and len(rows.shape) == 3:
                axis = None  # a guess must not change the shape that a user's module gets
            codec = ImageCodec.fit(rows, shape, axis).without_extremes(rows)
            return cls(codec, None, cnn.scale_input)
        if cnn.fine_tune:
            return cls(fit_natural_codec(rows, shape, axis), None, True)
        network = {"revision": cnn.pretrained_revision, "size": cnn.pretrained_size}
        features = PretrainedFeatures(
            cnn.pretrained, image_shape=shape, channel_axis=axis, **network
        )
        return cls(features.fit(rows).codec_, features, True)

    def encode(
        self, images: Any, device: str, rng: np.random.Generator
    ) -> Encoded | LazyImages | FreshImages:
        is_lazy = isinstance(images, ImageStream)
        if self.features is not None:
            self.features.set_params(device=device)
            features = self.features.transform(images.source if is_lazy else images)
            return Encoded.from_floats(torch.from_numpy(features))
        self.codec.check_scale(some_images(images))
        encode = self.codec.encode if self.is_scaled else self.codec.encode_unscaled
        if isinstance(images, WithAdded):
            return FreshImages(images, encode(images.stored), encode, rng)
        return LazyImages(images, encode) if is_lazy else encode(images)
