"""The user's images, as the network gets them: scaled pixels, or a frozen network's features."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .._sharing import shared_results
from ..data import ImageStream, Rows, WithAdded, read_images, some_images
from ..encoding import Encoded, ImageCodec
from ..io import are_photographs, size_photographs
from ..nn import Pretrained
from ._dataset import FreshImages, LazyImages
from ._pretrained_features import PretrainedFeatures, fit_natural_codec


@dataclass(frozen=True)
class ImageInput:
    codec: ImageCodec
    features: PretrainedFeatures | None
    is_scaled: bool
    trunk: Pretrained | None = None  # to fine-tune, while a file is being read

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
        features = PretrainedFeatures.of(cnn).fit(rows)
        return cls(features.codec_, features, True)

    def read(self, X: Any, resize: str) -> Any:
        """Bring files and loose photographs to the size and form of the training images."""
        if self.codec.is_signal or not are_photographs(X, self.codec):
            return read_images(X)
        # The members of one model read them once.
        shared, key = shared_results(), (id(X), resize, self.codec.image_shape)
        if key not in shared:
            shared[key] = X, size_photographs(X, self.codec, resize)
        return shared[key][1]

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
