"""What CNNClassifier does to each training batch."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._seeding import resolve_seed
from ..encoding import ClassRows, Encoded, ImageLayout, thin_classes
from ..nn import FLIPS, ConvBackbone, RandomSource, random_move, small_move
from ..synthesis import Mirror, possible_flips
from ..training import SymmetryTest
from ._dataset import ImageDataset, batches_per_epoch
from ._mixing import Mixer
from ._networks import is_pooled

MAX_TESTED_ROWS, MAX_TESTED_VALUES, TESTED_SIDE = 4096, 2**24, 16
MIN_UPDATES = 200  # a shorter fit could not learn a position or a handedness through the changes
MANY_PASSES, SHIFT = 20, 1 / 16


@dataclass(frozen=True)
class Augmentation:
    strength: float
    move_limits: tuple[float, ...]
    mirror: Mirror | None
    mixer: Mixer | None

    @classmethod
    def of(cls, cnn: Any) -> "Augmentation":
        """The pooled network is handed its flips and shifts, since it applies them itself."""
        layout, mixer = cnn.inputs_.codec.layout, None
        mirror: Any = Mirror.of(cnn.flips_, layout).to(cnn.device)
        if is_pooled(cnn):
            network = getattr(cnn.module_, "_orig_mod", cnn.module_)  # inside compile's wrapper
            network.set_changes(mirror, round(cnn.shift_ * max(layout.shape[1:]) + 1e-3))
        if is_pooled(cnn) or not cnn.flips_:
            mirror = None
        if cnn.mixing is not None:
            sizes = torch.from_numpy(cnn.targets_.sizes).to(cnn.device)
            mixer = Mixer(cnn.mixing, cnn.mixing_alpha, sizes, cnn.rng_)
        return cls(float(cnn.augmentation), small_move(layout), mirror, mixer)

    def __call__(
        self, images: Tensor, targets: Tensor, random: RandomSource
    ) -> tuple[Tensor, Tensor]:
        if self.strength:
            images = random_move(images, self.strength, self.move_limits, random)
        if self.mirror:
            images = self.mirror.randomly(images, random)
        return self.mixer(images, targets) if self.mixer else (images, targets)


def _is_long(cnn: Any, dataset: ImageDataset) -> bool:
    return is_pooled(cnn) and cnn.n_epochs_ * batches_per_epoch(cnn, len(dataset)) >= MIN_UPDATES


def choose_shift(cnn: Any, dataset: ImageDataset) -> float:
    return SHIFT * _is_long(cnn, dataset) if cnn.shift == "auto" else cnn.shift


def choose_flips(cnn: Any, dataset: ImageDataset) -> tuple[str, ...]:
    if cnn.mirror != "auto":
        return tuple(cnn.mirror) if np.ndim(cnn.mirror) else ("left-right",) * bool(cnn.mirror)
    if not (_is_long(cnn, dataset) and (layout := cnn.inputs_.codec.layout).n_flips):
        return ()
    found = _find_symmetries(dataset, layout, resolve_seed(cnn.rng_))
    # Against memorising, even unlikely views are worth their cost.
    if cnn.n_epochs_ * len(dataset) / dataset.n_real >= MANY_PASSES:
        found |= {"left-right", "up-down"}
    if found >= {"left-right", "up-down"}:  # these give the turns too
        found -= {"half turn", "quarter turn"} if "diagonal" in found else {"half turn"}
    return tuple(name for name in FLIPS if name in found)


def _find_symmetries(dataset: ImageDataset, layout: ImageLayout, seed: int) -> set[str]:
    labels = np.unique(dataset.y[: dataset.n_real].cpu().numpy(), axis=0, return_inverse=True)[1]
    n_rows = min(MAX_TESTED_ROWS, MAX_TESTED_VALUES // math.prod(layout.shape))
    n_classes = int(labels.max()) + 1
    rows = np.concatenate(thin_classes(labels, n_classes, max(8, n_rows // n_classes)))
    images = Encoded.from_floats(dataset.images[torch.from_numpy(rows)])
    mirror, random, small = Mirror(len(FLIPS)), RandomSource(seed), layout.within(TESTED_SIDE)
    data = ClassRows(images, labels[rows], n_classes, random.device).shrunk(small.shape[1:], n_rows)
    SymmetryTest(mirror, ConvBackbone(), small).run(data, random)
    return set(itertools.compress(FLIPS, mirror.allowed)) & set(possible_flips(layout))
