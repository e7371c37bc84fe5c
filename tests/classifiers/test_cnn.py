import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import Pipeline, make_pipeline
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from skorch import NeuralNetClassifier
from skorch.callbacks import LRScheduler
from skorch.dataset import ValidSplit

from imbgan import CNNClassifier, FlatSampler, MFCGANSampler

from support import bars, needs_cuda, quick, small_cnn

NAMES = np.array(["flat", "upright", "cross"])


@pytest.mark.parametrize("side", [8, 13, 28, 64])
def test_defaults_learn_from_rows_sorted_by_class(side):
    X, y = bars((30, 30, 30), side)
    order = np.argsort(y)
    model = CNNClassifier(random_state=0).fit(X[order], NAMES[y[order]])
    X_test, y_test = bars((20, 20, 20), side, seed=1)
    assert model.score(X_test, NAMES[y_test]) > 0.95
    assert model.classes_.tolist() == sorted(NAMES)
    assert model.predict_proba(X_test).sum(axis=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize(
    ("convert", "params"),
    [
        (lambda X: X[:, None], {}),
        (lambda X: X[..., None] / 255, {}),
        (lambda X: X.astype(np.uint16) * 257, {}),
        (list, {}),
        (torch.tensor, {}),
        (lambda X: pd.DataFrame(X.reshape(len(X), -1)), {"image_shape": (12, 12)}),
    ],
)
def test_layout_and_range_change_nothing(convert, params):
    X, y = bars((20, 20))
    found = small_cnn(max_epochs=1, **params).fit(convert(X), y).predict_proba(convert(X))
    assert found == pytest.approx(small_cnn(max_epochs=1).fit(X, y).predict_proba(X), abs=1e-3)


@pytest.mark.parametrize(
    "form",
    [lambda y: y + 2, lambda y: y == 1, lambda y: pd.Series(NAMES[y]), np.eye(2).__getitem__],
)
def test_predicts_labels_in_their_own_form(form):
    X, y = bars((20, 20))
    assert np.array_equal(small_cnn().fit(X, form(y)).predict(X), form(y))


def test_is_seeded_silent_and_leaves_global_state_alone(capfd):
    X, y = bars((20, 20))
    state = torch.get_rng_state()
    with torch.no_grad():
        runs = [
            small_cnn(random_state=s, device="cpu").fit(X, y).predict_proba(X) for s in (0, 0, 1)
        ]
    assert np.array_equal(runs[0], runs[1])
    assert not np.array_equal(runs[0], runs[2])
    assert torch.equal(state, torch.get_rng_state())
    assert capfd.readouterr() == ("", "")


def test_trains_on_every_row_unless_asked_to_validate():
    X, y = bars((20, 20))
    history = small_cnn().fit(X, y).history
    assert sum(history[-1, "batches", :, "train_batch_size"]) == 48  # the last one is filled
    history = small_cnn(class_balance=0).fit(X, y).history
    assert sum(history[-1, "batches", :, "train_batch_size"]) == 40
    assert "valid_loss" not in history[-1]
    assert (
        small_cnn(train_split=ValidSplit(4, stratified=True)).fit(X, y).history[-1, "valid_acc"]
        > 0.8
    )


def test_a_users_scheduler_sets_the_rates():
    halving = LRScheduler("StepLR", step_size=1, gamma=0.5)
    model = small_cnn(max_epochs=3, lr=0.004, callbacks=[halving]).fit(*bars((20, 20)))
    assert model.history[:, "event_lr"] == pytest.approx([0.004, 0.002, 0.001])


def test_clones_pickles_and_refits():
    X, y = bars((20, 20))
    model = small_cnn(optimizer__weight_decay=1e-4, device="auto").fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict_proba(X), model.predict_proba(X))
    assert copy.get_params()["device"] == clone(model).get_params()["device"] == "auto"
    with pytest.raises(NotFittedError):
        clone(model).predict(X)
    assert model.fit(*bars((9, 9, 9), side=20)).classes_.tolist() == [0, 1, 2]


def test_partial_fit_goes_on_with_any_of_the_classes():
    X, y = bars((20, 20))
    model = small_cnn(max_epochs=1).partial_fit(X[y == 0], NAMES[y[y == 0]], classes=NAMES[:2])
    for _ in range(8):
        model.partial_fit(X, NAMES[y])
    assert len(model.history) == 9
    assert model.score(X, NAMES[y]) > 0.95


def test_bad_input_is_named():
    X, y = bars((20, 20))
    with pytest.raises(ValueError, match="image_shape"):
        small_cnn().fit(X.reshape(40, -1), y)
    with pytest.raises(ValueError, match="'dropout' parameter"):
        small_cnn(dropout=1).fit(X, y)
    with pytest.raises(ValueError, match="seen in fit"):
        small_cnn(max_epochs=1).fit(X, y).predict(X[:, :8])


def test_grid_search_over_smote_and_a_gan():
    X, y = bars((60, 16))
    search = GridSearchCV(
        Pipeline([("sampler", "passthrough"), ("cnn", small_cnn())]),
        {"sampler": [FlatSampler(SMOTE(random_state=0)), quick(MFCGANSampler)], "cnn__width": [8]},
        scoring=make_scorer(geometric_mean_score, pos_label=None),
        cv=2,
        n_jobs=2,
        error_score="raise",
    )
    assert min(search.fit(X, NAMES[y]).cv_results_["mean_test_score"]) > 0.9


def test_a_pipeline_can_be_calibrated_and_cached(tmp_path):
    X, y = bars((60, 16))
    pipeline = make_pipeline(quick(MFCGANSampler), small_cnn(), memory=str(tmp_path))
    assert CalibratedClassifierCV(pipeline, cv=2).fit(X, NAMES[y]).score(X, NAMES[y]) > 0.9


def test_a_users_own_net_works_in_the_same_place():
    X, y = bars((60, 12))
    X = X[:, None].astype("float32") / 255
    torch.manual_seed(0)
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(144, 2))
    net = NeuralNetClassifier(
        module,
        criterion=torch.nn.CrossEntropyLoss,
        iterator_train__shuffle=True,
        train_split=None,
        lr=0.5,
        verbose=0,
    )
    assert make_pipeline(quick(MFCGANSampler), net).fit(X, y).score(X, y) > 0.95
    assert small_cnn(module=module).fit(X, NAMES[y]).score(X, NAMES[y]) > 0.95


@needs_cuda
def test_auto_trains_on_cuda():
    X, y = bars((20, 20))
    model = small_cnn().fit(X, y)
    assert next(model.module_.parameters()).is_cuda
    assert model.score(X, y) > 0.95
