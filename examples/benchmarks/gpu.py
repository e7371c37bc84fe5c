"""Print two tables: the speed of default fits on each device, and what a full-size GAN is worth.

With --device cpu and a few --steps, it only shows that the script runs.
"""

import argparse
import dataclasses
import time
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from imbgan import (
    AnchoredGANSampler,
    Callback,
    CNNClassifier,
    MFCGANSampler,
    ResNetBackbone,
    Training,
    quality_report,
)

from datasets import cut_classes, load_images, load_table
from entries import COPIES, seeded


class Stopwatch(Callback):
    def on_train_begin(self, training: Training) -> None:
        self.start_ = time.perf_counter()

    def on_train_end(self, training: Training) -> None:
        self.rate_ = training.step / (time.perf_counter() - self.start_)


def eager(kind: Any) -> Any:
    class Method(kind.method):
        def default_settings(self) -> Any:
            return dataclasses.replace(super().default_settings(), graph_replay=False)

    return type(kind.__name__, (kind,), {"method": Method})


def timed(call: Any, *data: Any) -> float:
    call(*data)  # the first call starts the device
    start = time.perf_counter()
    call(*data)
    return time.perf_counter() - start


def print_speeds(images: tuple, table: tuple, device: str, **length: Any) -> None:
    print("| Seconds (steps a second) | One CPU core | Eager | Graph replay |\n|---|---|---|---|")
    for name, kind, data in [
        ("MFC-GAN, images", MFCGANSampler, images),
        ("Anchored, images", AnchoredGANSampler, images),
        ("MFC-GAN, adult", MFCGANSampler, table),
    ]:
        cells = []
        for each, where in [(kind, "cpu"), (eager(kind), device), (kind, device)]:
            sampler = each(device=where, callbacks=[watch := Stopwatch()], random_state=0, **length)
            cells.append(f"{timed(sampler.fit_resample, *data):.2f} ({watch.rate_:,.0f})")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    cpu, gpu = (timed(CNNClassifier(device=where).fit, *images) for where in ("cpu", device))
    print(f"| CNNClassifier.fit | {cpu:.2f} | {gpu:.2f} | |\n")


def print_scores(data: tuple[np.ndarray, ...], args: argparse.Namespace, **length: Any) -> None:
    (X, y, X_test, y_test), settings = data, {"device": args.device, **length}
    kept, rare = cut_classes(y, 0)
    resnet = {"architecture": "resnet", "width": args.width // 2, "augmentation": 1, "mirror": True}
    networks = [CNNClassifier(device=args.device, random_state=0, **own) for own in ({}, resnet)]
    judge = seeded(networks[1], 0).fit(X, y)
    samplers = {
        "Nothing": None,
        "Copies": COPIES,
        "No sampler, adjusted loss": None,
        "MFCGANSampler": MFCGANSampler(**settings),
        "AnchoredGANSampler": AnchoredGANSampler(**settings),
        "Full-size": MFCGANSampler(backbone=ResNetBackbone(width=args.width), **settings),
        "Uncut data": None,
    }
    if args.pretrained:
        backbone = ResNetBackbone(width=args.width, pretrained=args.pretrained)
        samplers["Full-size, frozen critic"] = MFCGANSampler(backbone=backbone, **settings)
    print("| | Seconds | Right class | Copying | Small CNN | ResNet |\n|---|---|---|---|---|---|")
    for name, sampler in samplers.items():
        rows, start = (X, y) if name == "Uncut data" else (X[kept], y[kept]), time.perf_counter()
        if sampler is not None:
            rows = (sampler := seeded(sampler, 0)).fit_resample(*rows)
        cells = [f"{time.perf_counter() - start:.1f}", "", ""]
        if hasattr(sampler, "sample"):
            new = sampler.sample(dict.fromkeys(rare.tolist(), 200))
            flags = [row["flags"] for row in quality_report(X[kept], y[kept], *new).values()]
            cells[1:] = f"{judge.score(*new):.2f}", str(any("copying" in own for own in flags))
        for network in networks:
            network.set_params(logit_adjustment="adjusted" in name).fit(*rows)
            cells.append(f"{balanced_accuracy_score(y_test, network.predict(X_test)):.3f}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with images/ and tables/")
    parser.add_argument("--set", default="cifar10")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--pretrained", help="also try this network as a frozen critic")
    args = parser.parse_args()
    data, length = load_images(args.data, args.set), {"n_steps": args.steps or "auto"}
    kept = cut_classes(data[1], 0)[0]
    images = data[0][kept], data[1][kept]
    print_speeds(images, load_table(args.data, "adult"), args.device, **length)
    print_scores(data, args, **length)


if __name__ == "__main__":
    main()
