"""Small data and short fits, so that the manual's code runs as it is written."""

import dataclasses
import runpy
from pathlib import Path

import joblib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from imbgan.samplers._estimator import GANEstimator

from support import bars


@pytest.fixture(autouse=True)
def short_fits(monkeypatch, tmp_path):
    usual = GANEstimator._settings

    def capped(self, defaults):
        settings = usual(self, defaults)
        return dataclasses.replace(settings, n_steps=min(settings.n_steps, 2), batch_size=8)

    monkeypatch.setattr(GANEstimator, "_settings", capped)
    monkeypatch.setattr("imbgan.cnn._classifier.MAX_EPOCHS", 1)
    monkeypatch.setattr("imbgan.evaluation._remedies.FOREST_TREES", 5)
    # Two steps teach nothing, so the search for the change at fault would only take time,
    # and no region is found that could pass for a defect.
    monkeypatch.setattr("imbgan.synthesis._class_check._weaken", lambda *_: None)
    monkeypatch.setattr("imbgan.methods.transplant._method.find_whole", lambda *_: [])
    monkeypatch.chdir(tmp_path)
    with joblib.parallel_config(backend="sequential"):  # a worker would not see the patches
        yield
    plt.close("all")


@pytest.fixture
def photos(tmp_path):
    for number, (image, label) in enumerate(zip(*bars((48, 24)), strict=True)):
        (folder := tmp_path / "photos" / f"class{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / f"patient{number // 3}_{number}.jpg")


@pytest.fixture
def inspected_parts(tmp_path):
    main = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "made_up_parts.py"))["main"]
    main.__globals__["N_PARTS"] = {"good": 15, "pit": 6}
    main(tmp_path / "parts")


@pytest.fixture
def adult(tmp_path):
    rng, is_rich = np.random.default_rng(0), np.arange(200) < 40
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 50, 200) + 20 * is_rich,
            "job": rng.choice(["clerk", "nurse", "driver"], 200),
            "income": np.where(is_rich, ">50K", "<=50K"),
        }
    )
    frame.to_csv(tmp_path / "adult.csv", index=False)
    payments = {"Time": rng.random(200), "Amount": frame["age"], "Class": 1 * is_rich}
    pd.DataFrame(payments).to_csv(tmp_path / "payments.csv", index=False)
    return frame
