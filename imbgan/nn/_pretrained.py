"""Image networks from the Hugging Face hub or a local folder, through transformers."""

import inspect
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from .._optional import require
from .._progress import is_watched


class Pretrained(nn.Module):
    """Takes grey or RGB images from -1 to 1, of any size.

    It stays in eval mode: batch statistics of a skewed batch would harm it, and its dropout would
    draw from torch's global generator.
    """

    def __init__(self, name: str | os.PathLike[str], size: int | None = None) -> None:
        super().__init__()
        transformers = require("transformers", "A pretrained network")
        name = os.path.expanduser(name)
        try:
            with _quiet(transformers.logging), torch.random.fork_rng(devices=[]):
                whole = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
                reader = require("transformers.image_processing_base", "A pretrained network")
                settings = reader.ImageProcessingMixin.get_image_processor_dict(name)[0]
        except (OSError, ValueError) as error:
            raise ValueError(
                f"Cannot load the pretrained image network {name!r}. Give a name on the Hugging "
                f"Face hub, or a folder with its weights and preprocessor_config.json. {error}"
            ) from error
        self.network = getattr(whole, "vision_model", whole).requires_grad_(False).eval()
        self.size = size or _own_size(settings)
        is_normalised = settings.get("do_normalize", True)
        mean, spread = (settings["image_mean"], settings["image_std"]) if is_normalised else (0, 1)
        self.mean = nn.Buffer(
            torch.tensor(mean, dtype=torch.float32).view(-1, 1, 1), persistent=False
        )
        self.spread = nn.Buffer(
            torch.tensor(spread, dtype=torch.float32).view(-1, 1, 1), persistent=False
        )
        takes = inspect.signature(self.network.forward).parameters
        self.options = {name: True for name in ["interpolate_pos_encoding"] if name in takes}

    def train(self, mode: bool = True) -> "Pretrained":
        return super().train(False)

    def run(self, images: Tensor, enlarging: str = "bicubic", **options: Any) -> Any:
        # Stretching loses nothing, where the usual centre crop could cut off a defect.
        is_larger = max(images.shape[2:]) > self.size
        mode = "bilinear" if is_larger else enlarging
        resized = F.interpolate(images, (self.size, self.size), mode=mode, antialias=is_larger)
        pixels = ((resized.expand(-1, 3, -1, -1) + 1) / 2 - self.mean) / self.spread
        return self.network(pixel_values=pixels, **self.options, **options)

    def forward(self, images: Tensor) -> Tensor:
        """The model's own pooler is not used, since a classifier's checkpoint may lack it."""
        last = self.run(images).last_hidden_state
        return last.mean((2, 3)) if last.ndim == 4 else torch.cat([last[:, 0], last.mean(1)], 1)

    def maps(self, images: Tensor, n_maps: int = 3) -> list[Tensor]:
        """Return feature maps from a few depths, as (n, channels, height, width)."""
        # A generator trains through these, and bilinear has the cheaper gradient.
        states = self.run(images, "bilinear", output_hidden_states=True).hidden_states
        depths = [(len(states) - 1) * (i + 1) // (n_maps + 1) for i in range(n_maps)]
        return [_as_map(states[depth]) for depth in depths]


def check_channels(n_channels: int) -> None:
    if n_channels not in (1, 3):
        raise ValueError(
            f"A pretrained network takes grey or RGB images, but these have {n_channels} channels. "
            "Keep one or three of them."
        )


def _as_map(state: Tensor) -> Tensor:
    if state.ndim == 4:
        return state
    side = math.isqrt(state.shape[1])  # any tokens before the patches are left out
    return state[:, -(side**2) :].transpose(1, 2).unflatten(2, (side, side))


def _own_size(settings: dict[str, Any]) -> int:
    size = settings.get("crop_size") if settings.get("do_center_crop") else None
    size = size or settings.get("size", 224)
    return int(min(size.values()) if isinstance(size, dict) else size)


@contextmanager
def _quiet(logging: Any) -> Iterator[None]:
    """transformers reports each weight of a checkpoint's own classifier as unused."""
    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if not is_watched():
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()
