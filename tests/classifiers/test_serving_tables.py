"""A fitted table model needs no torch, and shows its members."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from imbgan import MFCGANSampler, MLPBackbone, OperatingPoint, ResampledClassifier

from support import table

SERVE = """
import pickle, sys
model, X = pickle.load(open(sys.argv[1], "rb"))
print(pickle.loads(pickle.dumps(model)).predict(X).tolist(), "torch" in sys.modules)
"""
X, y = table((160, 40))
X, y = pd.DataFrame(X, columns=list("abc")).assign(c=0.0), pd.Series(y).map({0: "ok", 1: "fraud"})


@pytest.fixture(scope="module")
def model():
    gan = MFCGANSampler(n_steps=0, backbone=MLPBackbone(width=8))
    sampler, aim = (
        make_pipeline(RandomUnderSampler(sampling_strategy=0.5), gan),
        OperatingPoint(recall=0.9),
    )
    return ResampledClassifier(sampler, RandomForestClassifier(5), scoring=aim, random_state=0).fit(
        X, y
    )


def test_it_unpickles_and_predicts_without_torch(model, tmp_path):
    (path := tmp_path / "model.pickle").write_bytes(pickle.dumps((model, X)))
    printed = subprocess.check_output([sys.executable, "-c", SERVE, path], text=True)
    assert printed.strip() == f"{model.predict(X).tolist()} False"


def test_its_sampler_comes_back_for_another_fit(model):
    loaded = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(clone(loaded).fit(X, y).predict_proba(X), model.predict_proba(X))
    loaded.set_params(sampler__mfcgansampler__n_steps=7)
    assert pickle.loads(pickle.dumps(loaded)).sampler[-1].n_steps == 7
    assert model.sampler[-1].n_steps == 0


def test_it_survives_skops(model):
    skops = pytest.importorskip("skops.io")
    data = skops.dumps(model)
    loaded = skops.loads(data, trusted=skops.get_untrusted_types(data=data))
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    np.testing.assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert repr(loaded) == repr(model)
    assert str(loaded.operating_point_) == str(model.operating_point_)


def test_members_and_importances_are_public(model):
    share, weights = model.added_weight_, model.estimator_weights_
    assert weights == pytest.approx([share / 4] * 4 + [(1 - share) / 4] * 4)
    each = [own.feature_importances_ for own in model.estimators_]
    assert model.feature_importances_ == pytest.approx(weights @ each)
    assert model.feature_importances_[2] == 0
    assert not hasattr(
        ResampledClassifier(None, LogisticRegression()).fit(X, y), "feature_importances_"
    )
