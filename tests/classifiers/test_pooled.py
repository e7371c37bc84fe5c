"""The default network loses no class to its own shifts, flips or pooling."""

import numpy as np
import pytest
import torch
from sklearn.metrics import balanced_accuracy_score
from skorch.callbacks import Callback

from imbgan import BalancedBatches, CNNClassifier, EOSClassifier, TwoPhaseClassifier
from imbgan.cnn._muon import Muon
from imbgan.cnn._pooled import _view
from imbgan.nn import FLIPS, RandomSource
from imbgan.synthesis import Mirror

from support import DEVICE, bars, labels, small_cnn

ROWS, COLUMNS = np.mgrid[:16, :16]


def slope(rng):
    y = labels(300, 40, 40)
    u, v = (grid - rng.uniform(3, 12, (len(y), 1, 1)) for grid in (COLUMNS, ROWS))
    lean = np.array([0, 1, -1])[y, None, None]
    scratch = np.exp(-((u - lean * v) ** 2) / 2) * (abs(u) + abs(v) < 8)
    return np.where(lean, scratch, np.exp(-(u * u + v * v) / 6)), y


def position(rng):
    y = labels(300, 40)
    line = 8 + np.where(y, 0, rng.choice([-3, -2, -1, 1, 2, 3], len(y)))
    return 1.0 * (line[:, None, None] == ROWS), y


def speck(rng):
    y = labels(40, 24)
    X = np.zeros((len(y), 160, 160))
    for image, (top, left) in zip(np.flatnonzero(y), rng.integers(158, size=(24, 2)), strict=True):
        X[image, top : top + 2, left : left + 2] = 1
    return X, y


def faint_waves(rng):
    y, time = labels(100, 30), np.linspace(0, 40, 200)
    waves = np.sin(time + rng.uniform(0, 7, (len(y), 1)))
    sizes = 10 ** rng.uniform(-3, 0, (len(y), 1))
    return (np.where(y[:, None], np.sign(waves), waves) * sizes)[:, None], y


@pytest.mark.parametrize(
    ("data", "noise", "params"),
    [
        (slope, 0.05, {}),
        (position, 0.05, {"mirror": list(FLIPS)}),
        (speck, 0.05, {"max_epochs": 12, "batch_size": 16, "width": 8, "shift": 1 / 16}),
        (faint_waves, 0, {"max_epochs": 20}),
    ],
)
def test_it_keeps_what_carries_the_class(data, noise, params):
    rng = np.random.default_rng(0)
    (X, y), (X_test, y_test) = data(rng), data(rng)
    X, X_test = (rows + rng.normal(0, noise, rows.shape) for rows in (X, X_test))
    model = CNNClassifier(logit_adjustment=1, random_state=0, device=DEVICE["name"], **params)
    assert balanced_accuracy_score(y_test, model.fit(X, y).predict(X_test)) > 0.95
    assert bool(model.flips_) == (data in (slope, position))
    assert bool(model.shift_) == (data is not faint_waves)


def test_a_fit_too_short_to_learn_through_changes_makes_none():
    model = small_cnn(max_epochs=2).fit(*position(np.random.default_rng(0)))
    assert (model.flips_, model.shift_, model.module_.reach) == ((), 0, 0)


def test_a_view_is_the_samplers_flip_of_a_shifted_image():
    images, mirror = torch.rand(8, 2, 5, 5), Mirror(3)
    marks = torch.tensor([[k & 1, k & 2, k & 4] for k in range(8)]).bool()
    found = _view(images, marks, torch.zeros(8, 2, dtype=torch.long))[0]
    in_its_order = marks[:, [1, 0, 2]].where(marks[:, 2:], marks)  # the view transposes first
    assert torch.equal(found, mirror.flip(images, in_its_order))
    shifted = _view(images, marks & False, torch.tensor([[1, -1]] * 8))[0]
    assert torch.equal(
        shifted, torch.nn.functional.pad(images, (0, 1, 1, 0), "reflect")[..., :5, 1:]
    )


@pytest.mark.parametrize("shape", [(2, 2), (3, 5), (5, 5), (13, 70), (1, 9)])
def test_any_size_trains_with_a_last_batch_of_one(shape):
    X = np.random.default_rng(0).random((17, *shape))
    model = small_cnn(max_epochs=1, shift=0.5).fit(X, np.arange(17) % 2)
    assert np.isfinite(model.predict_proba(X)).all()


class CountLabels(Callback):
    def on_epoch_begin(self, net, **kwargs):
        self.counts_ = 0

    def on_batch_end(self, net, batch=None, **kwargs):
        self.counts_ += np.bincount(batch[1], minlength=2)


@pytest.mark.parametrize(
    ("params", "n_rare"),
    [
        ({}, 50),
        ({"iterator_train__drop_last": True}, 50),
        ({"class_balance": 1}, 100),
        ({"class_balance": 0}, 20),
        ({"architecture": "small"}, 20),
    ],
)
def test_rare_classes_are_drawn_by_the_root_of_their_size(params, n_rare):
    counter = CountLabels()
    small_cnn(max_epochs=1, batch_size=50, callbacks=[counter], **params).fit(*bars((180, 20)))
    assert counter.counts_ == pytest.approx([200 - n_rare, n_rare], abs=8)


def test_two_ways_to_draw_are_refused():
    with pytest.raises(ValueError, match="no other way to draw"):
        small_cnn(class_balance=1, callbacks=[BalancedBatches()]).fit(*bars((9, 9)))


@pytest.mark.parametrize("kind", [EOSClassifier, TwoPhaseClassifier])
def test_the_other_remedies_take_it(kind):
    model = kind(small_cnn(mixing="cutmix"), random_state=0).fit(*bars((60, 10)))
    assert model.score(*bars((20, 20), seed=1)) > 0.95


def test_muon_evens_out_a_filters_update_and_is_otherwise_adam():
    filters, plain, twin = (torch.nn.Parameter(torch.eye(2)) for _ in range(3))
    for weight in (filters, plain, twin):
        weight.grad = torch.tensor([[1.0, 0], [0, 0.1]])
    Muon([{"params": [plain]}, {"params": [filters], "orthogonal": True}], lr=0.001).step()
    torch.optim.Adam([twin], lr=0.001).step()
    assert torch.equal(plain, twin)
    assert (1 - filters.diag()).tolist() == pytest.approx([0.03, 0.03], rel=0.35)


def test_a_training_pass_reads_nothing_on_the_host():
    """So it can be replayed as a CUDA graph. torch's meta device holds no values."""
    model = small_cnn(max_epochs=1, mirror=list(FLIPS), device="cpu").fit(*bars((20, 8)))
    network = model.module_.to("meta").train()
    network.dropout.random = RandomSource(0, "meta")
    network(torch.empty(4, 1, 12, 12, device="meta")).sum().backward()
    assert all(weight.grad.is_meta for weight in network.parameters())


def test_weights_load_into_a_fit_with_other_flips():
    plain, flipped = (
        small_cnn(max_epochs=1, mirror=m).fit(*bars((9, 9))) for m in ([], list(FLIPS))
    )
    flipped.module_.load_state_dict(plain.module_.state_dict())
    assert torch.equal(flipped.module_.head.weight, plain.module_.head.weight)


def test_signals_can_be_reversed_but_not_turned():
    X, y = faint_waves(np.random.default_rng(0))
    assert small_cnn(max_epochs=1, mirror=True).fit(X, y).flips_ == ("left-right",)
    with pytest.raises(ValueError, match="not signals"):
        small_cnn(mirror=["up-down"]).fit(X, y)
