"""Transplanted defects."""

from ._sampler import TransplantSampler

__all__ = ["TransplantSampler"]
