import functools

import pytest

from imbgan import MFCGANSampler

from support import SAMPLERS, quick


@pytest.fixture
def make():
    """Build one sampler, seeded and with two steps, for what they all inherit."""
    return functools.partial(quick, MFCGANSampler)


@pytest.fixture(params=SAMPLERS, ids=lambda kind: kind.__name__)
def make_each(request):
    """Build each sampler in turn, for what depends on its own networks."""
    return functools.partial(quick, request.param)
