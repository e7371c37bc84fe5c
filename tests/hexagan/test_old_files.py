"""Files saved by earlier releases still give what they gave then. Never remake them."""

from pathlib import Path

import numpy as np
import pytest

from imbgan import HexaGANClassifier, HexaGANImputer

FOLDER = Path(__file__).parent / "version_1"
ROWS = np.array([[np.nan, 0, 1], [3, np.nan, np.nan]])


def test_imputer():
    filled = HexaGANImputer.load(FOLDER / "imputer.pt").transform(ROWS)
    assert filled.ravel() == pytest.approx([0.39672, 0.0, 1.0, 3.0, 2.21075, 1.85444], abs=1e-4)


def test_classifier():
    chances = HexaGANClassifier.load(FOLDER / "classifier.pt").predict_proba(ROWS)
    assert chances[:, 1] == pytest.approx([0.37881, 0.44352], abs=1e-4)
