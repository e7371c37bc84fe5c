"""Time and peak memory on inputs of awkward shapes, each in a new process. Linux only."""

import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeClassifier

import imbgan

from speed import megabytes

RNG = np.random.default_rng(0)


def many_categories() -> Callable[[], Any]:
    X = pd.DataFrame(RNG.integers(0, 100, (10**6, 20), dtype=np.int8)).astype("category")
    y = RNG.random(len(X)) < 0.1
    return lambda: imbgan.MFCGANSampler(random_state=0).fit_resample(X, y)


def many_columns() -> Callable[[], Any]:
    X, y = RNG.normal(size=(2000, 2000)), np.arange(2000) < 200
    return lambda: imbgan.MFCGANSampler(random_state=0).fit_resample(X, y)


def many_small_classes() -> Callable[[], Any]:
    y = np.arange(120).repeat([70] + [6] * 119)
    X = RNG.integers(0, 256, (len(y), 224, 224, 3), dtype=np.uint8)

    def run() -> str:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "sampler.pt"
            sampler = imbgan.MFCGANSampler(n_steps=5, random_state=0).fit(X, y)
            sampler.save(path)
            return f"{X.nbytes / 1e6:.0f} MB save as {path.stat().st_size / 1e6:.0f}"

    return run


def hexagan_at_its_limit() -> Callable[[], Any]:
    X, y = RNG.integers(0, 256, (60, 256, 256), dtype=np.uint8), np.arange(60) < 10
    return lambda: imbgan.HexaGANSampler(n_steps=5, random_state=0).fit_resample(X, y)


def thousand_classes() -> tuple[np.ndarray, np.ndarray]:
    y = np.arange(1000).repeat([200] + [10] * 999)
    return RNG.normal(size=(1000, 8, 8))[y] + RNG.normal(size=(len(y), 8, 8)), y


def eos() -> Callable[[], Any]:
    X, y = thousand_classes()
    return lambda: imbgan.EOSClassifier(imbgan.CNNClassifier(max_epochs=2)).fit(X, y)


def comparison() -> Callable[[], Any]:
    X, y = thousand_classes()

    def run() -> str:
        flat = X.reshape(len(X), -1)
        result = imbgan.compare_samplers(
            {"none": None}, RidgeClassifier(), flat, y, baselines=False
        )
        return f"{result.folds['none']['fit_time'].sum():.1f} s of it in fits"

    return run


CASES = {
    "1M rows of 20 hundred-value categories": many_categories,
    "2,000 rows of 2,000 numbers": many_columns,
    "120 classes of about six 224-pixel images, 5 steps": many_small_classes,
    "HexaGAN on 256-pixel grey images, 5 steps": hexagan_at_its_limit,
    "EOS on 1,000 classes": eos,
    "compare_samplers on 1,000 classes": comparison,
}


def measure(name: str) -> str:
    imports, run = megabytes("VmRSS"), CASES[name]()
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak that making the data reached
    start, result = time.perf_counter(), run()
    seconds, peak = time.perf_counter() - start, megabytes("VmHWM") - imports
    return f"{name:55}{seconds:7.1f} s{peak:7.0f} MB  {result if isinstance(result, str) else ''}"


def main() -> None:
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in CASES:
            if all(word in name for word in sys.argv[1:]):
                print(pool.submit(measure, name).result(), flush=True)


if __name__ == "__main__":
    main()
