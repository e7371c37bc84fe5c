"""HexaGAN as an over-sampler."""

from ...samplers import GANSampler
from ._method import HexaGAN


class HexaGANSampler(GANSampler):
    """Over-sample a table with HexaGAN, which learns from missing cells and unlabelled rows.

    As with every sampler, real rows keep their gaps, and generated rows get gaps at their class's
    rate. Put :class:`HexaGANImputer` after it to fill both. It takes images too, but its
    critics see them as flat rows, so prefer :class:`AnchoredGANSampler` for those.
    See :class:`GANSampler` for the parameters and methods.
    """

    method = HexaGAN
