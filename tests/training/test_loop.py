import numpy as np
import pytest
import torch

from imbgan import Callback, MFCGANSampler
from imbgan.data import Encoded
from imbgan.nn import Noise, Recipe
from imbgan.training import Game, Move, Stage, Training, TrainingSet

from support import labels, quick, table


def training_set(codes, n_classes, class_balance=1.0):
    """Each row holds its own position."""
    rows = Encoded.from_floats(torch.arange(len(codes)).float()[:, None])
    return TrainingSet(rows, codes, n_classes, class_balance, torch.device("cpu"))


@pytest.mark.parametrize(("balance", "share"), [(0, 0.1), (0.5, 0.25), (1, 0.5)])
def test_class_balance(balance, share):
    codes = labels(90, 10)
    batch = training_set(codes, 2, balance).draw(20_000, Noise(0))
    assert batch.labels.float().mean() == pytest.approx(share, abs=0.01)
    assert np.array_equal(codes[batch.rows[:, 0].long()], batch.labels)
    assert len(batch.rows.unique()) == 100


def test_unlabelled_rows_follow_the_labelled_ones():
    batch = training_set(labels(9, 9, 50), 2).draw(16, Noise(0))
    assert (batch.labels == 2).tolist() == [False] * 16 + [True] * 16
    assert batch.n_labelled == 16


def test_a_classmate_is_another_row_of_the_class():
    codes = labels(9, 2, 1)
    data = training_set(codes, 3)
    batch = data.draw(500, Noise(0))
    mates = data.classmates(batch, Noise(1))
    assert np.array_equal(codes[mates.rows[:, 0].long()], batch.labels)
    assert torch.equal(mates.rows[:, 0] == batch.rows[:, 0], batch.labels == 2)


class Countdown(Game):
    """Adam moves a weight by its rate on each step of a linear loss, so weights count updates."""

    def __init__(self):
        super().__init__(None, None, 2, None)
        self.generator, self.critic = (torch.nn.ParameterList([torch.zeros(())]) for _ in "ab")

    def prepare(self, data, noise):
        pass

    def stages(self, n_steps):
        def loss(deal):
            return self.generator[0] + self.critic[0]

        critic = Move("critic", self.critic, loss, repeats=3)
        generator = Move("generator", self.generator, loss, rate=0.5)
        return [
            Stage("warm-up", 4, lambda *_: None, [critic]),
            Stage("main", n_steps, lambda *_: None, [critic, generator]),
        ]


def test_the_loop_plays_stages_repeats_and_rates():
    game = Countdown()
    training = Training(
        game, training_set(labels(4, 4), 2), Recipe(30, 2, 1.0, 1, 0), Noise(0), None
    )
    training.run()
    assert game.critic[0].item() == pytest.approx(-3 * 34, rel=1e-4)
    assert game.generator[0].item() == pytest.approx(-15, rel=1e-4)
    assert -15 < training.generator[0].item() < -12  # the average lags a little
    steps = [(entry["stage"], entry["step"]) for entry in training.history]
    assert steps == [("warm-up", 4), ("main", 29), ("main", 34)]


class Listener(Callback):
    def on_train_begin(self, training):
        self.events_ = ["begin"]

    def on_report(self, training):
        self.events_.append(training.step)

    def on_train_end(self, training):
        self.events_.append("end")


def test_callbacks_see_reports():
    callback = Listener()
    sampler = quick(MFCGANSampler, n_steps=60, callbacks=[callback]).fit(*table())
    assert callback.events_ == ["begin", 25, 50, 60, "end"]
    assert list(sampler.history_[-1]) == ["step", "stage", "discriminator", "generator"]


def test_the_progress_bar_shows_when_asked(capsys):
    quick(MFCGANSampler, n_steps=30, verbose=True).fit(*table())
    assert "30/30" in capsys.readouterr().err


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_slow_fit_shows_a_bar_only_in_a_terminal(capsys, monkeypatch, is_terminal):
    monkeypatch.setattr("imbgan.training._callbacks.SLOW_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    quick(MFCGANSampler).fit(*table())
    assert ("MFCGANSampler" in capsys.readouterr().err) == is_terminal
