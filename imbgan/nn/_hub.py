"""Load a network and its pixel preparation through transformers, and leave that as it was."""

import copy
import json
import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from .._optional import require
from .._progress import is_watched

# While it loads, transformers patches torch and its own classes for the whole process.
_lock = threading.RLock()
NAMES_CODE = re.compile(r"^_|auto_map|implementation|quantiz|kernel_config|_weights$|_files$|path")


@dataclass(frozen=True)
class Preparation:
    """Pixels from 0 to 1 become ``(pixels[order] - mean) / spread``."""

    size: tuple[int, int]
    mean: np.ndarray
    spread: np.ndarray
    order: tuple[int, ...] = (0, 1, 2)


def load_network(name: str, revision: str | None = None) -> tuple[Any, list[str]]:
    """Return the image network, and the names of the weights that its files lack."""
    with _transformers() as transformers:
        loaded = transformers.AutoModel.from_pretrained(
            name, revision=revision, dtype=torch.float32, output_loading_info=True
        )
    whole, report = loaded if isinstance(loaded, tuple) else (loaded, {})
    network, missing = getattr(whole, "vision_model", whole), report.get("missing_keys", ())
    prefix = "" if network is whole else "vision_model."
    own = sorted(key.removeprefix(prefix) for key in missing if key.startswith(prefix))
    if not isinstance(network, transformers.PreTrainedModel):
        return whole, sorted(missing)
    return network, own


def load_preparation(name: str, revision: str | None) -> Preparation:
    with _transformers() as transformers:
        config = transformers.PreTrainedConfig.get_config_dict(name, revision=revision)[0]
        if timm := config.get("pretrained_cfg"):
            mean, spread = np.array([timm["mean"], timm["std"]])
            return Preparation(tuple(timm["input_size"][1:]), mean, spread)
        # The top-level name asks for torchvision, which the processors themselves can do without.
        auto = require("transformers.models.auto.image_processing_auto", "A pretrained network")
        return _measure(auto.AutoImageProcessor.from_pretrained(name, revision=revision))


def _measure(processor: Any) -> Preparation:
    """See what the processor makes of plain colours, so as to do the same to whole batches."""
    colours = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255], [51, 102, 204]], np.uint8)
    images = [np.tile(colour, (64, 64, 1)) for colour in colours]
    pixels = processor(images, return_tensors="pt")["pixel_values"]
    if pixels.ndim != 4 or pixels.shape[1] != 3:
        raise ValueError(f"Its processor gives pixels of shape {tuple(pixels.shape[1:])}.")
    height, width = pixels.shape[2:]
    black, *primaries, mixed = pixels[:, :, height // 2, width // 2].double().numpy()
    gains = np.array(primaries) - black
    order = np.abs(gains).argmax(axis=0)
    spread = 1 / gains[order, np.arange(3)]
    if not np.allclose(colours[-1, order] / 255 / spread + black, mixed, rtol=1e-3, atol=1e-3):
        raise ValueError("Its processor does more than to scale each colour.")
    return Preparation((height, width), -black * spread, spread, tuple(order.tolist()))


class Packed:
    """Pickles as a network's files, since transformers renames its layers between releases."""

    def __init__(self, network: Any) -> None:
        self.network = network

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return copy.deepcopy(self.network, memo)

    def __reduce__(self) -> tuple[Any, ...]:
        is_trainable = any(weight.requires_grad for weight in self.network.parameters())
        return unpack, (files_of(self.network), is_trainable)


def files_of(network: Any) -> dict[str, bytes]:
    with tempfile.TemporaryDirectory() as folder, _transformers():
        network.save_pretrained(folder)
        return {file.name: file.read_bytes() for file in Path(folder).iterdir()}


def without_code(files: dict[str, bytes]) -> dict[str, bytes]:
    """Keep only weights and sizes, since a configuration can name code or files to load."""

    def keep_plain(settings: dict[str, Any]) -> dict[str, Any]:
        return {key: own for key, own in settings.items() if not NAMES_CODE.search(key)}

    config = json.loads(files["config.json"], object_hook=keep_plain)
    return {
        "config.json": json.dumps(config).encode(),
        "model.safetensors": files["model.safetensors"],
    }


def unpack(files: dict[str, bytes], is_trainable: bool) -> Any:
    """Pickles name this function, so it keeps its name and its place."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        # A copy, since the weights may be mapped from those files.
        return copy.deepcopy(load_network(folder)[0]).requires_grad_(is_trainable).eval()


@contextmanager
def _transformers() -> Iterator[Any]:
    """It would report each weight of a checkpoint's own classifier as unused."""
    transformers = require("transformers", "A pretrained network")
    logging, hub = transformers.logging, require("huggingface_hub.utils", "A pretrained network")
    with _lock, torch.random.fork_rng(devices=[]):
        level, hub_had_bars = logging.get_verbosity(), not hub.are_progress_bars_disabled()
        hides_bars = logging.is_progress_bar_enabled() and not is_watched()
        logging.set_verbosity_error()
        if hides_bars:
            logging.disable_progress_bar()
        try:
            yield transformers
        finally:
            logging.set_verbosity(level)
            if hides_bars:
                logging.enable_progress_bar()  # and the hub's with it
                if not hub_had_bars:
                    hub.disable_progress_bars()
