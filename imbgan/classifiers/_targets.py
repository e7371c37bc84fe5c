"""What CNNClassifier learns: one class for each image, or any number of attributes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..data import AttributeCodec, is_multilabel, read_labels


class Classes:
    criterion: Any = torch.nn.CrossEntropyLoss

    def __init__(self, y: Any) -> None:
        self.codec: Any = read_labels(y)[0]
        self.sizes = np.zeros(len(self.codec.classes))  # in rows or their weights, so far

    def encode(self, y: Any) -> np.ndarray:
        found, _, indices = read_labels(y, min_classes=1)
        return self.codec.indices_of(found.classes.tolist())[indices]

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

    def __init__(self, y: Any) -> None:
        self.codec = AttributeCodec.read(y)[0]
        self.sizes = np.zeros((2, len(self.codec.classes)))

    def encode(self, y: Any) -> np.ndarray:
        return self.codec.read_like(y)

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


def read_targets(y: Any) -> Classes:
    return Attributes(y) if is_multilabel(y) else Classes(y)
