"""MFC-GAN: multiple fake classes."""

from torch import Tensor

from ..nn import ResNetBackbone
from ..samplers import GANSampler
from ..training import Problem
from ._class_head import ClassHeadGAN


class MFCGAN(ClassHeadGAN):
    @classmethod
    def prefers_resnet(cls, problem: Problem) -> bool:
        return cls is MFCGAN and ResNetBackbone.suits(problem.layout)

    def discriminator_target(self, labels: Tensor) -> Tensor:
        return self.n_classes + labels

    def generator_target(self, labels: Tensor) -> Tensor:
        return labels


class MFCGANSampler(GANSampler):
    """Over-sample with MFC-GAN, whose discriminator has a fake class for each real class.

    The generator must pass its rows off as real rows of the class that was asked for, so it has
    to beat the discriminator inside every class. Unlabelled rows help to train it.
    See :class:`GANSampler` for the parameters and methods.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import load_breast_cancer
    >>> from imbgan import MFCGANSampler
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> sampler = MFCGANSampler(random_state=0)
    >>> X_res, y_res = sampler.fit_resample(X, y)
    >>> np.bincount(y), np.bincount(y_res)
    (array([212, 357]), array([357, 357]))
    >>> X_new, y_new = sampler.sample({0: 5})
    >>> X_new.shape
    (5, 30)
    """

    method = MFCGAN
