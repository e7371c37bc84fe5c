"""Read the data folder, whose layout docs/benchmarks.md describes."""

import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from imbgan import load_image_folder

RARE_ROWS = 50
MAX_TABLE_ROWS = 8000
ID_COLUMNS = ["id", "customerID"]
LABEL_NAMES = ["target", "default"]


def load_images(data: Path, name: str) -> tuple[np.ndarray, ...]:
    """Return the training images and labels, then the test ones. Labels are 0 to K - 1."""
    for arrays in data.glob(f"*/{name}.npz"):
        with np.load(arrays) as file:
            return file["X_train"], file["y_train"], file["X_test"], file["y_test"]
    with tempfile.TemporaryDirectory() as folder:
        zipfile.ZipFile(data / "images" / f"{name}.zip").extractall(folder)
        (X, y), (X_test, y_test) = (load_image_folder(Path(folder, s)) for s in ("train", "test"))
    classes = np.unique(y)
    return X, classes.searchsorted(y), X_test, classes.searchsorted(y_test)


def cut_classes(y: np.ndarray, run: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows to keep and the rare classes. An imbalanced set stays as it is."""
    counts, rng = np.bincount(y), np.random.default_rng(100 + run)
    if len(rare := np.flatnonzero(counts < counts.max() / 2)):
        return np.arange(len(y)), rare
    rare = (2 * run + np.arange(2)) % len(counts)
    kept = [rng.choice(np.flatnonzero(y == label), RARE_ROWS, replace=False) for label in rare]
    return rng.permutation(np.concatenate([np.flatnonzero(~np.isin(y, rare)), *kept])), rare


def load_table(data: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the raw features, and a label that is 1 for the rarest class."""
    frame = pd.read_csv(data / "tables" / f"{name}.csv", na_values=" ")
    if len(frame) > MAX_TABLE_ROWS:
        frame = frame.sample(MAX_TABLE_ROWS, random_state=1, ignore_index=True)
    label = next((column for column in LABEL_NAMES if column in frame), frame.columns[-1])
    is_rare = frame[label] == frame[label].value_counts().index[-1]
    return frame.drop(columns=[label, *ID_COLUMNS], errors="ignore"), is_rare.to_numpy(int)
