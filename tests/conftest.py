import functools

import pytest
import torch
from threadpoolctl import threadpool_limits

from imbgan import MFCGANSampler

from support import DEVICE, DISTINCT, quick


def pytest_addoption(parser):
    parser.addoption("--device", default="cpu", help="where the tests' samplers and CNNs train")


@pytest.fixture(autouse=True)
def chosen_device(request, monkeypatch):
    monkeypatch.setitem(DEVICE, "name", request.config.getoption("device"))


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """On data this small, more threads only wait for each other."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def make():
    """Build one sampler, seeded and with two steps, for what they all inherit."""
    return functools.partial(quick, MFCGANSampler)


@pytest.fixture(params=DISTINCT, ids=lambda kind: kind.__name__)
def make_each(request):
    """Build each sampler in turn, for what depends on its own networks."""
    return functools.partial(quick, request.param)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """A local folder with a small, untrained network."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("network")
    torch.manual_seed(0)
    config = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[16] * 4, depths=[1] * 4)
    transformers.ResNetModel(config).save_pretrained(folder)
    settings = '{"size": 32, "image_mean": [0.5, 0.5, 0.5], "image_std": [0.2, 0.2, 0.2]}'
    (folder / "preprocessor_config.json").write_text(settings)
    return folder
