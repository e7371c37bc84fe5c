"""Image networks from the Hugging Face hub or a local folder, through transformers."""

import inspect
import math
import os
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ._hub import (
    Packed,
    Preparation,
    files_of,
    load_network,
    load_preparation,
    unpack,
    without_code,
)


class Pretrained(nn.Module):
    """Takes grey or RGB images from -1 to 1, of any size.

    It stays in eval mode: batch statistics of a skewed batch would harm it, and its dropout would
    draw from torch's global generator.
    """

    size: Any

    def __init__(
        self, name: str | os.PathLike[str], size: int | None = None, revision: str | None = None
    ) -> None:
        super().__init__()
        name = os.path.expanduser(name)
        try:
            network, missing = load_network(name, revision)
            preparation = load_preparation(name, revision)
        except (OSError, ValueError, RuntimeError) as error:
            raise ValueError(
                f"Cannot load the pretrained image network {name!r}. Give a name on the Hugging "
                f"Face hub, or a folder with its weights and preprocessor_config.json. {error}"
            ) from error
        self._set_up(network, preparation, size)
        self._refuse_missing(name, missing)

    def describe(self) -> dict[str, Any]:
        mean, spread = (own.flatten().cpu().numpy() for own in (self.mean, self.spread))
        preparation = {"size": self.size, "mean": mean, "spread": spread, "order": self.order}
        return {"files": without_code(files_of(self.network)), **preparation}

    @classmethod
    def rebuild(cls, files: dict[str, bytes], **preparation: Any) -> "Pretrained":
        nn.Module.__init__(rebuilt := cls.__new__(cls))
        rebuilt._set_up(unpack(without_code(files), False), Preparation(**preparation), None)
        return rebuilt

    def _set_up(self, network: Any, preparation: Preparation, size: int | None) -> None:
        self.network = network.requires_grad_(False).eval()
        self.size, self.order = size or preparation.size, preparation.order
        self.mean, self.spread = (
            nn.Buffer(torch.tensor(values, dtype=torch.float32).view(-1, 1, 1), persistent=False)
            for values in (preparation.mean, preparation.spread)
        )
        if hasattr(network.config, "mask_ratio"):  # a masked autoencoder would hide most patches
            network.config.mask_ratio = 0.0
        takes = inspect.signature(self._tower.forward).parameters
        self.options = {name: True for name in ["interpolate_pos_encoding"] if name in takes}

    @property
    def _tower(self) -> Any:
        return getattr(self.network, "vision_model", self.network)

    @torch.no_grad()
    def _refuse_missing(self, name: str, missing: list[str]) -> None:
        """A checkpoint may lack weights that no feature passes through, such as a pooler's."""
        weights = self.network.state_dict()
        lacking = [weights[key] for key in missing if weights[key].is_floating_point()]
        for weight in lacking:
            weight.fill_(math.nan)
        if lacking and self(torch.zeros(1, 3, 8, 8, dtype=torch.float32)).isnan().any():
            raise ValueError(
                f"The files of {name!r} lack {len(missing)} of the network's weights, such as "
                f"{missing[0]!r}. Were they saved under other names, as with 'module.' in front?"
            )
        for weight in lacking:
            weight.zero_()

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_modules": {"network": Packed(self.network)}}

    def train(self, mode: bool = True) -> "Pretrained":
        return super().train(False)

    def forward(self, images: Tensor) -> Tensor:
        return self.features(self.stretch(images))

    def stretch(self, images: Tensor) -> Tensor:
        """That loses nothing, where the usual centre crop could cut off a defect."""
        size = np.broadcast_to(self.size, 2).tolist()
        is_larger = images.shape[2] > size[0] or images.shape[3] > size[1]
        mode = "bilinear" if is_larger else "bicubic"
        return F.interpolate(images, size, mode=mode, antialias=is_larger)

    def features(self, stretched: Tensor) -> Tensor:
        resized, size = stretched.expand(-1, 3, -1, -1), stretched.shape[2:]
        colours = torch.stack([resized[:, channel] for channel in self.order], 1)
        pixels = ((colours + 1) / 2 - self.mean) / self.spread
        options: dict[str, Any] = dict(self.options)
        if hasattr(config := self.network.config, "mask_ratio"):  # or it shuffles the patches
            n_patches = math.prod(side // config.patch_size for side in size)
            options["noise"] = torch.arange(n_patches).to(pixels).expand(pixels.shape[0], -1)
        # The model's own pooler is not used, since a classifier's checkpoint may lack it.
        last = self._tower(pixel_values=pixels, **options).last_hidden_state
        return last.mean((2, 3)) if last.ndim == 4 else torch.cat([last[:, 0], last.mean(1)], 1)


def check_channels(n_channels: int) -> None:
    if n_channels not in (1, 3):
        raise ValueError(
            f"A pretrained network takes grey or RGB images, but these have {n_channels} channels. "
            "Keep one or three of them."
        )
