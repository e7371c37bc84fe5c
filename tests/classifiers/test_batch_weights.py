import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from skorch import NeuralNetBinaryClassifier
from skorch.callbacks import Callback, Checkpoint
from skorch.dataset import Dataset
from skorch.helper import predefined_split

from imbgan import BalancedBatches, DynamicSampling

from support import bars, linear_net, small_cnn, table

both = pytest.mark.parametrize("kind", [BalancedBatches, DynamicSampling])


class CountLabels(Callback):
    def on_epoch_begin(self, net, **kwargs):
        self.counts_ = 0

    def on_batch_end(self, net, batch=None, training=None, **kwargs):
        self.counts_ += training * np.bincount(batch[1], minlength=3)


def floats(counts):
    X, y = table(counts)
    return X.astype("float32"), y


@pytest.mark.parametrize(("balance", "shares"), [(0, [16, 4, 1]), (0.5, [4, 2, 1]), (1, [1, 1, 1])])
def test_the_net_trains_on_each_classs_share(balance, shares):
    counter = CountLabels()
    linear_net(3, callbacks=[BalancedBatches(balance, 0), counter], max_epochs=1).fit(
        *floats((1600, 400, 100))
    )
    assert counter.counts_.sum() == 2100
    assert counter.counts_ / 2100 == pytest.approx(np.divide(shares, sum(shares)), abs=0.03)


def frozen_net(callback, **params):
    """It never learns, and predicts the position of the largest feature."""
    net = linear_net(3, callbacks=[callback], lr=0, max_epochs=2, **params)
    net.module.weight.data, net.module.bias.data = torch.eye(3), torch.zeros(3)
    return net


def test_shares_follow_f1_on_the_whole_training_set():
    y = np.arange(3).repeat([1000, 100, 50])
    X = np.eye(3, dtype="float32")[np.where(y == 1, 0, y)]  # class 1 is always called class 0
    callback = DynamicSampling(floor=0.1)
    frozen_net(callback).fit(X, y)
    weights = 1.1 - np.array([2000 / 2100, 0, 1])
    assert callback.shares_[0] == pytest.approx(1 / 3)
    assert callback.shares_[1] == pytest.approx(weights / weights.sum())


def test_held_out_rows_are_scored_and_never_trained_on():
    y, X = np.arange(30) % 3, np.tile(np.eye(3, dtype="float32"), (10, 1))
    held_out = Dataset(X[[0, 2, 1]], y[:3])  # classes 1 and 2 are swapped
    callback = DynamicSampling(floor=0.5)
    net = frozen_net(callback, train_split=predefined_split(held_out)).fit(X, y)
    assert callback.shares_[1] == pytest.approx(np.array([0.5, 1.5, 1.5]) / 3.5)
    assert net.history[-1, "train_loss"] == pytest.approx(np.log(1 + 2 / np.e))


def test_perfect_f1_gives_equal_shares():
    y, callback = np.arange(3).repeat([50, 9, 2]), DynamicSampling()
    frozen_net(callback).fit(np.eye(3, dtype="float32")[y], y)
    assert callback.shares_[1] == pytest.approx(1 / 3)


@both
def test_a_binary_net_finds_the_rare_class(kind):
    X, y = floats((600, 15))
    X -= 1.7 * y[:, None].astype("float32")

    def recall(callbacks):
        torch.manual_seed(0)
        net = NeuralNetBinaryClassifier(
            torch.nn.Linear(3, 1), callbacks=callbacks, lr=0.3, verbose=0
        )
        return net.fit(X, y.astype("float32")).predict(X)[y == 1].mean()

    assert recall([kind(random_state=0)]) > recall(None) + 0.4


@both
def test_it_follows_the_nets_seed_clones_and_pickles(kind, tmp_path):
    X, y = bars((40, 9))
    checkpoint = Checkpoint(None, None, None, None, None, "net.pkl", dirname=tmp_path)
    model, state = small_cnn(callbacks=[checkpoint, kind()], mixing="mixup"), torch.get_rng_state()
    expected = model.fit(X, y).predict_proba(X)
    assert torch.equal(state, torch.get_rng_state())
    for copy in (clone(model).fit(X, y), pickle.loads((tmp_path / "net.pkl").read_bytes())):
        assert np.array_equal(copy.predict_proba(X), expected)
    assert np.array_equal(model.fit(X, y).predict_proba(X), expected)


def test_settings_can_be_searched():
    model = small_cnn(callbacks=[("batches", BalancedBatches())])
    grid = {"callbacks__batches__class_balance": [0.0, 1.0]}
    search = GridSearchCV(model, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    assert len(set(search.fit(*bars((40, 10))).cv_results_["mean_test_score"])) == 2


@pytest.mark.parametrize(
    "callback", [BalancedBatches(2), DynamicSampling(0), DynamicSampling(1, "a")]
)
def test_bad_settings_are_refused(callback):
    with pytest.raises(ValueError, match="parameter of"):
        small_cnn(callbacks=[callback]).fit(*bars((9, 9)))
