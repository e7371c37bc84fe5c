"""Samplers with a part removed, to show what that part is worth."""

from imbgan import GANSampler
from imbgan.methods import MFCGAN
from imbgan.synthesis import RealRows, Source
from imbgan.training import Stage


class WithoutTraining(MFCGAN):
    """Keeps the output steps and the symmetry judge, but takes no adversarial step."""

    def build_source(self) -> Source:
        return super().build_source().untrained()

    def stages(self, n_steps: int) -> list[Stage]:
        return super().stages(n_steps)[:-1]


class Copying(WithoutTraining):
    def build_source(self) -> Source:
        return RealRows()


class StartAlone(GANSampler):
    method = WithoutTraining


class AidedCopies(GANSampler):
    """MFC-GAN's output steps and share of exact copies, with real images for its generator."""

    method = Copying
