import functools

import pytest

from support import SAMPLERS, quick


@pytest.fixture(params=SAMPLERS, ids=lambda kind: kind.__name__)
def make(request):
    """Build each sampler in turn, seeded and with two steps."""
    return functools.partial(quick, request.param)
