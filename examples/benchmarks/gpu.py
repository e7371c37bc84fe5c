"""Print two tables: the speed of default fits on each device, and what a full-size GAN is worth.

With --device cpu and a few --steps, it only shows that the script runs.
"""

import argparse
import dataclasses
import itertools
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import balanced_accuracy_score

from imbgan import (
    ACGANSampler,
    AnchoredGANSampler,
    Callback,
    CNNClassifier,
    ConvBackbone,
    DCGANSampler,
    FSCGANSampler,
    MFCGANSampler,
    ResNetBackbone,
    Training,
    quality_report,
)

from datasets import cut_classes, load_images, load_table
from entries import COPIES, seeded, small_cnn

ADJUSTED, UNCUT = "No sampler, adjusted loss", "Uncut data"
N_SEEDS = 3  # of the small CNN
RESNET_ROWS = 2000 * 128  # that it sees in all, so that no sampler gains by a longer training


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
    start = time.perf_counter()
    call(*data)
    return time.perf_counter() - start


def speed_lines(images: tuple, table: tuple, args: argparse.Namespace) -> Iterator[str]:
    def cell(kind: Any, data: tuple, device: str, **settings: Any) -> str:
        sampler = kind(device=device, callbacks=[watch := Stopwatch()], random_state=0, **settings)
        sampler.set_params(n_steps=10).fit_resample(*data)  # starts the device and its libraries
        seconds = timed(sampler.set_params(n_steps=args.steps or "auto").fit_resample, *data)
        return f"{seconds:.2f} ({watch.rate_:,.0f})"

    yield "| Seconds (steps a second) | One CPU core | CUDA, eager | CUDA |\n|---|---|---|---|"
    for name, kind, data, backbone in [
        (f"Small MFC-GAN, {args.set}", MFCGANSampler, images, ConvBackbone()),
        (f"Anchored, {args.set}", AnchoredGANSampler, images, "auto"),
        ("MFC-GAN, adult", MFCGANSampler, table, "auto"),
    ]:
        ways = (kind, "cpu"), (eager(kind), args.device), (kind, args.device)
        cells = [cell(each, data, device, backbone=backbone) for each, device in ways]
        yield f"| {name} | {' | '.join(cells)} |"
    full_size = cell(MFCGANSampler, images, args.device, backbone=ResNetBackbone(width=args.width))
    yield f"| Full-size MFC-GAN, {args.set} | | | {full_size} |"
    cpu, gpu = (timed(small_cnn(device=where).fit, *images) for where in ("cpu", args.device))
    yield f"| `CNNClassifier.fit`, {args.set} | {cpu:.2f} | | {gpu:.2f} |\n"


def twice_the_largest(y: np.ndarray) -> dict[int, int]:
    return dict.fromkeys(np.unique(y).tolist(), 2 * int(np.bincount(y).max()))


def build_samplers(args: argparse.Namespace) -> dict[str, Any]:
    def gan(kind: Any, **own: Any) -> Any:
        backbone = ResNetBackbone(width=args.width)
        sampler = kind(**{"backbone": backbone, **own}, device=args.device, memory=args.memory)
        return sampler.set_params(n_steps=args.steps or sampler.n_steps, random_state=args.run)

    samplers = {
        "Nothing": None,
        "Copies": seeded(COPIES, args.run),
        ADJUSTED: None,
        "Small MFC-GAN": gan(MFCGANSampler, backbone=ConvBackbone()),
        "Anchored": gan(AnchoredGANSampler, backbone="auto"),
        "Full-size MFC-GAN": gan(MFCGANSampler),
        "Three times the steps": gan(MFCGANSampler, n_steps=24_000),
        "Rows for every class": gan(
            MFCGANSampler, sampling_strategy=twice_the_largest, real_fraction=0.3
        ),
        "Full-size AC-GAN": gan(ACGANSampler),
        "Full-size FSC-GAN": gan(FSCGANSampler),
        "Full-size DCGAN": gan(DCGANSampler),
        UNCUT: None,
    }
    return {name: samplers[name] for name in args.samplers or samplers}


def score_lines(data: tuple[np.ndarray, ...], args: argparse.Namespace) -> Iterator[str]:
    X, y, X_test, y_test = data
    kept, rare = cut_classes(y, args.run)

    def fit_resnet(rows: tuple, **settings: Any) -> CNNClassifier:
        return CNNClassifier(
            architecture="resnet",
            width=args.width // 4,
            augmentation=1,
            mirror=X.ndim == 4,  # photographs
            batch_size=128,
            max_epochs=1 if args.steps else round(RESNET_ROWS / len(rows[1])),
            **settings,
        ).fit(*rows)

    def accuracy(*networks: CNNClassifier) -> str:
        scores = [balanced_accuracy_score(y_test, each.predict(X_test)) for each in networks]
        return f"{np.mean(scores):.3f}".removeprefix("0")

    def judge_samples(sampler: Any) -> list[str]:
        try:
            new = sampler.sample(dict.fromkeys(rare.tolist(), 400 // len(rare)))
        except ValueError as error:  # the class check refuses a generator's swapped classes
            return ["", str(error).partition(":")[0]]
        report = quality_report(X[kept], y[kept], *new).values()
        flags = sorted({flag for row in report for flag in row["flags"]})
        return [f"{judge.score(*new):.2f}".removeprefix("0"), ", ".join(flags)]

    judge = fit_resnet((X, y), logit_adjustment=1, device=args.device, random_state=0)
    yield "| | Right class | Flags | Small CNN | ResNet |\n|---|---|---|---|---|"
    for name, sampler in build_samplers(args).items():
        rows, cells = (X, y) if name == UNCUT else (X[kept], y[kept]), ["", ""]
        if sampler is not None:
            rows = sampler.fit_resample(*rows)
        if hasattr(sampler, "sample"):
            cells = judge_samples(sampler)
        settings = {"logit_adjustment": name == ADJUSTED, "device": args.device}
        small = [small_cnn(random_state=seed, **settings).fit(*rows) for seed in range(N_SEEDS)]
        cells += [accuracy(*small), accuracy(fit_resnet(rows, random_state=0, **settings))]
        yield f"| {name} | {' | '.join(cells)} |"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with images/ and tables/")
    parser.add_argument("--only", choices=["speeds", "scores"])
    parser.add_argument("--set", default="cifar10")
    parser.add_argument("--run", type=int, default=0, help="chooses the rare classes and the seed")
    parser.add_argument("--samplers", nargs="+", help="rows of the table of scores")
    parser.add_argument("--memory", help="a folder in which to keep the trained GANs")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--width", type=int, default=128)
    return parser


def main() -> None:
    args = build_parser().parse_args()
    data, tables = load_images(args.data, args.set), []
    if args.only != "scores":
        kept = cut_classes(data[1], args.run)[0]
        images = data[0][kept], data[1][kept]
        tables.append(speed_lines(images, load_table(args.data, "adult"), args))
    if args.only != "speeds":
        tables.append(score_lines(data, args))
    for line in itertools.chain(*tables):
        print(line, flush=True)


if __name__ == "__main__":
    main()
