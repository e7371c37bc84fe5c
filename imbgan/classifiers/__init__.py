"""Classifiers to put after a sampler."""

from ._cnn import CNNClassifier

__all__ = ["CNNClassifier"]
