import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.metrics import log_loss, make_scorer, recall_score
from skorch.callbacks import BatchScoring, EpochScoring
from skorch.dataset import Dataset, ValidSplit
from skorch.helper import predefined_split
from skorch.scoring import loss_scoring
from torch.utils.data import TensorDataset

from imbgan import DynamicSampling

from support import bars, small_cnn

NAMES = np.array(["upright", "flat"])
FORMS = pytest.mark.parametrize(
    "form",
    [
        lambda y: y,
        lambda y: y + 1,
        NAMES.__getitem__,
        lambda y: pd.Series(NAMES[y], index=np.arange(len(y))[::-1]),
        np.eye(2, dtype=int).__getitem__,
    ],
    ids=["codes", "from one", "text", "series", "one-hot"],
)


def held_out():
    """A quarter of the labels are wrong, so that a right score is neither 0 nor 1."""
    X, y = bars((8, 8), seed=1)
    return X, np.r_[1 - y[:4], y[4:]]


@FORMS
def test_validation_accuracy_is_the_same_for_any_labels(form):
    X, y = bars((20, 20))
    model = small_cnn(train_split=ValidSplit(4, stratified=True)).fit(X, form(y))
    assert model.history[-1, "valid_acc"] > 0.8


@FORMS
def test_a_predefined_split_takes_images_and_labels_as_fit_does(form):
    (X, y), (X_held, y_held) = bars((20, 20)), held_out()
    split = predefined_split(Dataset(X_held, form(y_held)))
    model = small_cnn(train_split=split, callbacks=[DynamicSampling()]).fit(X, form(y))
    assert model.history[-1, "valid_acc"] == model.score(X_held, form(y_held)) == 0.75
    loss = log_loss(form(y_held), model.predict_proba(X_held))
    assert model.history[-1, "valid_loss"] == pytest.approx(loss, rel=1e-3)
    assert loss_scoring(model, X_held, form(y_held)) == pytest.approx(loss, rel=1e-3)


@pytest.mark.parametrize("kind", [EpochScoring, BatchScoring])
@pytest.mark.parametrize("use_caching", [True, False])
def test_scoring_callbacks_agree_with_their_scorers(kind, use_caching):
    (X, y), (X_held, y_held) = bars((20, 20)), held_out()
    X, X_held = (images[:, None].astype(np.float32) for images in (X, X_held))
    scorers = {"recall": make_scorer(recall_score, pos_label="flat"), "loss": "neg_log_loss"}
    model = small_cnn(
        train_split=predefined_split(Dataset(X_held, NAMES[y_held])),
        callbacks=[(n, kind(s, name=n, use_caching=use_caching)) for n, s in scorers.items()],
    )
    model = pickle.loads(pickle.dumps(clone(model.fit(X, NAMES[y])).fit(X, NAMES[y])))
    model.partial_fit(X, NAMES[y], epochs=1)
    assert model.history[-1, "recall"] == scorers["recall"](model, X_held, NAMES[y_held])
    loss = log_loss(NAMES[y_held], model.predict_proba(X_held))
    assert model.history[-1, "loss"] == pytest.approx(-loss, rel=1e-3)


def test_a_callback_with_its_own_target_extractor_keeps_it():
    X, y = bars((20, 20))
    names = np.sort(NAMES)
    own = EpochScoring("accuracy", on_train=True, target_extractor=lambda y: names[y.numpy()])
    assert small_cnn(callbacks=[own]).fit(X, NAMES[y]).history[-1, "accuracy"] > 0.8


def test_a_data_set_is_predicted_as_its_images_are():
    X, y = bars((20, 20))
    X = torch.tensor(X[:, None]).float()
    model = small_cnn().fit(X, y)
    for dataset in (Dataset(X), TensorDataset(X, torch.tensor(y))):
        assert np.array_equal(model.predict_proba(dataset), model.predict_proba(X))
