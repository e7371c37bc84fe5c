import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import torch.fx.experimental._config
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from imbgan import (
    ACGANSampler,
    AnchoredGANSampler,
    Callback,
    ConvBackbone,
    DCGANSampler,
    FSCGANSampler,
    MFCGANSampler,
    MLPBackbone,
    ResNetBackbone,
)
from imbgan._devices import usable_device
from imbgan.encoding import ClassRows, Encoded
from imbgan.methods._mfcgan import MFCGAN
from imbgan.nn import RandomSource, initialize
from imbgan.training import Batches, Training

from support import SAMPLERS, images, mixed_frame, needs_cuda, quick

both_kinds = pytest.mark.parametrize("data", [mixed_frame, images])


@pytest.mark.filterwarnings("ignore:.*has no effect")
@pytest.mark.parametrize("gaussian_start", [True, False])
@pytest.mark.parametrize(("data", "kind"), [(mixed_frame, MLPBackbone), (images, ConvBackbone)])
def test_steps_stay_on_the_device(make_each, data, kind, gaussian_start):
    step_on_meta(make_each(unlabeled=-1, backbone=kind(gaussian_start=gaussian_start)), *data())


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
@pytest.mark.parametrize("kind", [MFCGANSampler, DCGANSampler])
def test_a_full_size_step_can_be_a_graph(kind):
    X, y = images((9, 9, 3))
    sampler = quick(kind, unlabeled=-1, backbone=ResNetBackbone(width=2), device="cpu")
    compare_steps(sampler, X, y)
    step_on_meta(sampler, X, y)


def job_of(sampler, X, y, wanted):
    return sampler._build(sampler._encode(sampler._read(X, y)[0]), wanted)


def step_on_meta(sampler, X, y):
    """torch's meta device holds no values, so a read by the host or a stray CPU tensor fails."""
    y[:5] = -1
    job = job_of(sampler, X, y, [0, 1])
    on_cpu, on_meta = (
        ClassRows(job.real.encoded, job.real.inputs.class_indices, 2, torch.device(d))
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
            named = tree_map_only(torch.Generator, lambda _: "generator", shapes)
            self.seen.append((str(operation), str(named)))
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
    compare_steps(make_each(device="cpu"), *data())


def compare_steps(sampler, X, y):
    sampler.set_params(callbacks=[callback := CompareSteps()]).fit(X, y)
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
        if training.step < training.n_steps:
            return
        assert training.stepper.replays[training.stages[-1].name].graph is not None
        torch.cuda.set_sync_debug_mode("error")
        try:
            training.stepper(training.stages[-1])
        finally:
            torch.cuda.set_sync_debug_mode("default")


@needs_cuda
@both_kinds
def test_steps_are_replayed_and_none_waits(make_each, data):
    sampler = make_each(device="cuda", n_steps=10, callbacks=[StepWithoutSync()])
    assert len(set(np.bincount(sampler.fit_resample(*data())[1]))) == 1


@needs_cuda
@pytest.mark.filterwarnings("error:The step is no CUDA graph")
def test_fits_in_threads_each_replay(make):
    with ThreadPoolExecutor(4) as pool:
        fits = pool.map(lambda _: make(device="cuda", n_steps=50).fit(*images()), range(4))
        assert [sampler.history_[-1]["step"] for sampler in fits] == [50] * 4


@needs_cuda
def test_the_first_fits_of_a_process_may_start_together():
    script = (
        "import imbgan, joblib, numpy as np; "
        "X, y = np.random.default_rng(0).random((40, 8, 8)), np.arange(40) % 2; "
        "fits = [imbgan.MFCGANSampler(n_steps=5, device='cuda').fit for _ in range(6)]; "
        "joblib.Parallel(6, 'threading')(joblib.delayed(fit)(X, y) for fit in fits)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


class WaitingGAN(MFCGAN):
    def generator_loss(self, inputs):
        return super().generator_loss(inputs) + 0 * inputs.labels.sum().item()


@needs_cuda
def test_a_step_that_cannot_be_captured_runs_eagerly_and_says_so_once():
    kind = type("Waiting", (MFCGANSampler,), {"method": WaitingGAN})
    with pytest.warns(UserWarning, match="no CUDA graph") as caught:
        sampler = quick(kind, device="cuda", n_steps=30).fit(*images())
    assert sum("no CUDA graph" in str(warning.message) for warning in caught) == 1
    assert sampler.history_[-1]["step"] == 30
    assert torch.rand(2, device="cuda").isfinite().all()


@needs_cuda
def test_rows_too_large_for_the_card_train_from_the_host(make_each, monkeypatch):
    monkeypatch.setattr(Encoded, "fits_on", lambda self, device: False)
    assert len(make_each(device="cuda", n_steps=5).fit_resample(*images())[1]) == 48


def test_rows_that_do_not_fit_stay_on_the_host(monkeypatch):
    monkeypatch.setattr(Encoded, "fits_on", lambda self, device: False)
    encoded = Encoded.from_floats(torch.zeros(5, 2)).to(torch.device("meta"))
    assert encoded.stored.is_cpu
    assert encoded[torch.tensor([1, 3])].is_meta


@pytest.mark.parametrize(
    ("data", "n_steps", "expected"),
    [(images, "auto", "cuda"), (images, 10, "cpu"), (mixed_frame, "auto", "cpu")],
)
def test_auto_takes_a_gpu_only_where_it_pays(make, monkeypatch, data, n_steps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    sampler = make(device="auto", n_steps=n_steps)
    assert job_of(sampler, *data(), [1]).device.type == expected


@pytest.mark.parametrize(
    ("kind", "shape", "n_classes", "settings", "expected"),
    [
        (MFCGANSampler, (24, 24), 2, {}, ResNetBackbone),
        (MFCGANSampler, (128, 96, 3), 2, {"n_steps": 20_000}, ResNetBackbone),
        (DCGANSampler, (32, 32), 10, {}, ResNetBackbone),
        (DCGANSampler, (32, 32), 11, {}, ConvBackbone),
        (ACGANSampler, (32, 32), 2, {}, ConvBackbone),
        (FSCGANSampler, (32, 32), 2, {}, ConvBackbone),
        (AnchoredGANSampler, (32, 32), 2, {}, ConvBackbone),
        (MFCGANSampler, (23, 32), 2, {}, ConvBackbone),
        (MFCGANSampler, (129, 32), 2, {}, ConvBackbone),
        (MFCGANSampler, (3, 100), 2, {}, ConvBackbone),
        (MFCGANSampler, (32,), 2, {"device": "cuda"}, MLPBackbone),
        (MFCGANSampler, (32, 32), 2, {"device": "cpu"}, ConvBackbone),
        (MFCGANSampler, (32, 32), 2, {"n_steps": 600}, ConvBackbone),
        (MFCGANSampler, (32, 32), 2, {"backbone": ConvBackbone()}, ConvBackbone),
    ],
)
def test_the_backbone_that_auto_takes_on_a_gpu(
    monkeypatch, kind, shape, n_classes, settings, expected
):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    sampler, data = kind(**settings), images(shape, [8] * n_classes)
    job = job_of(sampler, *data, range(n_classes))
    assert type(job.method.backbone) is expected


@needs_cuda
def test_cuda_tensors_come_back_on_cuda(make):
    X, y = (torch.tensor(values, device="cuda") for values in images())
    assert all(rows.is_cuda for rows in make(device="auto").fit_resample(X, y))


@needs_cuda
def test_a_gpu_fit_loads_with_no_gpu(monkeypatch):
    sets = mixed_frame(), images()
    fits = [quick(kind, device="cuda").fit(*data) for kind in SAMPLERS for data in sets]
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    script = (
        "import pickle, sys; "
        "print(sum(len(fit.sample(3)[0]) for fit in pickle.load(sys.stdin.buffer)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(fits))
    assert int(printed) == 6 * len(fits)


@pytest.mark.parametrize(
    ("name", "n_gpus", "usable"),
    [("mps:0", 0, "cpu"), ("cuda:1", 0, "cpu"), ("cuda:1", 1, "cuda"), ("cuda:1", 2, "cuda:1")],
)
def test_a_device_that_is_absent_gives_way_to_one_that_is_there(monkeypatch, name, n_gpus, usable):
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: n_gpus > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: n_gpus)
    assert usable_device(name) == usable
