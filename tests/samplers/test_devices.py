import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.fx.experimental._config

from imbgan import Callback, ConvBackbone, MLPBackbone
from imbgan.data import read_inputs
from imbgan.nn import Noise
from imbgan.training import Training, TrainingSet

from support import images, mixed_frame, needs_cuda

both_kinds = pytest.mark.parametrize("data", [mixed_frame, images])


@pytest.mark.parametrize("gaussian_start", [True, False])
@pytest.mark.parametrize(("data", "kind"), [(mixed_frame, MLPBackbone), (images, ConvBackbone)])
def test_steps_stay_on_the_device(make, data, kind, gaussian_start):
    """torch's meta device holds no values, so a read by the host or a stray CPU tensor fails."""
    X, y = data()
    y[:5] = -1
    inputs, backbone = read_inputs(X, y, -1), kind(gaussian_start=gaussian_start)
    codec, encoded = backbone.encode(inputs.X, inputs.codes, "auto")
    sampler = make()
    sampler._begin_fit(inputs)
    game = sampler._game_maker()(backbone, codec.layout, 2, Noise(0))
    game.prepare(TrainingSet(encoded, inputs.codes, 2, 1.0, torch.device("cpu")), Noise(0))
    game.to("meta")
    rows, noise = TrainingSet(encoded, inputs.codes, 2, 1.0, torch.device("meta")), Noise(0, "meta")
    for stage in game.stages(200):
        for move in stage.moves:
            move.loss(stage.deal(rows.draw(4, noise), rows, noise)).backward()
            assert all(weight.grad.is_meta for weight in move.player.parameters())
    # Generated rows go to the host anyway, so generating may ask which rows a class has.
    with torch.fx.experimental._config.patch(meta_nonzero_assume_all_nonzero=True):
        assert game.generator.eval()(rows.draw(4, noise).labels[:4], noise).is_meta


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_missing_gpu_is_named(make):
    with pytest.raises(ValueError, match="no CUDA GPU"):
        make(device="cuda").fit(*images())


class StepWithoutSync(Callback):
    def on_report(self, training: Training):
        assert training.noise.device.type == "cuda"
        torch.cuda.set_sync_debug_mode("error")
        try:
            training.play(training.stages[-1])
        finally:
            torch.cuda.set_sync_debug_mode("default")


@needs_cuda
@both_kinds
def test_auto_trains_on_cuda_and_no_step_waits(make, data):
    X, y = data()
    _, y_res = make(device="auto", callbacks=[StepWithoutSync()]).fit_resample(X, y)
    assert len(set(np.bincount(y_res))) == 1


@needs_cuda
def test_cuda_tensors_come_back_on_cuda(make):
    X, y = (torch.tensor(values, device="cuda") for values in images())
    assert all(rows.is_cuda for rows in make(device="auto").fit_resample(X, y))


@needs_cuda
@both_kinds
def test_a_gpu_fit_loads_with_no_gpu(make, data, monkeypatch):
    pickled = pickle.dumps(make(device="cuda").fit(*data()))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    script = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer).sample(3)[0]))"
    assert int(subprocess.check_output([sys.executable, "-c", script], input=pickled)) == 6
