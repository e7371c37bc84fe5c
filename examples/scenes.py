"""Do per-class DCGAN images help a scene classifier more than classic augmentation does?

Usage: python scenes.py DATA, with DATA as in docs/benchmarks.md.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from imbgan import CNNClassifier, DCGANSampler, plot_images, plot_losses

from benchmarks.datasets import load_images
from benchmarks.rivals import augment

PICTURE = Path("scenes.png")
N_RUNS = 2


def main() -> None:
    X, y, X_test, y_test = load_images(Path(sys.argv[1]), "scenes")
    sampler = DCGANSampler(random_state=0).fit(X, y)
    parts = {
        "original": (X, y),
        "classic": (augment(X, np.random.default_rng(0), seed=0), y),
        "GAN": sampler.sample(len(y) // len(sampler.classes_)),
    }
    for mixture in [
        "original",
        "original + classic",
        "original + GAN",
        "original + classic + GAN",
        "GAN",
    ]:
        images, labels = map(
            np.concatenate, zip(*map(parts.get, mixture.split(" + ")), strict=True)
        )
        models = (CNNClassifier(random_state=run).fit(images, labels) for run in range(N_RUNS))
        scores = [model.score(X_test, y_test) for model in models]
        print(f"{mixture:26} accuracy {np.mean(scores):.3f}  {np.round(scores, 3)}", flush=True)

    figure, axes = plt.subplot_mosaic(
        [["classic", "GAN"], ["loss", "loss"]], figsize=(14, 8), layout="constrained"
    )
    for name in ("classic", "GAN"):
        plot_images(X, y, *parts[name], n_images=5, ax=axes[name]).set_title(name)
    plot_losses(sampler, ax=axes["loss"])
    figure.savefig(PICTURE)
    print(f"Samples and losses are in {PICTURE.resolve()}")


if __name__ == "__main__":
    main()
