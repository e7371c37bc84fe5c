"""Baselines that imbalanced-learn does not have."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from imblearn.over_sampling import RandomOverSampler
from sklearn.base import BaseEstimator

from imbgan import FlatSampler
from imbgan.encoding import ImageCodec
from imbgan.nn import SMALL_MOVE, RandomSource, random_move


def augment(X: np.ndarray, rng: np.random.Generator, seed: int) -> np.ndarray:
    """Give each image a small affine move. Colour ones are also mirrored, as likely photographs."""
    codec = ImageCodec.fit(X)
    images = codec.encode(X)[:]
    if codec.layout.channels == 3:
        chosen = torch.from_numpy(rng.random(len(X)) < 0.5)
        images[chosen] = images[chosen].flip(3)
    return codec.decode(random_move(images, 1.0, SMALL_MOVE, RandomSource(seed)))


class HandPicked(BaseEstimator):
    """Classic augmentation: random copies, 70% of them augmented."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit_resample(self, X: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        copier = FlatSampler(RandomOverSampler(random_state=self.random_state))
        X_res, y_res = copier.fit_resample(X, y)
        rng = np.random.default_rng(self.random_state)
        rows = len(X) + np.flatnonzero(rng.random(len(X_res) - len(X)) < 0.7)
        X_res[rows] = augment(X_res[rows], rng, self.random_state)
        return X_res, y_res


class CTGANSampler(BaseEstimator):
    """CTGAN at its defaults, trained on every row with the label as a column."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit_resample(self, X: pd.DataFrame, y: np.ndarray) -> tuple[Any, np.ndarray]:
        from ctgan import CTGAN

        # CTGAN refuses missing numbers.
        frame = X.fillna(X.median(numeric_only=True)).assign(label=y).reset_index(drop=True)
        model = CTGAN()
        model.set_random_state(self.random_state)
        model.fit(frame, [*X.select_dtypes(exclude="number"), "label"])
        n_rows = (y == 0).sum() - (y == 1).sum()
        # Its conditioning is only a nudge, so draw many rows and prefer those with the rare label.
        new = model.sample(20 * n_rows, "label", 1).sort_values("label").tail(n_rows)
        return pd.concat([X, new.drop(columns="label")]), np.r_[y, [1] * n_rows]
