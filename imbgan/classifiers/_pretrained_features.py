"""Images to a table, through a frozen pretrained network."""

import copy
import math
from collections.abc import Mapping
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .. import _parameters as rules
from .._progress import progress_bar
from .._rollback import unchanged_on_failure
from .._torch_state import private_torch
from ..data import ImageCodec, ImageStream, is_dataset, read_rows, take, usable_device
from ..nn import Pretrained, check_channels


def fit_natural_codec(rows: Any, image_shape: Any, channel_axis: Any) -> ImageCodec:
    """Pretrained networks expect black at -1 and white at 1, and no signals."""
    is_grey = len(image_shape or rows.shape[1:]) == 2
    codec = ImageCodec.fit(rows, image_shape, None if is_grey else channel_axis)
    check_channels(codec.layout.channels)
    return codec.without_extremes(rows).on_natural_scale()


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

    revision: str | None = None
    _rules: ClassVar[Mapping[str, rules.Rule]] = {
        "pretrained": rules.PRETRAINED,
        "revision": rules.REVISION,
        "size": rules.NONE | rules.COUNT,
        "image_shape": rules.IMAGE_SHAPE,
        "channel_axis": rules.CHANNEL_AXIS,
        "batch_size": rules.COUNT,
        "device": rules.DEVICE,
        "verbose": rules.one_of("auto", True, False),
    }

    def __init__(
        self,
        pretrained: str | PathLike[str],
        *,
        revision: str | None = None,
        size: int | None = None,
        image_shape: tuple[int, ...] | None = None,
        channel_axis: int | str | None = "auto",
        batch_size: int = 32,
        device: torch.device | str = "auto",
        verbose: bool | str = "auto",
    ) -> None:
        self.pretrained = pretrained
        self.revision = revision
        self.size = size
        self.image_shape = image_shape
        self.channel_axis = channel_axis
        self.batch_size = batch_size
        self.device = device
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Load the network, and learn the images' layout and scale. ``X`` may be a Dataset."""
        rules.check_parameters(self, self._rules)
        rules.resolve_device(self.device)
        rows = ImageStream(X).sample() if is_dataset(X) else read_rows(X)[0]
        with unchanged_on_failure(self), private_torch(None):
            self.codec_ = fit_natural_codec(rows, self.image_shape, self.channel_axis)
            self.network_ = Pretrained(self.pretrained, self.size, self.revision)
            self.n_features_in_ = math.prod(rows.shape[1:])
            with torch.no_grad():
                self._n_features_out = self.network_(self.codec_.encode(rows[:1])[:]).shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Return one float32 row of features for each image."""
        check_is_fitted(self)
        images = ImageStream(X) if is_dataset(X) else read_rows(X)[0]
        self.codec_.check_scale(images.sample() if isinstance(images, ImageStream) else images)
        device = rules.resolve_device(usable_device(str(self.device)))
        features = np.empty((len(images), self._n_features_out), dtype=np.float32)
        bar = progress_bar(type(self).__name__, len(images), "image", self.verbose)
        with private_torch(None), torch.no_grad(), bar:
            # The network that is kept stays on the CPU, so that it loads on any machine.
            network = (
                self.network_ if device.type == "cpu" else copy.deepcopy(self.network_).to(device)
            )
            for start in range(0, len(images), self.batch_size):
                rows = np.arange(start, min(start + self.batch_size, len(images)))
                chunk = (
                    images.read(rows)[0] if isinstance(images, ImageStream) else take(images, rows)
                )
                features[rows] = network(self.codec_.encode(chunk)[:].to(device)).cpu().numpy()
                bar.update(len(rows))
        return features

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
