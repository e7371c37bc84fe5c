"""What CNNClassifier does to each training batch."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..encoding import ClassRows, Encoded, ImageLayout, thin_classes
from ..nn import ConvBackbone, RandomSource, random_move, small_move
from ..synthesis import Mirror
from ..training import SymmetryTest
from ._dataset import ImageDataset
from ._mixing import Mixer

MAX_TESTED_ROWS, MAX_TESTED_VALUES = 4096, 2**25


@dataclass(frozen=True)
class Augmentation:
    strength: float
    move_limits: tuple[float, ...]
    mirror: Mirror | None
    mixer: Mixer | None

    @classmethod
    def of(cls, cnn: Any) -> "Augmentation":
        mirror, mixer = None, None
        if cnn.flips_:
            is_allowed = [name in cnn.flips_ for name in Mirror.knobs]
            mirror = Mirror(3 - is_allowed[::-1].index(True)).to(cnn.device)
            mirror.allowed.copy_(torch.tensor(is_allowed[: mirror.n_flips]))
        if cnn.mixing is not None:
            sizes = torch.from_numpy(cnn.targets_.sizes).to(cnn.device)
            mixer = Mixer(cnn.mixing, cnn.mixing_alpha, sizes, cnn.rng_)
        return cls(float(cnn.augmentation), small_move(cnn.inputs_.codec.layout), mirror, mixer)

    def __call__(
        self, images: Tensor, targets: Tensor, random: RandomSource
    ) -> tuple[Tensor, Tensor]:
        if self.strength:
            images = random_move(images, self.strength, self.move_limits, random)
        if self.mirror:
            images = self.mirror.randomly(images, random)
        return self.mixer(images, targets) if self.mixer else (images, targets)


def learn_flips(dataset: ImageDataset, layout: ImageLayout, seed: int) -> tuple[str, ...]:
    """Name the reflections that leave the images as plausible as they were."""
    if not layout.n_flips:
        return ()
    labels = np.unique(dataset.y.numpy(), axis=0, return_inverse=True)[1]
    n_rows = min(MAX_TESTED_ROWS, MAX_TESTED_VALUES // math.prod(layout.shape))
    n_classes = int(labels.max()) + 1
    rows = np.concatenate(thin_classes(labels, n_classes, max(8, n_rows // n_classes)))
    images = Encoded.from_floats(dataset.images[torch.from_numpy(rows)])
    mirror, random = Mirror(layout.n_flips), RandomSource(seed)
    data = ClassRows(images, labels[rows], n_classes, random.device)
    SymmetryTest(mirror, ConvBackbone(), layout).run(data, random)
    return tuple(itertools.compress(Mirror.knobs, mirror.allowed))
