"""Images to a table, through a frozen pretrained network."""

import copy
import functools
import hashlib
import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from typing import Any, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .. import _constraints as allowed
from .._constraints import REQUIRED, check_parameters, param
from .._devices import DEVICE, resolve_device, usable_device
from .._progress import progress_bar
from .._rollback import unchanged_on_failure
from .._sharing import shared_results
from .._torch_state import private_torch
from ..data import ImageStream, Rows, read_images, some_images, take
from ..encoding import ImageCodec
from ..nn import Pretrained, check_channels


def fit_natural_codec(rows: Any, image_shape: Any, channel_axis: Any) -> ImageCodec:
    """Pretrained networks expect black at -1 and white at 1, and no signals."""
    is_grey = len(image_shape or rows.shape[1:]) == 2
    codec = ImageCodec.fit(rows, image_shape, None if is_grey else channel_axis)
    check_channels(codec.layout.channels)
    return codec.without_extremes(rows).on_natural_scale()


@dataclass(eq=False, repr=False)
class PretrainedFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn images into a table of a frozen network's features, for any sampler or classifier.

    Images are stretched to the network's size, and prepared as its own processor would. They may be
    grey or RGB, of any dtype. It needs the ``pretrained`` extra, and its pickle holds the network.

    Parameters
    ----------
    pretrained : str or path
        A name on the Hugging Face hub, such as ``"facebook/dinov2-small"``, which is downloaded in
        the first ``fit``; or a local folder. Repositories of timm's need timm.
    revision : str, default=None
        A branch, tag or commit on the hub. A commit keeps the features from ever changing.
    size : int, default=None
        The side that images are stretched to; by default, the network's own. Half the side is about
        four times as fast, and less accurate.
    image_shape, channel_axis
        As for :class:`ConvBackbone`.
    batch_size : int, default=32
        Images in each pass.
    device : "auto", str or torch.device, default="auto"
        ``"auto"`` runs on CUDA where there is a GPU.
    verbose : bool or "auto", default="auto"
        ``"auto"`` shows a progress bar once the work is slow, in a terminal or notebook only.
    """

    pretrained: str | PathLike[str] = param(REQUIRED, allowed.PRETRAINED)
    _: KW_ONLY
    revision: str | None = param(None, allowed.REVISION)
    size: int | None = param(None, allowed.NONE | allowed.COUNT)
    image_shape: tuple[int, ...] | None = param(None, allowed.IMAGE_SHAPE)
    channel_axis: int | str | None = param("auto", allowed.CHANNEL_AXIS)
    batch_size: int = param(32, allowed.COUNT)
    device: torch.device | str = param("auto", DEVICE)
    verbose: bool | str = param("auto", allowed.VERBOSE)

    @classmethod
    def of(cls, cnn: Any) -> Self:
        form = {"image_shape": cnn.image_shape, "channel_axis": cnn.channel_axis}
        return cls(
            cnn.pretrained, revision=cnn.pretrained_revision, size=cnn.pretrained_size, **form
        )

    def fit(self, X: Any, y: Any = None) -> Self:
        """Load the network, and learn the images' layout and scale. ``X`` may be a Dataset."""
        check_parameters(self)
        resolve_device(self.device)
        rows = some_images(read_images(X))
        with unchanged_on_failure(self), private_torch(None):
            self.codec_ = fit_natural_codec(rows, self.image_shape, self.channel_axis)
            shared, key = shared_results(), (str(self.pretrained), self.size, self.revision)
            if key not in shared:
                shared[key] = Pretrained(*key)
            self.network_ = shared[key]
            self.n_features_in_ = math.prod(rows.shape[1:])
            self._n_features_out = self._features(rows[:1], lambda: self.network_).shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return one float32 row of features for each image."""
        check_is_fitted(self)
        self.codec_.check_scale(some_images(images := read_images(X)))
        device = resolve_device(usable_device(str(self.device)))
        features = np.empty((len(images), self._n_features_out), dtype=np.float32)
        bar = progress_bar(type(self).__name__, len(images), "image", self.verbose)
        # The network that is kept stays on the CPU, so that it loads on any machine.
        on_device = functools.cache(
            lambda: (
                self.network_ if device.type == "cpu" else copy.deepcopy(self.network_).to(device)
            )
        )
        with private_torch(None), bar:
            for start in range(0, len(images), self.batch_size):
                rows = np.arange(start, min(start + self.batch_size, len(images)))
                chunk = (
                    images.read(rows)[0] if isinstance(images, ImageStream) else take(images, rows)
                )
                features[rows] = self._features(chunk, on_device)
                bar.update(len(rows))
        return features

    @torch.no_grad()
    def _features(self, images: Rows, get_network: Callable[[], Pretrained]) -> np.ndarray:
        """Run the network only on images that no other estimator in this fit has shown it."""
        pixels, known = (
            self.codec_.encode(images)[:],
            shared_results().setdefault(self.network_, {}),
        )
        keys = [(image.shape, hashlib.sha256(image.tobytes()).digest()) for image in pixels.numpy()]
        if new := {key: row for row, key in enumerate(keys) if key not in known}:
            network = get_network()
            found = network(pixels[list(new.values())].to(network.mean.device))
            known.update(zip(new, found.cpu().numpy(), strict=True))
        return np.stack([known[key] for key in keys])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
