"""What each package may import."""

import subprocess
import sys

import numpy as np
import pytest

import imbgan

WITHOUT_TORCH = """
import pickle, sys
import imbgan
assert not {"numpy", "sklearn"} & sys.modules.keys()
from imblearn.over_sampling import SMOTE
from sklearn.datasets import load_wine
from sklearn.ensemble import HistGradientBoostingClassifier as Trees
X, y = load_wine(return_X_y=True)
model = imbgan.ResampledClassifier(SMOTE(), Trees(max_iter=5, early_stopping=True)).fit(X, y)
assert pickle.loads(pickle.dumps(model)).score(X, y) > 0.9
assert "torch" not in sys.modules
from imbgan import GANSampler
print(type(GANSampler.load(sys.argv[1])).__name__)
import skorch  # its own options may import transformers
before = set(sys.modules)
imbgan.PretrainedFeatures("any")
assert "transformers" not in sys.modules.keys() - before
"""


def test_a_fresh_process_imports_only_what_it_uses(make, tmp_path):
    make(n_steps=0).fit(np.eye(20), np.arange(20) % 2).save(path := tmp_path / "sampler.pt")
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_TORCH, path], text=True)
    assert printed.strip() == "MFCGANSampler"


def test_every_public_name_is_there_and_no_other():
    assert all(vars(imbgan)[name].__name__ == name for name in imbgan.__all__)
    assert set(imbgan.__all__) <= set(dir(imbgan))
    with pytest.raises(AttributeError, match="SMOTE"):
        imbgan.SMOTE  # noqa: B018
