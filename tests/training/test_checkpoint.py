import pickle
import signal
import subprocess
import sys

import numpy as np
import pytest
import torch

from imbgan import (
    BAGANSampler,
    Callback,
    Checkpoint,
    ConvBackbone,
    MFCGANSampler,
    SampleRecorder,
)

from support import images, quick, table

KILLED_FIT = """
import os, pickle, signal, sys
from imbgan import Callback

class Kill(Callback):
    def on_report(self, training):
        if training.step == 75:
            os.kill(os.getpid(), signal.SIGKILL)

sampler, data = pickle.load(sys.stdin.buffer)
sampler.set_params(callbacks=[*sampler.callbacks, Kill()]).fit(*data)
"""


class Watch(Callback):
    """Notes the step at which training starts, and presses Ctrl-C at another."""

    def __init__(self, interrupt_at=None):
        self.interrupt_at = interrupt_at

    def on_train_begin(self, training):
        self.began_at_ = training.step

    def on_report(self, training):
        if training.step == self.interrupt_at:
            raise KeyboardInterrupt


def interrupt(sampler, data, checkpoint, step):
    with pytest.raises(KeyboardInterrupt):
        sampler.set_params(callbacks=[checkpoint, Watch(step)]).fit_resample(*data)


def resume(sampler, data, checkpoint):
    watch = Watch()
    rows = sampler.set_params(callbacks=[checkpoint, watch]).fit_resample(*data)[0]
    return watch.began_at_, rows


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs SIGKILL")
def test_a_killed_fit_resumes_to_the_same_rows(tmp_path):
    checkpoint = Checkpoint(tmp_path / "new folder", every=50)
    sampler = quick(MFCGANSampler, n_steps=110, callbacks=[checkpoint])
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_FIT], input=pickle.dumps((sampler, images()))
    )
    assert killed.returncode == -signal.SIGKILL
    began_at, rows = resume(sampler, images(), checkpoint)
    unbroken = quick(MFCGANSampler, n_steps=110)
    assert began_at == 50
    assert np.array_equal(rows, unbroken.fit_resample(*images())[0])
    assert sampler.history_ == unbroken.history_
    assert not list(checkpoint.folder.iterdir())


def test_every_sampler_resumes_after_ctrl_c(make_each, tmp_path):
    checkpoint = Checkpoint(tmp_path, every=25)
    interrupt(make_each(n_steps=30), table(), checkpoint, 25)
    began_at, rows = resume(make_each(n_steps=30), table(), checkpoint)
    assert began_at == 25
    assert np.array_equal(rows, make_each(n_steps=30).fit_resample(*table())[0])


def test_resumes_across_stages(tmp_path):
    checkpoint, sampler = (
        Checkpoint(tmp_path),
        quick(MFCGANSampler, n_steps=200, backbone=ConvBackbone(width=4)),
    )
    unbroken = sampler.fit_resample(*images(counts=(600, 8)))[0]
    interrupt(sampler, images(counts=(600, 8)), checkpoint, 200)
    began_at, rows = resume(sampler, images(counts=(600, 8)), checkpoint)
    assert began_at == 200
    assert np.array_equal(rows, unbroken)


def test_ctrl_c_during_a_save_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    save, checkpoint = torch.save, Checkpoint(tmp_path, every=25)

    def save_once(content, file):
        if content["step"] > 25:
            file.write(b"half")
            raise KeyboardInterrupt
        save(content, file)

    with monkeypatch.context() as patch:
        patch.setattr(torch, "save", save_once)
        interrupt(quick(MFCGANSampler, n_steps=60), table(), checkpoint, None)
    assert len(list(tmp_path.iterdir())) == 1
    assert resume(quick(MFCGANSampler, n_steps=60), table(), checkpoint)[0] == 25


def test_only_the_same_fit_resumes(tmp_path):
    (X, y), checkpoint = table(), Checkpoint(tmp_path, every=25)
    sampler = quick(MFCGANSampler, n_steps=30, random_state=None)
    interrupt(sampler, (X, y), checkpoint, 25)
    assert resume(sampler, (X[1:], y[1:]), checkpoint)[0] == 0
    assert resume(sampler, (X, y), checkpoint)[0] == 25


def test_recording_samples_does_not_change_the_fit(make_each):
    X, y = images()
    recorder = SampleRecorder(every=25, n_rows=3)
    watched, alone = (
        make_each(backbone=ConvBackbone(width=2), n_steps=26, callbacks=c).fit(X, y + 5)
        for c in ([recorder], None)
    )
    assert np.array_equal(watched.sample(9)[0], alone.sample(9)[0])
    steps = list(recorder.samples_)
    assert (steps[:2], steps[-1]) == ([0, 25], watched.history_[-1]["step"])
    X_new, y_new = recorder.samples_[steps[-1]]
    assert (X_new.shape, X_new.dtype, y_new.tolist()) == ((6, 8, 8), X.dtype, [5, 5, 5, 6, 6, 6])
    assert not np.array_equal(X_new, recorder.samples_[0][0])


@pytest.mark.parametrize("step", [25, 60, 85])
def test_bagan_resumes_before_at_and_after_its_hand_over(tmp_path, step):
    checkpoint, sampler = Checkpoint(tmp_path, every=1), quick(BAGANSampler, n_steps=30)
    unbroken = sampler.fit_resample(*table())[0]
    interrupt(sampler, table(), checkpoint, step)
    began_at, rows = resume(sampler, table(), checkpoint)
    assert began_at == step
    assert np.array_equal(rows, unbroken)


def test_a_finished_fit_is_extended_to_the_rows_of_an_unbroken_one(tmp_path):
    checkpoint = Checkpoint(tmp_path, keep=True)
    assert resume(quick(MFCGANSampler, n_steps=30), table(), checkpoint)[0] == 0
    unbroken = quick(MFCGANSampler, n_steps=70).fit_resample(*table())[0]
    for expected_start in (30, 70):
        began_at, rows = resume(quick(MFCGANSampler, n_steps=70), table(), checkpoint)
        assert began_at == expected_start
        assert np.array_equal(rows, unbroken)


def test_an_extended_fit_does_not_go_back_to_an_earlier_stage(tmp_path):
    checkpoint, longer = Checkpoint(tmp_path, keep=True), quick(BAGANSampler, n_steps=20)
    resume(quick(BAGANSampler, n_steps=10), table(), checkpoint)
    assert resume(longer, table(), checkpoint)[0] == 30
    assert [entry["step"] for entry in longer.history_] == [20, 30, 40]


def test_a_shorter_fit_starts_afresh_and_spares_the_longer_ones_file(tmp_path):
    checkpoint = Checkpoint(tmp_path, every=25)
    interrupt(quick(MFCGANSampler, n_steps=90), table(), checkpoint, 50)
    assert resume(quick(MFCGANSampler, n_steps=30), table(), checkpoint)[0] == 0
    assert resume(quick(MFCGANSampler, n_steps=90), table(), checkpoint)[0] == 50


def test_a_checkpoint_survives_a_change_to_the_librarys_code(tmp_path, monkeypatch):
    checkpoint = Checkpoint(tmp_path, every=25)
    interrupt(quick(MFCGANSampler, n_steps=30), table(), checkpoint, 25)
    monkeypatch.setattr("imbgan.samplers._job._library_version", lambda: "upgraded")
    assert resume(quick(MFCGANSampler, n_steps=30), table(), checkpoint)[0] == 25
