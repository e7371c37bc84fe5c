"""CNNClassifier does what it was asked, or says why not."""

import copy
import pickle
import signal

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from skorch.callbacks import Callback, Checkpoint, EarlyStopping, EpochScoring, LRScheduler
from skorch.dataset import ValidSplit
from torch import nn

from imbgan.cnn import _portable

from support import needs_cuda, small_cnn

DIGITS = load_digits(n_class=3)
X, Y = (DIGITS.images * 15).astype(np.uint8), DIGITS.target
NOISY = (X / 255 + 0.02 * np.random.default_rng(0).random(X.shape)).astype("float32")


def cnn(**params):
    return small_cnn(**{"max_epochs": 3, "batch_size": 64, **params})


def linear(*more):
    torch.manual_seed(0)
    return nn.Sequential(nn.Flatten(), nn.Linear(64, 3), *more)


@pytest.mark.parametrize(
    ("seen", "new"),
    [
        (X, X / 255),
        (X, X[:1] / 255),
        (X, (X - X.mean()) / X.std()),
        (X, X * np.uint16(257)),
        (X * np.uint16(257), X),
        (NOISY, X[:1]),
        (NOISY, NOISY * 2 - 1),
        (NOISY * 2 - 1, X / 255),
        (NOISY * 255, NOISY),
    ],
)
def test_another_scale_is_refused(seen, new):
    model = cnn(max_epochs=1).fit(seen, Y)
    for call in (model.predict, lambda rows: model.partial_fit(rows, Y[: len(rows)])):
        with pytest.raises(ValueError, match="same scale"):
            call(new)


@pytest.mark.filterwarnings("error")
def test_unusual_images_on_the_same_scale_are_predicted():
    model = cnn().fit(X, Y)
    for rows in (X[:1] // 20, X[:20] * 0, X[:20] // 2, np.full((1, 8, 8), 255)):
        assert len(model.predict(rows)) == len(rows)
    assert np.array_equal(model.predict(X.astype(float)), model.predict(X))


def test_a_few_images_on_another_scale_warn():
    with pytest.warns(UserWarning, match="3 of 20 images"):
        cnn(max_epochs=1).fit(NOISY, Y).predict(np.r_[NOISY[:17], X[:3]])


@pytest.mark.parametrize(
    ("clean", "where", "value"),
    [
        (NOISY, np.s_[0, 0, 0], -9999),
        (NOISY, np.s_[-1, 3, 3], 3e38),
        (NOISY, np.s_[::10, :2], -9999),
        (X.astype(np.uint16), np.s_[5, 1, 1], 65535),
        (X // 15, np.s_[5, 1, 1], 255),
    ],
)
def test_extreme_pixels_do_not_flatten_the_rest(clean, where, value):
    marked = clean.copy()
    marked[where] = value
    assert cnn(max_epochs=5).fit(marked, Y).score(clean, Y) > 0.9
    assert np.isfinite(cnn(max_epochs=1).fit(clean, Y).predict_proba(marked)).all()


class CtrlC(Callback):
    def __init__(self, hook):
        self.hook = hook

    def on_batch_end(self, net, **kwargs):
        if self.hook == "batch":
            signal.raise_signal(signal.SIGINT)

    def on_epoch_end(self, net, **kwargs):
        signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize("hook", ["batch", "epoch"])
def test_ctrl_c_stops_the_program_and_leaves_no_untrained_net(hook):
    model = cnn(callbacks=[CtrlC(hook)])
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, Y)
    finally:
        signal.signal(signal.SIGINT, previous)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_failed_fit_keeps_the_earlier_one():
    model = cnn().fit(X, Y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="lengths"):
        model.fit(X[:, :4], Y[1:])
    assert np.array_equal(model.predict_proba(X), before)
    assert len(model.history) == 3


def test_early_stopping_still_ends_a_fit():
    stop = EarlyStopping(patience=1, threshold=1e9, threshold_mode="abs")
    model = cnn(max_epochs=9, train_split=ValidSplit(5), callbacks=[stop]).fit(X, Y)
    assert len(model.history) == 2
    assert model.optimizer_.param_groups[0]["lr"] == model.lr


@pytest.mark.parametrize(
    "callbacks",
    [
        [EarlyStopping()],
        [Checkpoint()],
        [EpochScoring("f1_macro", name="f1"), EarlyStopping("f1")],
    ],
)
def test_watching_rows_that_are_not_held_out_is_named(callbacks):
    with pytest.raises(ValueError, match="train_split"):
        cnn(callbacks=callbacks).fit(X, Y)


def test_a_loaded_checkpoint_goes_on_at_the_full_rate(tmp_path):
    best = Checkpoint("train_loss_best", dirname=tmp_path, load_best=True)
    assert cnn(callbacks=[best]).fit(X, Y).optimizer_.param_groups[0]["lr"] == 3e-3


@pytest.mark.parametrize(
    "params",
    [
        lambda: {"criterion": nn.MultiMarginLoss},
        lambda: {"criterion": nn.NLLLoss},
        lambda: {"criterion__weight": np.array([1.0, 2, 3])},
        lambda: {"module": linear(nn.Softmax(1)), "criterion": nn.NLLLoss, "lr": 0.05},
        lambda: {"module": linear(nn.LogSoftmax(1)), "criterion": nn.NLLLoss, "lr": 0.05},
    ],
)
def test_any_loss_gives_probabilities(params):
    chances = cnn(**params()).fit(X, Y).predict_proba(X)
    assert chances.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert chances[np.arange(len(Y)), Y].mean() > 0.7


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"module__width": 8}, "module__width"),
        ({"module": linear(), "dropout": 0.1}, "built-in network"),
        ({"dataset__length": 3}, "no `dataset`"),
        ({"module": linear(nn.Linear(3, 10))}, r"\(10,\).*3 classes"),
    ],
)
def test_settings_that_cannot_work_are_refused(params, message):
    with pytest.raises(ValueError, match=message):
        cnn(**params).fit(X, Y)


def test_a_diverged_net_is_not_returned():
    with pytest.raises(FloatingPointError, match="Lower lr"):
        cnn(lr=1e30).fit(X, Y)


@pytest.mark.parametrize("mode", [lambda: torch.autocast("cpu"), torch.inference_mode])
def test_predictions_ignore_the_callers_torch_mode(mode):
    model = cnn(max_epochs=1).fit(X, Y)
    with mode():
        inside = model.predict_proba(X)
    assert np.array_equal(inside, model.predict_proba(X))


def test_a_copy_goes_on_training_as_the_original_does():
    model = cnn(max_epochs=1, device="cpu").fit(X, Y)
    twin = pickle.loads(pickle.dumps(model))
    assert np.array_equal(*(net.partial_fit(X, Y).predict_proba(X) for net in (twin, model)))


def test_unpickling_touches_no_gpu(monkeypatch):
    model = cnn(max_epochs=1, device="auto").fit(X, Y)
    pickled = pickle.dumps(model)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    for twin in (pickle.loads(pickled), copy.deepcopy(model)):
        assert twin.device == "cuda"
        assert all(weight.is_cpu for weight in twin.module_.parameters())


def test_a_pickle_leaves_no_tensor_on_another_device(monkeypatch):
    """torch's meta device stands in for a GPU. It holds no values, so zeros are copied."""
    model = cnn(module=linear(), callbacks=[LRScheduler("StepLR", step_size=1)], device="cpu")
    model.fit(X, Y)
    for weight in model.module_.parameters():
        for name, moment in model.optimizer_.state[weight].items():
            model.optimizer_.state[weight][name] = moment.to("meta")
    model.module_.register_buffer("extra", torch.ones(2, device="meta"))
    monkeypatch.setattr(_portable, "_copy_to_cpu", lambda tensor: torch.zeros(tensor.shape))
    pickled = pickle.dumps(model)
    assert b"_rebuild_meta_tensor" in pickle.dumps(model.optimizer_)
    assert b"_rebuild_meta_tensor" not in pickled
    twin = pickle.loads(pickled)
    assert twin.module is twin.module_


@needs_cuda
def test_a_gpu_fit_is_pickled_for_any_machine():
    model = cnn(module=linear(), callbacks=[LRScheduler("StepLR", step_size=1)]).fit(X, Y)
    twin = pickle.loads(pickle.dumps(model))
    assert twin.module[1].weight.is_cpu
    assert twin.predict_proba(X) == pytest.approx(model.predict_proba(X), abs=1e-5)
    assert twin.partial_fit(X, Y).module_[1].weight.is_cuda
