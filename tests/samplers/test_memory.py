import functools

import numpy as np
import pytest
from imblearn.pipeline import Pipeline
from joblib import Memory
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

from imbgan import Callback, GeneratorWarning, MFCGANSampler, MLPBackbone

from support import DISTINCT, NeverTrains, assert_same, images, mixed_frame, quick, table


@pytest.fixture
def trainings():
    class Counter(Callback):
        def on_train_begin(self, training):
            Counter.count += 1

    Counter.count = 0
    return Counter


@pytest.mark.parametrize(
    ("kind", "data"), [(MFCGANSampler, mixed_frame), *((kind, images) for kind in DISTINCT)]
)
def test_a_cached_gan_gives_the_rows_of_a_fresh_one(kind, data, tmp_path):
    (X, y), make = data(), functools.partial(quick, kind)
    make(memory=tmp_path).fit_resample(X, y)
    params = {"sampling_strategy": 0.8, "real_fraction": 0.5}
    cached = make(memory=Memory(tmp_path, verbose=0), callbacks=[NeverTrains()], **params)
    fresh = make(**params)
    assert_same(cached.fit_resample(X, y)[0], fresh.fit_resample(X, y)[0])
    assert_same(cached.sample(20)[0], fresh.sample(20)[0])
    assert cached.history_ == fresh.history_


def test_a_search_trains_once_a_fold(tmp_path, trainings):
    sampler = quick(MFCGANSampler, memory=str(tmp_path), callbacks=[trainings()])
    grid = {"gan__sampling_strategy": [0.5, 0.75, 1.0], "model__C": [0.1, 1]}
    GridSearchCV(Pipeline([("gan", sampler), ("model", LogisticRegression())]), grid, cv=3).fit(
        *table()
    )
    assert trainings.count == 3 + 1


def test_whatever_affects_training_trains_again(make, tmp_path, trainings):
    X, y = table()
    changes = [
        {},
        {"n_steps": 3},
        {"batch_size": 9},
        {"learning_rate": 0.01},
        {"class_balance": 0.3},
        {"random_state": 1},
        {"backbone": MLPBackbone(width=9)},
        {"categorical_features": [0]},
    ]
    for params in changes:
        make(memory=tmp_path, callbacks=[trainings()], **params).fit(X, y)
    for other in [(X[::-1], y), (X, y[::-1]), (np.where(X > 4, np.nan, X), y)]:
        make(memory=tmp_path, callbacks=[trainings()]).fit(*other)
    assert trainings.count == len(changes) + 3


def test_a_cached_failure_warns_again(tmp_path):
    sampler = quick(MFCGANSampler, backbone=MLPBackbone(gaussian_start=False), memory=tmp_path)
    for _ in range(2):
        with pytest.warns(GeneratorWarning):
            sampler.fit(*table((90, 10), 20))
