"""Backbones: the networks, augmentation and defaults that suit one kind of data."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from torch import Tensor, nn

from .._parameters import BOOLEAN, CHANNEL_AXIS, COUNT, IMAGE_SHAPE, NOT_NEGATIVE, Rule
from ..data import Codec, Encoded, ImageCodec, Rows, TableCodec
from ._image_networks import Encoder, ImageGenerator, MovedOutput, Pyramid, ResidualImageGenerator
from ._layers import MLP
from ._mirror import Mirror
from ._noise import Noise
from ._table_networks import ResidualTableGenerator, TableGenerator
from ._variators import ImageVariator, TableVariator, Variator
from ._warps import random_move


@dataclass(frozen=True)
class Recipe:
    """The values of the sampler parameters that default to ``"auto"``."""

    n_steps: int
    batch_size: int
    learning_rate: float
    class_balance: float
    real_fraction: float


class Backbone(BaseEstimator, ABC):
    """Everything that differs between tables and images, so that no game has to ask."""

    rules: ClassVar[Mapping[str, Rule]]
    gradient_penalty: float

    @abstractmethod
    def encode(
        self, rows: Rows, codes: np.ndarray, categorical_features: Any
    ) -> tuple[Codec, Encoded]: ...

    @abstractmethod
    def recipe(self) -> Recipe:
        """The defaults for training ``generator``."""

    def variator_recipe(self) -> Recipe:
        """The defaults for training ``variator``."""
        return self.recipe()

    @abstractmethod
    def generator(self, layout: Any, n_classes: int, noise: Noise) -> nn.Module:
        """Build ``G(labels, noise)``, which also has ``start_from(groups, noise)``."""

    @abstractmethod
    def variator(self, layout: Any, noise: Noise) -> Variator:
        """Build ``G(rows, noise)``, which varies real rows."""

    @abstractmethod
    def discriminator(self, layout: Any, n_out: int, noise: Noise, n_rows: int = 1) -> nn.Module:
        """Build a network that scores ``n_rows`` rows joined along axis 1."""

    def mirror(self, layout: Any) -> Mirror:
        """Build the reflections that training may find harmless."""
        return Mirror(0)

    def disturb(self, rows: Tensor, noise: Noise) -> Tensor:
        """Augment what a discriminator is about to see."""
        return rows


class MLPBackbone(Backbone):
    """Networks for tables.

    Parameters
    ----------
    width : int, default=128
        Units in each hidden layer.
    depth : int, default=2
        Number of hidden layers.
    gaussian_start : bool, default=True
        Shape the generator's noise by each class's mean and covariance, and learn a correction.
        ``False`` gives the papers' plain generator, which needs many more steps.
    gradient_penalty : float, default=0.1
        Weight of the zero-centred penalty on the discriminator's gradient at real rows.
        The papers have none.
    """

    rules: ClassVar[Mapping[str, Rule]] = {
        "width": COUNT,
        "depth": COUNT,
        "gaussian_start": BOOLEAN,
        "gradient_penalty": NOT_NEGATIVE,
    }

    def __init__(
        self,
        *,
        width: int = 128,
        depth: int = 2,
        gaussian_start: bool = True,
        gradient_penalty: float = 0.1,
    ) -> None:
        self.width = width
        self.depth = depth
        self.gaussian_start = gaussian_start
        self.gradient_penalty = gradient_penalty

    def encode(
        self, rows: Rows, codes: np.ndarray, categorical_features: Any
    ) -> tuple[Codec, Encoded]:
        if len(rows.shape) != 2:
            raise ValueError(
                f"MLPBackbone is for tables, but X has shape {rows.shape}. Use ConvBackbone."
            )
        return TableCodec.fit_encode(rows, codes, categorical_features)

    def recipe(self) -> Recipe:
        return Recipe(200 if self.gaussian_start else 1500, 128, 1e-3, 1.0, 0.5)

    def generator(self, layout: Any, n_classes: int, noise: Noise) -> nn.Module:
        kind = ResidualTableGenerator if self.gaussian_start else TableGenerator
        return kind(layout, n_classes, [self.width] * self.depth, noise)

    def variator(self, layout: Any, noise: Noise) -> Variator:
        return TableVariator(layout, [self.width] * self.depth, noise)

    def discriminator(self, layout: Any, n_out: int, noise: Noise, n_rows: int = 1) -> nn.Module:
        return MLP([n_rows * layout.shape[0], *[self.width] * self.depth, n_out], noise)


class ConvBackbone(Backbone):
    """Networks for images.

    Parameters
    ----------
    width : int, default=16
        Channels of the first convolution; the next two have twice and four times as many.
    image_shape : tuple of int, default=None
        For flattened images: ``(H, W)``, ``(C, H, W)`` or ``(H, W, C)``.
    channel_axis : {"auto", 1, -1}, default="auto"
        Where the channels are in ``X``. ``"auto"`` takes whichever of the two axes has at most
        four entries, and raises if both or neither do.
    gaussian_start : bool, default=True
        Shape the generator's noise by each class's mean and covariance, and learn a correction.
        ``False`` gives the papers' plain generator, which needs many more steps.
    augmentation : float, default=1.0
        Strength of the random affine moves of every image that a discriminator sees. At 1 they
        reach 14 degrees, 15% in scale and 7% of a side. The anchored GAN does not use them.
    output_moves : float, default=1.0
        Scales the moves of generated images: random ones, on average a little larger than those
        above, or the anchored GAN's learned ones. Use 0 if exact position carries the class.
    learn_mirroring : bool, default=True
        Spend 200 steps on finding which reflections leave the images as plausible as they were,
        and apply those to generated images. Fits of under 200 steps skip this.
    gradient_penalty : float, default=0.0
        Weight of the zero-centred penalty on the discriminator's gradient at real images.
    """

    rules: ClassVar[Mapping[str, Rule]] = {
        "width": COUNT,
        "image_shape": IMAGE_SHAPE,
        "channel_axis": CHANNEL_AXIS,
        "gaussian_start": BOOLEAN,
        "augmentation": NOT_NEGATIVE,
        "output_moves": NOT_NEGATIVE,
        "learn_mirroring": BOOLEAN,
        "gradient_penalty": NOT_NEGATIVE,
    }

    def __init__(
        self,
        *,
        width: int = 16,
        image_shape: tuple[int, ...] | None = None,
        channel_axis: int | str = "auto",
        gaussian_start: bool = True,
        augmentation: float = 1.0,
        output_moves: float = 1.0,
        learn_mirroring: bool = True,
        gradient_penalty: float = 0.0,
    ) -> None:
        self.width = width
        self.image_shape = image_shape
        self.channel_axis = channel_axis
        self.gaussian_start = gaussian_start
        self.augmentation = augmentation
        self.output_moves = output_moves
        self.learn_mirroring = learn_mirroring
        self.gradient_penalty = gradient_penalty

    def encode(
        self, rows: Rows, codes: np.ndarray, categorical_features: Any
    ) -> tuple[Codec, Encoded]:
        if not isinstance(categorical_features, str) and len(categorical_features):
            raise ValueError("categorical_features is for tables, but X holds images.")
        codec = ImageCodec.fit(rows, self.image_shape, self.channel_axis)
        return codec, codec.encode(rows)

    def recipe(self) -> Recipe:
        if self.gaussian_start:
            # Natural batches let the common classes teach, and keep rare rows from being memorised.
            return Recipe(600, 32, 1e-3, 0.0, 0.3)
        return Recipe(2500, 32, 1e-3, 1.0, 0.3)

    def variator_recipe(self) -> Recipe:
        return Recipe(400, 32, 1e-3, 0.0, 0.2)

    def generator(self, layout: Any, n_classes: int, noise: Noise) -> nn.Module:
        kind = ResidualImageGenerator if self.gaussian_start else ImageGenerator
        return MovedOutput(kind(layout, n_classes, self.width, noise), self.output_moves)

    def variator(self, layout: Any, noise: Noise) -> Variator:
        return ImageVariator(layout, self.output_moves)

    def discriminator(self, layout: Any, n_out: int, noise: Noise, n_rows: int = 1) -> nn.Module:
        return Encoder(Pyramid(layout, self.width), n_out, noise, n_rows)

    def mirror(self, layout: Any) -> Mirror:
        return Mirror((2 + (layout.height == layout.width)) * bool(self.learn_mirroring))

    def disturb(self, rows: Tensor, noise: Noise) -> Tensor:
        return random_move(rows, self.augmentation, noise) if self.augmentation else rows
