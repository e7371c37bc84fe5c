"""The backbone for images."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn

from ..._parameters import BOOLEAN, CHANNEL_AXIS, COUNT, IMAGE_SHAPE, NOT_NEGATIVE, Rule
from ...data import Codec, Encoded, ImageCodec, Rows
from .._image_networks import (
    Clip,
    Decoder,
    Encoder,
    ImageGenerator,
    MovedOutput,
    Pyramid,
    ResidualImageGenerator,
)
from .._mirror import Mirror
from .._noise import Noise
from .._variators import BoundedImageRedrawer, ImageRedrawer, ImageVariator, Variator
from .._warps import random_move
from ._base import Backbone, Network, Recipe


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
        ``False`` gives the papers' plain generator, which needs many more steps. For
        DAGAN and HexaGAN it removes the aids that the methods page lists for each.
    augmentation : float, default=1.0
        Strength of the random affine moves of every image that a discriminator sees. At 1 they
        reach 14 degrees, 15% in scale and 7% of a side. The anchored GAN, DAGAN and
        HexaGAN do not use them.
    output_moves : float, default=1.0
        Scales the moves of generated images: random ones, on average a little larger than those
        above, or the anchored GAN's learned ones. Use 0 if exact position carries the class.
    learn_mirroring : bool, default=True
        Spend 200 steps on finding which reflections leave the images as plausible as they were,
        and apply those to generated images. HexaGAN, and fits of under 200 steps, skip this.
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

    def recipe(self, network: Network = "generator") -> Recipe:
        if network in ("variator", "redrawer"):
            return Recipe(400, 32, 1e-3, 0.0, 0.2)
        if network == "decoder":
            return Recipe(600, 32, 1e-3, 0.5, 0.3)
        if self.gaussian_start:
            # Natural batches let the common classes teach, and keep rare rows from being memorised.
            return Recipe(600, 32, 1e-3, 0.0, 0.3)
        return Recipe(2500, 32, 1e-3, 1.0, 0.3)

    def generator(self, layout: Any, n_classes: int, noise: Noise) -> nn.Module:
        kind = ResidualImageGenerator if self.gaussian_start else ImageGenerator
        return MovedOutput(kind(layout, n_classes, self.width, noise), self.output_moves)

    def variator(self, layout: Any, noise: Noise) -> Variator:
        return ImageVariator(layout, self.output_moves)

    def redrawer(self, layout: Any, noise: Noise) -> Variator:
        kind = BoundedImageRedrawer if self.gaussian_start else ImageRedrawer
        return kind(layout, self.width, self.output_moves, noise)

    def decoder(self, layout: Any, n_in: int, noise: Noise) -> nn.Module:
        return nn.Sequential(Decoder(Pyramid(layout, self.width), n_in, noise), Clip())

    def output(self, generator: nn.Module, layout: Any) -> nn.Module:
        return MovedOutput(generator, self.output_moves)

    def limiter(self, layout: Any) -> Callable[[Tensor], Tensor]:
        return Clip()

    def discriminator(self, layout: Any, n_out: int, noise: Noise, n_rows: int = 1) -> nn.Module:
        return Encoder(Pyramid(layout, self.width), n_out, noise, n_rows)

    def mirror(self, layout: Any) -> Mirror:
        return Mirror((2 + (layout.height == layout.width)) * bool(self.learn_mirroring))

    def disturb(self, rows: Tensor, noise: Noise) -> Tensor:
        return random_move(rows, self.augmentation, noise) if self.augmentation else rows
