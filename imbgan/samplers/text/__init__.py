"""Over-sampling for raw text. It trains nothing."""

from ._sampler import TextAugmentSampler

__all__ = ["TextAugmentSampler"]
