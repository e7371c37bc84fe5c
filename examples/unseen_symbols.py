"""Learn how line drawings vary from some symbols, then vary five examples each of new ones.

Usage: python unseen_symbols.py DATA, with DATA as in docs/benchmarks.md. Omniglot's training and
test symbols come from different alphabets.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from imbgan import AnchoredGANSampler, CNNClassifier, DAGANSampler, plot_images

from benchmarks.datasets import load_images
from benchmarks.rivals import augment

PICTURE = Path("unseen_symbols.png")
N_SYMBOLS, N_EXAMPLES, N_VARIANTS = 200, 5, 30
N_RUNS = 2


def few_examples(y: np.ndarray, run: int) -> tuple[np.ndarray, np.ndarray]:
    """Choose symbols, and split the drawings of each into a few to learn from and the rest."""
    rng = np.random.default_rng(run)
    symbols = rng.choice(np.unique(y), N_SYMBOLS, replace=False)
    drawings = np.stack([rng.permutation(np.flatnonzero(y == symbol)) for symbol in symbols])
    return drawings[:, :N_EXAMPLES].ravel(), drawings[:, N_EXAMPLES:].ravel()


def main() -> None:
    X_known, y_known, X, y = load_images(Path(sys.argv[1]), "omniglot")
    dagan = DAGANSampler(random_state=0).fit(X_known, y_known)
    anchored = AnchoredGANSampler(random_state=0).fit(X_known, y_known)
    ways = {
        "copies": lambda few: few.repeat(N_VARIANTS, 0),
        "classic": lambda few: augment(few.repeat(N_VARIANTS, 0), np.random.default_rng(0), seed=0),
        "DAGAN": lambda few: dagan.vary(few, N_VARIANTS),
        "anchored GAN": lambda few: anchored.vary(few, N_VARIANTS),
    }
    for name, vary in ways.items():
        scores = []
        for run in range(N_RUNS):
            train, test = few_examples(y, run)
            images, labels = (
                np.r_[X[train], vary(X[train])],
                np.r_[y[train], y[train].repeat(N_VARIANTS)],
            )
            model = CNNClassifier(random_state=run).fit(images, labels)
            scores.append(model.score(X[test], y[test]))
        print(f"{name:14} accuracy {np.mean(scores):.3f}  {np.round(scores, 3)}", flush=True)

    shown = few_examples(y, 0)[0][: 8 * N_EXAMPLES]
    figure, axes = plt.subplots(1, 2, figsize=(14, 6), layout="constrained")
    for ax, (name, sampler) in zip(
        axes, {"DAGAN": dagan, "anchored GAN": anchored}.items(), strict=True
    ):
        variants = sampler.vary(X[shown])
        plot_images(X[shown], y[shown], variants, y[shown], n_images=N_EXAMPLES, ax=ax).set_title(
            name
        )
    figure.savefig(PICTURE)
    print(f"Real drawings and their variants are in {PICTURE.resolve()}")


if __name__ == "__main__":
    main()
