"""Each page's code runs from top to bottom, given the data that its text takes for granted."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils.data import TensorDataset

import imbgan

from support import bars, table

ROOT = Path(__file__).parents[2]
TEXTS = {
    path.stem: path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
ON_IMAGES = ["classifiers", "design"]
NEEDS = {
    "scaling": "dask",
    "images": "imagecodecs",
    "inspection": "imagecodecs",
    "shipping": "imagecodecs",
    "tables": "lightgbm",
}


def given(page):
    images, labels = bars((48, 24))
    X, y = (images, labels) if page in ON_IMAGES else table((120, 30))
    if page == "missing":
        X[::7, 1] = np.nan
    if page in ("missing", "labels"):
        y[::5] = -1
    return {
        "__name__": f"page_{page}",
        "X": X,
        "y": y,
        "images": images,
        "labels": labels,
        "dataset": TensorDataset(torch.from_numpy(images), torch.from_numpy(labels)),
        "faces": images,
        "attributes": pd.DataFrame({"glasses": labels, "smile": np.arange(len(labels)) % 2}),
        "messages": [["see you at noon", "win a free prize"][label] for label in labels],
        "MyModule": torch.nn.Identity,
    }


@pytest.mark.usefixtures("photos", "inspected_parts", "adult")
@pytest.mark.parametrize("page", [name for name, text in TEXTS.items() if BLOCK.search(text)])
def test_the_code_runs(page):
    if page in NEEDS:
        pytest.importorskip(NEEDS[page])
    names = given(page)
    for block in BLOCK.findall(TEXTS[page]):
        exec(compile(block, page, "exec"), names)
    if page == "design":
        assert np.bincount(names["y_new"]).tolist() == [5, 5]
        assert np.bincount(names["y_res"]).tolist() == [48, 48]


def test_the_reference_has_every_public_name():
    assert set(re.findall(r"\.\. auto\w+:: (\w+)", TEXTS["api"])) == set(imbgan.__all__)


def test_every_picture_is_shown():
    shown = set(re.findall(r"pictures/(\w+\.png)", "".join(TEXTS.values())))
    assert shown == {path.name for path in ROOT.glob("docs/pictures/*")}
