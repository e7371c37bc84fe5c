"""AC-GAN: the auxiliary classifier GAN."""

from torch import Tensor

from ..samplers import GANSampler
from ._class_head import ClassHeadGAN


class ACGAN(ClassHeadGAN):
    slots_per_class = 1
    learns_from_unlabelled = False

    def discriminator_target(self, labels: Tensor) -> Tensor:
        return labels

    def generator_target(self, labels: Tensor) -> Tensor:
        return labels


class ACGANSampler(GANSampler):
    """Over-sample with AC-GAN, whose discriminator names the class of real and fake rows alike.

    As in the paper, the class head trains on fakes too. Unlabelled rows are not used.
    See :class:`GANSampler` for the parameters and methods.
    """

    method = ACGAN
