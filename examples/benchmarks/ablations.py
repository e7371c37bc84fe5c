"""Samplers with a part removed, to show what that part is worth."""

from imbgan import GANSampler
from imbgan.synthesis import RealRows, Source, conditional_source
from imbgan.training import Method


class WithoutTraining(Method):
    """Keeps MFC-GAN's start, output steps and reflections, but takes no adversarial step."""

    def build_source(self) -> Source:
        return conditional_source(self.backbone, self.layout, self.n_classes).untrained()


class Copying(Method):
    def build_source(self) -> Source:
        return RealRows()


class StartAlone(GANSampler):
    method = WithoutTraining


class AidedCopies(GANSampler):
    """MFC-GAN's output steps and share of exact copies, with real images for its generator."""

    method = Copying
