"""Time and peak memory on large inputs and awkward shapes, each in a new process. Linux only."""

import functools
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import RidgeClassifier
from torch.utils.data import DataLoader, Dataset

import imbgan
from imbgan import AnchoredGANSampler, MFCGANSampler

from datasets import cut_classes, load_images, load_table
from results import parse_arguments, record
from rivals import CTGANSampler

RNG = np.random.default_rng(0)
Work = Callable[[], Any]


def table(kind: Any, times: int, data: Path) -> Work:
    X, y = load_table(data, "adult")
    return functools.partial(kind().fit_resample, pd.concat([X] * times), np.tile(y, times))


def images(kind: Any, name: str, zoom: int, call: str, data: Path) -> Work:
    X, y = load_images(data, name)[:2]
    kept = cut_classes(y, 0)[0]
    return functools.partial(
        getattr(kind(), call), X[kept].repeat(zoom, 1).repeat(zoom, 2), y[kept]
    )


class Enlarged(Dataset):
    """60,000 photographs of 224 pixels, which would take 9 GB as an array."""

    def __init__(self, X: np.ndarray, y: np.ndarray) -> None:
        self.X, self.rows = X, np.resize(cut_classes(y, 0)[0], 60_000)
        self.targets, self.pixels = y[self.rows], np.arange(224) * X.shape[1] // 224

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, row: int) -> tuple[np.ndarray, int]:
        return self.X[self.rows[row]].take(self.pixels, 0).take(self.pixels, 1), self.targets[row]


def lazy(data: Path) -> Work:
    photographs = Enlarged(*load_images(data, "scenes")[:2])

    def run() -> None:
        balanced = imbgan.ResampledDataset(AnchoredGANSampler(), photographs)
        for _ in zip(range(100), DataLoader(balanced, 64, shuffle=True), strict=False):
            pass

    return run


def many_categories(data: Path) -> Work:
    X = pd.DataFrame(RNG.integers(0, 100, (10**6, 20), dtype=np.int8)).astype("category")
    return functools.partial(MFCGANSampler().fit_resample, X, RNG.random(len(X)) < 0.1)


def many_columns(data: Path) -> Work:
    X, y = RNG.normal(size=(2000, 2000)), np.arange(2000) < 200
    return functools.partial(MFCGANSampler().fit_resample, X, y)


def many_small_classes(data: Path) -> Work:
    y = np.arange(120).repeat([70] + [6] * 119)
    X = RNG.integers(0, 256, (len(y), 224, 224, 3), dtype=np.uint8)
    return functools.partial(MFCGANSampler(n_steps=5).fit, X, y)


def hexagan_at_its_limit(data: Path) -> Work:
    X, y = RNG.integers(0, 256, (60, 256, 256), dtype=np.uint8), np.arange(60) < 10
    return functools.partial(imbgan.HexaGANSampler(n_steps=5).fit_resample, X, y)


def thousand_classes() -> tuple[np.ndarray, np.ndarray]:
    y = np.arange(1000).repeat([200] + [10] * 999)
    return RNG.normal(size=(1000, 8, 8))[y] + RNG.normal(size=(len(y), 8, 8)), y


def eos(data: Path) -> Work:
    model = imbgan.EOSClassifier(imbgan.CNNClassifier(max_epochs=2))
    return functools.partial(model.fit, *thousand_classes())


def comparison(data: Path) -> Work:
    X, y = thousand_classes()
    given = {"none": None}, RidgeClassifier(), X.reshape(len(X), -1), y
    return functools.partial(imbgan.compare_samplers, *given, baselines=False)


case = functools.partial
CASES = {
    "MFC-GAN, 8,000 rows of adult": case(table, MFCGANSampler, 1),
    "MFC-GAN, 80,000 rows of adult": case(table, MFCGANSampler, 10),
    "CTGAN, 8,000 rows of adult": case(table, CTGANSampler, 1),
    "MFC-GAN, a million rows of 20 categories": many_categories,
    "MFC-GAN, 2,000 rows of 2,000 numbers": many_columns,
    "MFC-GAN, mnist": case(images, MFCGANSampler, "mnist", 1, "fit_resample"),
    "anchored, mnist": case(images, AnchoredGANSampler, "mnist", 1, "fit_resample"),
    "anchored, scenes at 64 pixels, fit": case(images, AnchoredGANSampler, "scenes", 1, "fit"),
    "anchored, scenes at 256 pixels, fit": case(images, AnchoredGANSampler, "scenes", 4, "fit"),
    "anchored, scenes at 256 pixels": case(images, AnchoredGANSampler, "scenes", 4, "fit_resample"),
    "ResampledDataset, 60,000 images of 224 pixels, 100 batches": lazy,
    "MFC-GAN, 120 small classes of 224 pixels, fit of 5 steps": many_small_classes,
    "HexaGAN, 256-pixel grey images, 5 steps": hexagan_at_its_limit,
    "EOS, 1,000 classes": eos,
    "compare_samplers, 1,000 classes": comparison,
}


def megabytes(field: str) -> float:
    (kilobytes,) = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def measure(name: str, data: Path) -> dict[str, float]:
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # torch imports a second's worth for its first optimiser
    imports, run = megabytes("VmRSS"), CASES[name](data)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak that making the data reached
    start = time.perf_counter()
    run()
    return {"seconds": time.perf_counter() - start, "peak_mb": megabytes("VmHWM") - imports}


def main() -> None:
    args = parse_arguments(__doc__, CASES)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in args.samplers:
            try:
                scores = pool.submit(measure, name, args.data).result()
            except ModuleNotFoundError as error:
                print(f"{name} is skipped: {error}")
            else:
                record("speed", {"set": "", "sampler": name, "run": 0}, scores)


if __name__ == "__main__":
    main()
