"""Draw the manual's pictures into a folder, from made-up data and that of scikit-learn.

python examples/pictures.py docs/pictures
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from imblearn.pipeline import make_pipeline
from sklearn.calibration import CalibrationDisplay
from sklearn.datasets import (
    load_breast_cancer,
    load_digits,
    load_sample_images,
    make_classification,
)
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.image import extract_patches_2d
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import KNNImputer
from sklearn.linear_model import LogisticRegression

import imbgan
from imbgan import AnchoredGANSampler, CNNClassifier, MFCGANSampler, ResampledClassifier

import made_up_parts

N_CROPS, N_ROWS, N_FOLDS = 600, 1500, 5
N_EPOCHS = 20
TREES = HistGradientBoostingClassifier(max_iter=60, early_stopping=False)


def made_up_table(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    return make_classification(n_rows, n_informative=5, weights=[0.95], flip_y=0.03, random_state=0)


def images() -> Any:
    temple, flower = (photograph[::2, 100:540:2] for photograph in load_sample_images().images)
    sizes = N_CROPS, 30
    crops = [
        extract_patches_2d(photograph, (96, 96), max_patches=n, random_state=0)
        for photograph, n in zip([temple, flower], sizes, strict=True)
    ]
    X, y = np.concatenate(crops), np.repeat(["temple", "flower"], sizes)
    return imbgan.plot_images(
        X, y, *AnchoredGANSampler(random_state=0).fit(X, y).sample(4), n_images=4
    )


def inspection() -> Any:
    with tempfile.TemporaryDirectory() as folder:
        made_up_parts.main(Path(folder))
        X, y = imbgan.load_image_folder(folder, pattern="*_?.png")
    return imbgan.plot_transplants(
        imbgan.TransplantSampler(random_state=0).fit(X, y), X, n_defects=6
    )


def tables() -> Any:
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X_new, y_new = MFCGANSampler(random_state=0).fit(X, y).sample(1000)
    return imbgan.plot_columns(X, y, X_new, y_new, columns=X.columns[[1, 3, 6, 13]])[0]


def decisions() -> Any:
    (X, y), (_, ax) = made_up_table(16 * N_ROWS), plt.subplots(figsize=(6, 4), layout="constrained")
    sampler, train = MFCGANSampler(random_state=0), np.arange(len(y)) % 6 == 0
    for name, model in {
        "plain pipeline": make_pipeline(sampler, TREES),
        "ResampledClassifier": ResampledClassifier(sampler, TREES, random_state=0),
    }.items():
        model.fit(X[train], y[train])
        CalibrationDisplay.from_estimator(model, X[~train], y[~train], n_bins=8, name=name, ax=ax)
    ax.set(xlabel="predicted risk", ylabel="share that are of the rare class")
    ax.legend(loc="upper left")
    return ax


def operating_point() -> Any:
    aim = imbgan.OperatingPoint(false_alarms=0.02)
    model = ResampledClassifier(MFCGANSampler(), TREES, scoring=aim, random_state=0)
    return imbgan.plot_operating_point(model.fit(*made_up_table(3 * N_ROWS)))


def evaluation() -> Any:
    sampler = MFCGANSampler(random_state=0)
    entries = {
        "MFC-GAN": sampler,
        "MFC-GAN, tuned": ResampledClassifier(sampler, TREES, random_state=0),
    }
    print(comparison := imbgan.compare_samplers(entries, TREES, *made_up_table(N_ROWS), cv=N_FOLDS))
    return imbgan.plot_comparison(comparison)


def classifiers() -> Any:
    digits, cnn = load_digits(), CNNClassifier(max_epochs=N_EPOCHS, random_state=0)
    kept = ~np.isin(digits.target, [3, 8]) | (np.arange(1797) < 150)
    entries = {
        "none": cnn,
        "adjusted loss": CNNClassifier(max_epochs=N_EPOCHS, logit_adjustment=1, random_state=0),
        "balanced batches": CNNClassifier(
            max_epochs=N_EPOCHS, callbacks=[imbgan.BalancedBatches()], random_state=0
        ),
        "two phases": imbgan.TwoPhaseClassifier(cnn, random_state=0),
        "EOS": imbgan.EOSClassifier(cnn, random_state=0),
    }
    data = digits.images[kept], digits.target[kept]
    comparison = imbgan.compare_samplers(entries, cnn, *data, cv=N_FOLDS, baselines=False)
    return imbgan.plot_comparison(comparison)


def labels() -> Any:
    digits = load_digits()
    kinds = {"even": [0, 2, 4, 6, 8], "has a loop": [0, 6, 8, 9], "seven": [7]}
    y = pd.DataFrame({name: np.isin(digits.target, kind) for name, kind in kinds.items()})
    sampler = imbgan.MultilabelSampler(AnchoredGANSampler(random_state=0)).fit(digits.images, y)
    return imbgan.plot_images(digits.images, y, *sampler.sample(dict.fromkeys(y, 6)), n_images=6)


def missing() -> Any:
    X = load_breast_cancer().data
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    is_hidden = np.random.default_rng(0).random(X.shape) < 0.2
    _, axes = plt.subplots(1, 2, figsize=(7, 3.4), sharey=True, layout="constrained")
    for ax, imputer in zip(
        axes, [KNNImputer(), imbgan.HexaGANImputer(random_state=0)], strict=True
    ):
        filled = imputer.fit_transform(np.where(is_hidden, np.nan, X))
        ax.plot(X[is_hidden], filled[is_hidden], ".", markersize=2)
        ax.axline((0, 0), slope=1, color="0.5", linewidth=1)
        ax.set(title=type(imputer).__name__, xlabel="hidden value, standardised")
    axes[0].set_ylabel("filled value")
    return axes[0]


def text() -> Any:
    """Made-up messages: each class favours its own part of a vocabulary."""
    rng, y = np.random.default_rng(0), np.repeat([0, 1], [950, 50])
    words = (rng.zipf(1.3, (1000, 12)) + 7 * y[:, None] * (rng.random((1000, 12)) < 0.3)) % 3000
    messages = [" ".join(f"word{number}" for number in row) for row in words]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    edits = {"edits": imbgan.TextAugmentSampler(random_state=0)}
    return imbgan.plot_comparison(imbgan.compare_samplers(edits, model, messages, y, cv=N_FOLDS))


def main() -> None:
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    pages = images, inspection, tables, decisions, evaluation, classifiers, labels, missing, text
    for draw in (*pages, operating_point):
        draw().figure.savefig(folder / f"{draw.__name__}.png", dpi=90)
        plt.close()


if __name__ == "__main__":
    main()
