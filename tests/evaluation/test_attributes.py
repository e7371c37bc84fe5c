"""A multi-label y, through every report and plot."""

import matplotlib.pyplot as plt
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from imbgan import (
    AnchoredGANSampler,
    MultilabelSampler,
    compare_samplers,
    per_class_report,
    plot_images,
    quality_report,
)

from support import bars, quick, small_cnn

X, kinds = bars((70, 12, 12))
y = pd.DataFrame({"across": kinds != 1, "down": kinds != 0})
SAMPLER = MultilabelSampler(quick(AnchoredGANSampler))


def test_comparison():
    found = compare_samplers({"anchored": SAMPLER}, small_cnn(max_epochs=8), X, y, cv=2)
    assert {"copies", "tuned threshold", "adjusted loss", "augmentation"} < set(found)
    assert found["anchored"]["balanced_accuracy"] > 0.9


def test_per_class_report():
    said = y.to_numpy()[::-1].astype(int)
    report = per_class_report(y, said)
    assert [report[name]["f1"] for name in y] == pytest.approx(f1_score(y, said, average=None))
    assert report["down"]["support"] == 24


def test_quality_report():
    upright = kinds == 1
    report = quality_report(X, y, X[kinds == 0][:12], y[upright])
    assert list(report) == ["down"]
    assert "mislabelled" in report["down"]["flags"]
    assert "mislabelled" not in quality_report(X, y, X[upright], y[upright])["down"]["flags"]


def test_plot_images():
    ax = plot_images(X, y, *SAMPLER.fit(X, y).sample(8))
    assert [label.get_text() for label in ax.get_yticklabels()] == ["across (n=82)", "down (n=24)"]
    assert len(ax.patches) == 1
    plt.close()
