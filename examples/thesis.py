"""Draw real, AC-GAN, FSC-GAN and MFC-GAN images side by side, and score each class.

python thesis.py DATA mnist --full-size

DATA is as in docs/benchmarks.md. Two classes are cut to 50 images, and framed in red. A set whose
labels are columns of 0s and 1s, such as faces with glasses, is used as it is. The full-size GANs'
images get no random moves.
"""

import argparse
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from imbgan import (
    ACGANSampler,
    CNNClassifier,
    ConvBackbone,
    FSCGANSampler,
    GANSampler,
    MFCGANSampler,
    MultilabelSampler,
    ResNetBackbone,
    SampleRecorder,
    per_class_report,
)

from benchmarks.datasets import cut_classes, load_images

GANS = {"AC-GAN": ACGANSampler, "FSC-GAN": FSCGANSampler, "MFC-GAN": MFCGANSampler}
N_SHOWN = 6


def show_classes(sampler: GANSampler, X: np.ndarray, y: np.ndarray) -> tuple[tuple, list]:
    """Show the generator's own images. ``sample`` would refuse the wrong ones."""
    recorder = SampleRecorder(every=sys.maxsize, n_rows=N_SHOWN)
    resampled = sampler.set_params(callbacks=[recorder]).fit_resample(X, y)
    images, labels = recorder.samples_[max(recorder.samples_)]
    return resampled, [images[labels == label] for label in sampler.classes_]


def show_attributes(sampler: GANSampler, X: np.ndarray, y: np.ndarray) -> tuple[tuple, list]:
    resampled = (outer := MultilabelSampler(sampler)).fit_resample(X, y)
    return resampled, [outer.sample({column: N_SHOWN})[0] for column in range(y.shape[1])]


def draw(blocks: dict[str, list[np.ndarray]], sizes: np.ndarray, path: Path) -> None:
    size = 3.2 * len(blocks), 0.55 * len(sizes) + 0.4
    figure, axes = plt.subplots(len(sizes), len(blocks), figsize=size, layout="constrained")
    for column, (title, classes) in zip(axes.T, blocks.items(), strict=True):
        column[0].set_title(title)
        for label, (ax, images) in enumerate(zip(column, classes, strict=True)):
            ax.imshow(np.hstack(images), cmap="gray", vmin=0, vmax=255)
            ax.set(xticks=[], yticks=[], ylabel=label if title == "real" else None)
            if sizes[label] < sizes.max() / 2:
                ax.spines[:].set(color="red", linewidth=2.5)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("set")
    parser.add_argument("--full-size", action="store_true", help="ResNetBackbone; it wants a GPU")
    parser.add_argument("--steps", type=int)
    args = parser.parse_args()

    X, y, X_test, y_test = load_images(args.data, args.set)
    kept = cut_classes(y, 0)[0] if y.ndim == 1 else slice(None)
    X, y = X[kept], y[kept]
    has = np.eye(y.max() + 1, dtype=bool)[y] if y.ndim == 1 else y == 1
    blocks = {"real": [X[rows][:N_SHOWN] for rows in has.T]}
    training = {"no sampler": (X, y)}
    for name, kind in GANS.items():
        backbone = ResNetBackbone(output_moves=0) if args.full_size else ConvBackbone()
        sampler = kind(backbone=backbone, n_steps=args.steps or "auto", random_state=0)
        show = show_classes if y.ndim == 1 else show_attributes
        training[name], blocks[name] = show(sampler, X, y)
    draw(blocks, has.sum(axis=0), picture := Path(f"thesis_{args.set}.png"))
    for name, rows in training.items():
        said = CNNClassifier(random_state=0).fit(*rows).predict(X_test)
        print(f"{name}\n{per_class_report(y_test, said)}\n", flush=True)
    print(f"The images are in {picture.resolve()}")


if __name__ == "__main__":
    main()
