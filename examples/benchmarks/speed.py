"""Time and peak memory of fit_resample as the data grows, each in a new process. Linux only."""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch.utils.flop_counter import FlopCounterMode

from imbgan import AnchoredGANSampler, Callback, MFCGANSampler, Training

from datasets import cut_classes, load_images, load_table
from results import parse_arguments, record

SAMPLERS = {"MFC-GAN": MFCGANSampler, "anchored": AnchoredGANSampler}
CASES = ["mnist / 10", "mnist", "scenes at 128x128", "adult", "adult x 10"]


class Stopwatch(Callback):
    def on_train_begin(self, training: Training) -> None:
        self.began_ = self.last_ = time.perf_counter()

    def on_report(self, training: Training) -> None:
        previous, self.last_ = self.last_, time.perf_counter()
        steps = np.diff([0, *(entry["step"] for entry in training.history)])[-1]
        self.step_seconds_ = (self.last_ - previous) / steps


class FlopsInAStep(Callback):
    def on_report(self, training: Training) -> None:
        with FlopCounterMode(display=False) as counter:
            training.stepper(training.stages[-1])
        self.flops_ = counter.get_total_flops()


def load(data: Path, case: str) -> tuple[Any, np.ndarray]:
    if case.startswith("adult"):
        X, y = load_table(data, "adult")
        times = 10 if case.endswith("10") else 1
        return pd.concat([X] * times), np.tile(y, times)
    X, y = load_images(data, case.split()[0])[:2]
    if case.endswith("/ 10"):
        X, y = X[::10], y[::10]
    if case.endswith("128"):
        X = X.repeat(2, axis=1).repeat(2, axis=2)
    kept = cut_classes(y, 0)[0]
    return X[kept], y[kept]


def megabytes(field: str) -> float:
    (kilobytes,) = re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def matrix_product_rate() -> float:
    """The best of several large float32 products, in operations a second."""
    matrix, seconds = torch.ones(1024, 1024), []
    for _ in range(10):
        start = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - start)
    return 2 * 1024**3 / min(seconds)


def measure(data: Path, case: str, name: str) -> dict[str, float]:
    torch.set_num_threads(1)
    imports = megabytes("VmRSS")
    X, y = load(data, case)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak that loading reached
    watch, start = Stopwatch(), time.perf_counter()
    X_res, _ = SAMPLERS[name](callbacks=[watch], device="cpu", random_state=0).fit_resample(X, y)
    seconds, peak = time.perf_counter() - start, megabytes("VmHWM")
    counter = FlopsInAStep()
    SAMPLERS[name](n_steps=1, callbacks=[counter], device="cpu").fit(X, y)
    rate = matrix_product_rate()
    return {
        "rows": len(y),
        "training_seconds": watch.last_ - watch.began_,
        "other_seconds": seconds - (watch.last_ - watch.began_),
        "output_mb": (X_res.nbytes if X.ndim > 2 else X_res.memory_usage(deep=True).sum()) / 1e6,
        "peak_mb": peak - imports,
        "share_of_rate": counter.flops_ / watch.step_seconds_ / rate,
        "gflops": rate / 1e9,
    }


def main() -> None:
    args = parse_arguments(__doc__, SAMPLERS, CASES)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for case in args.sets:
            for name in args.samplers:
                scores = pool.submit(measure, args.data, case, name).result()
                record("speed", {"set": case, "sampler": name, "run": 0}, scores)


if __name__ == "__main__":
    main()
