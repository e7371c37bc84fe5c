import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch
import torch.fx.experimental._config
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from imbgan import Callback, ConvBackbone, MLPBackbone
from imbgan.data import ClassRows
from imbgan.nn import RandomSource, initialize
from imbgan.training import Batches, Training

from support import images, mixed_frame, needs_cuda

both_kinds = pytest.mark.parametrize("data", [mixed_frame, images])


@pytest.mark.filterwarnings("ignore:.*has no effect")
@pytest.mark.parametrize("gaussian_start", [True, False])
@pytest.mark.parametrize(("data", "kind"), [(mixed_frame, MLPBackbone), (images, ConvBackbone)])
def test_steps_stay_on_the_device(make_each, data, kind, gaussian_start):
    """torch's meta device holds no values, so a read by the host or a stray CPU tensor fails."""
    X, y = data()
    y[:5] = -1
    sampler = make_each(unlabeled=-1, backbone=kind(gaussian_start=gaussian_start))
    job = sampler._plan(sampler._read(X, y), [0, 1])
    on_cpu, on_meta = (
        ClassRows(job.encoded, job.inputs.class_indices, 2, torch.device(d))
        for d in ("cpu", "meta")
    )
    initialize(job.method, RandomSource(0))
    job.method.prepare(on_cpu, RandomSource(0))
    method, batches, random = job.method.to("meta"), Batches(on_meta, 4, 1), RandomSource(0, "meta")
    for stage in method.stages(200):
        for update in stage.updates:
            update.loss(stage.inputs(batches.draw(random), batches, random)).backward()
            assert all(weight.grad.is_meta for weight in update.network.parameters())
    # Generated rows go to the host anyway, so generating may ask which rows a class has.
    with torch.fx.experimental._config.patch(meta_nonzero_assume_all_nonzero=True):
        assert method.synthesizer.oversample(batches.draw(random).labels[:4], random).is_meta


class Operations(TorchDispatchMode):
    """Lists each operation with its shapes and Python values, which a CUDA graph would freeze."""

    def __enter__(self):
        self.seen = []
        return super().__enter__()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if "profiler" not in str(operation):
            shapes = tree_map_only(torch.Tensor, lambda tensor: tensor.shape, (args, kwargs))
            self.seen.append((str(operation), str(tree_map_only(torch.Generator, type, shapes))))
        return operation(*args, **kwargs or {})


class CompareSteps(Callback):
    def on_report(self, training):
        self.steps_ = []
        for _ in range(2):
            with Operations() as operations:
                training.stepper(training.stages[-1])
            self.steps_.append(operations.seen)


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
@both_kinds
def test_no_python_value_changes_from_step_to_step(make_each, data):
    callback = CompareSteps()
    make_each(callbacks=[callback]).fit(*data())
    first, second = callback.steps_
    assert len(first) > 100
    assert first == second
    assert not any("_local_scalar_dense" in name for name, _ in first)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
def test_a_missing_gpu_is_named(make):
    with pytest.raises(ValueError, match="no CUDA GPU"):
        make(device="cuda").fit(*images())


class StepWithoutSync(Callback):
    def on_report(self, training: Training):
        assert training.data.device.type == "cuda"
        torch.cuda.set_sync_debug_mode("error")
        try:
            training.stepper(training.stages[-1])
        finally:
            torch.cuda.set_sync_debug_mode("default")


@needs_cuda
@both_kinds
def test_auto_trains_on_cuda_and_no_step_waits(make_each, data):
    X, y = data()
    _, y_res = make_each(device="auto", callbacks=[StepWithoutSync()]).fit_resample(X, y)
    assert len(set(np.bincount(y_res))) == 1


@needs_cuda
def test_cuda_tensors_come_back_on_cuda(make):
    X, y = (torch.tensor(values, device="cuda") for values in images())
    assert all(rows.is_cuda for rows in make(device="auto").fit_resample(X, y))


@needs_cuda
@both_kinds
def test_a_gpu_fit_loads_with_no_gpu(make_each, data, monkeypatch):
    pickled = pickle.dumps(make_each(device="cuda").fit(*data()))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    script = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer).sample(3)[0]))"
    assert int(subprocess.check_output([sys.executable, "-c", script], input=pickled)) == 6
