"""The adjusted loss, weights, augmentation, the residual network, Datasets and attributes."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from torch.utils.data import Dataset

from support import bars, small_cnn


def blank(counts=(180, 20)):
    """The images say nothing, so a network can only learn the frequencies that its loss implies."""
    y = np.arange(len(counts)).repeat(counts)
    return np.tile(np.eye(8, dtype=np.uint8) * 255, (len(y), 1, 1)), y


@pytest.mark.parametrize(
    ("params", "rare_weight", "expected"),
    [
        ({}, None, 0.1),
        ({"logit_adjustment": 1}, None, 0.5),
        ({"logit_adjustment": 0.5}, None, 0.25),
        ({"class_weight": "balanced"}, None, 0.5),
        ({"class_weight": {1: 3}}, None, 0.25),
        ({}, 3, 0.25),
        ({"logit_adjustment": 1, "class_weight": "balanced"}, 3, 0.5),
        ({"logit_adjustment": 1, "mixing": "mixup"}, None, 0.5),
    ],
)
def test_the_loss_sets_the_learned_frequency(params, rare_weight, expected):
    X, y = blank()
    weights = rare_weight and np.where(y, rare_weight, 1)
    cnn = small_cnn(max_epochs=120, batch_size=200, width=4, dropout=0, **params)
    found = cnn.fit(X, y, sample_weight=weights).predict_proba(X[:1])[0, 1]
    assert found == pytest.approx(expected, abs=0.03)


class Recorder(torch.nn.Linear):
    def __init__(self):
        super().__init__(144, 2)
        self.seen = []

    def forward(self, images):
        self.seen.append(images)
        return super().forward(images.flatten(1))


@pytest.mark.parametrize("params", [{"augmentation": 1}, {"mirror": True}])
def test_augmentation_changes_training_batches_alone(params):
    X, y = bars((20, 12))
    cnn = small_cnn(module=Recorder, scale_input=False, max_epochs=1, batch_size=32, **params)
    cnn.fit(X, y).predict(X)
    trained, predicted = (batch[:, 0].cpu().numpy() for batch in cnn.module_.seen)
    assert np.array_equal(predicted, X)
    assert sum((image == X).all((1, 2)).any() for image in trained) < 24


@pytest.mark.parametrize("side", [12, 37])
def test_the_residual_network_learns(side):
    cnn = small_cnn(architecture="resnet", width=4, max_epochs=10).fit(*bars((33, 16, 16), side))
    X, y = bars((10, 10, 10), side, seed=1)
    assert (pickle.loads(pickle.dumps(cnn)).predict(X) == y).mean() > 0.9


class Pairs(Dataset):
    def __init__(self, X, y):
        self.X, self.y = X, y

    def __len__(self):
        return len(self.X)

    def __getitem__(self, row):
        return torch.tensor(self.X[row]), ["ok", "bad"][self.y[row]]


def test_a_dataset_gives_the_same_model_as_its_array():
    X, y = bars((30, 10))
    from_array = small_cnn().fit(X, np.array(["ok", "bad"])[y])
    from_dataset = small_cnn().fit(Pairs(X, y))
    assert from_dataset.predict_proba(Pairs(X, y)) == pytest.approx(from_array.predict_proba(X))


@pytest.mark.parametrize("params", [{}, {"logit_adjustment": 1}, {"class_weight": "balanced"}])
def test_attributes(params):
    def faces(seed):
        X, y = bars((40, 12, 12), seed=seed)
        return X, pd.DataFrame({"across": y != 1, "down": y != 0})

    cnn, (X, y) = small_cnn(max_epochs=15, **params).fit(*faces(0)), faces(1)
    assert cnn.predict_proba(X).shape == (64, 2)
    assert (cnn.predict(X) == y.to_numpy()).mean() > 0.95


@pytest.mark.parametrize(
    ("params", "weights", "message"),
    [
        ({"class_weight": {7: 2}}, None, "not one of the classes"),
        ({"scale_input": False}, None, "module of your own"),
        ({"fine_tune": True}, None, "need a pretrained network"),
        ({}, [1, 2], "sample_weight has shape"),
        ({}, [-1] * 20, "not negative"),
    ],
)
def test_bad_settings_are_named(params, weights, message):
    with pytest.raises(ValueError, match=message):
        small_cnn(**params).fit(*bars((12, 8)), sample_weight=weights)
