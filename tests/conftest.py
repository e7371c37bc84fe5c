import functools

import pytest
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
