"""What CNNClassifier learns: one class for each image, or any number of attributes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..data import read_targets


class Classes:
    criterion: Any = torch.nn.CrossEntropyLoss

    def __init__(self, codec: Any) -> None:
        self.codec, self.sizes = (
            codec,
            np.zeros(len(codec.classes)),
        )  # in rows or their weights, so far

    def count(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.bincount(targets, weights, len(self.sizes))

    def class_weights(self, setting: Any) -> np.ndarray:
        """Return weights whose mean over the rows is 1."""
        weights = np.ones(self.sizes.shape)
        if isinstance(setting, Mapping):
            weights[self.codec.indices_of(setting)] = list(setting.values())
        elif setting is not None:
            weights = np.divide(1, self.sizes, out=weights, where=self.sizes > 0)
        return weights * self.sizes.sum(0) / (weights * self.sizes).sum(0)

    def log_prior(self, weights: np.ndarray) -> np.ndarray:
        return np.log((self.sizes * weights).clip(min=1e-3))

    def weigh(self, targets: Tensor, weights: Tensor) -> Tensor:
        return weights[targets] if targets.ndim == 1 else targets @ weights

    def chances(self, logits: Tensor) -> Tensor:
        return logits.softmax(1)

    def decide(self, chances: np.ndarray) -> np.ndarray:
        return self.codec.predictions(chances.argmax(axis=1))


class Attributes(Classes):
    """``sizes`` and the weights have one row for "absent" and one for "present"."""

    criterion = torch.nn.BCEWithLogitsLoss

    def __init__(self, codec: Any) -> None:
        self.codec, self.sizes = codec, np.zeros((2, len(codec.classes)))

    def count(self, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.stack([weights @ ~targets, weights @ targets])

    def class_weights(self, setting: Any) -> np.ndarray:
        if isinstance(setting, Mapping):
            raise ValueError("With a multi-label y, class_weight must be None or 'balanced'.")
        return super().class_weights(setting)

    def log_prior(self, weights: np.ndarray) -> np.ndarray:
        absent, present = super().log_prior(weights)
        return present - absent

    def weigh(self, targets: Tensor, weights: Tensor) -> Tensor:
        return weights[0].lerp(weights[1], targets)

    def chances(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()

    def decide(self, chances: np.ndarray) -> np.ndarray:
        return self.codec.predictions(chances > 0.5)


def fit_targets(y: Any) -> Classes:
    codec, found = read_targets(y)
    return (Attributes if found.ndim > 1 else Classes)(codec)
