"""FSC-GAN: the few-shot classifier GAN."""

from torch import Tensor

from ..samplers import GANSampler
from ._class_head import ClassHeadGAN


class FSCGAN(ClassHeadGAN):
    def discriminator_target(self, labels: Tensor) -> Tensor:
        return self.n_classes + labels

    def generator_target(self, labels: Tensor) -> Tensor:
        return self.n_classes + labels


class FSCGANSampler(GANSampler):
    """Over-sample with FSC-GAN, the forerunner of MFC-GAN.

    Its generator aims at the *fake* twin of the class that was asked for, which rewards it for
    leaving a mark on its rows. It is here for comparison; prefer :class:`MFCGANSampler`.
    Unlabelled rows help to train it.
    See :class:`GANSampler` for the parameters and methods.
    """

    method = FSCGAN
