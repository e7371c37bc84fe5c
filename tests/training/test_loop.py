import numpy as np
import pytest
import torch

from imbgan import Callback, MFCGANSampler, MLPBackbone
from imbgan.encoding import ClassRows, Encoded, TableLayout
from imbgan.nn import RandomSource
from imbgan.synthesis import Gaussians, Source
from imbgan.training import Batches, Method, Problem, Settings, Stage, Training, Update

from support import labels, quick, table


def positions(codes, n_classes):
    """Each row holds its own position."""
    rows = Encoded.from_floats(torch.arange(len(codes)).float()[:, None])
    return ClassRows(rows, codes, n_classes, torch.device("cpu"))


@pytest.mark.parametrize(("balance", "share"), [(0, 0.1), (0.5, 0.25), (1, 0.5)])
def test_class_balance(balance, share):
    codes = labels(90, 10)
    batch = Batches(positions(codes, 2), 20_000, balance).draw(RandomSource(0))
    assert batch.labels.float().mean() == pytest.approx(share, abs=0.01)
    assert np.array_equal(codes[batch.rows[:, 0].long()], batch.labels)
    assert len(batch.rows.unique()) == 100


def test_unlabelled_rows_follow_the_labelled_ones():
    batch = Batches(positions(labels(9, 9, 50), 2), 16, 1).draw(RandomSource(0))
    assert (batch.labels == 2).tolist() == [False] * 16 + [True] * 16
    assert batch.n_labelled == 16


def test_a_classmate_is_another_row_of_the_class():
    codes = labels(9, 2, 1)
    batches = Batches(positions(codes, 3), 500, 1)
    batch = batches.draw(RandomSource(0))
    mates = batches.classmates(batch, RandomSource(1))
    assert np.array_equal(codes[mates.rows[:, 0].long()], batch.labels)
    assert torch.equal(mates.rows[:, 0] == batch.rows[:, 0], batch.labels == 2)


class OneWeight(Source):
    def __post_init__(self):
        self.weight = torch.nn.Parameter(torch.zeros(()))


class Countdown(Method):
    """Adam moves a weight by its rate on each step of a linear loss, so weights count updates."""

    build_source = None

    def __init__(self, source):
        self.build_source = lambda: source
        super().__init__(Problem(MLPBackbone(), TableLayout(1, ()), 2, (0, 1)))
        self.critic = OneWeight()
        self.critic.frozen = torch.nn.Linear(1, 1).requires_grad_(False)

    def loss(self, rows):
        self.dtype = self.critic.frozen(rows).dtype
        return sum(weight.sum() for weight in self.parameters())

    def stages(self, n_steps):
        critic = Update("critic", self.critic, self.loss, repeats=3)
        generator = Update("generator", self.synthesizer, self.loss, rate=0.5)
        return [
            Stage("warm-up", 4, lambda batch, *_: batch.rows, [critic]),
            Stage("main", n_steps, lambda batch, *_: batch.rows, [critic, generator]),
        ]


def train(method, **settings):
    settings = Settings(30, 2, class_balance=1, learning_rate=1.0, **settings)
    training = Training(method, positions(labels(4, 4), 2), settings, RandomSource(0), None)
    training.run()
    return training


def test_the_loop_runs_stages_repeats_and_rates():
    method = Countdown(OneWeight())
    training = train(method)
    assert method.critic.weight.item() == pytest.approx(-3 * 34, rel=1e-4)
    assert method.synthesizer.source.weight.item() == pytest.approx(-15, rel=1e-4)
    assert -15 < training.generator.source.weight.item() < -12  # the average lags a little
    steps = [(entry["stage"], entry["step"]) for entry in training.history]
    assert steps == [("warm-up", 4), ("main", 29), ("main", 34)]


def test_the_optimiser_averaging_and_precision_are_settings():
    method = Countdown(OneWeight())
    training = train(method, optimizer=torch.optim.AdamW, averaging=0, precision="bfloat16")
    assert training.generator.source.weight.item() == method.synthesizer.source.weight.item()
    assert -14.5 < training.generator.source.weight.item() < -12  # AdamW's decay holds it back
    assert method.dtype == torch.bfloat16


def test_frozen_weights_stay_and_a_source_may_have_none():
    method = Countdown(Gaussians((1,)))
    before = method.critic.frozen.weight.clone()
    train(method)
    assert torch.equal(method.critic.frozen.weight, before)
    assert method.critic.weight.item() == pytest.approx(-3 * 34, rel=1e-4)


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
    monkeypatch.setattr("imbgan._progress.SLOW_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    quick(MFCGANSampler).fit(*table())
    assert ("MFCGANSampler" in capsys.readouterr().err) == is_terminal
