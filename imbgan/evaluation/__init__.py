"""Judge what a sampler did: comparisons, reports and plots."""

from ._flat import FlatSampler

__all__ = ["FlatSampler"]
