"""HexaGAN as an over-sampler."""

from ..samplers import GANSampler
from ._game import HexaGame


class HexaGANSampler(GANSampler):
    """Over-sample a table with HexaGAN, which learns from missing cells and unlabelled rows.

    As with every sampler, real rows keep their gaps, and generated rows get gaps at their class's
    rate. Put :class:`HexaGANImputer` after it to fill both. Images go through its networks as
    flat rows, and gain no more than from copies.
    See :class:`GANSampler` for the parameters and methods.
    """

    _game = HexaGame
