"""Every GAN sampler at its defaults, by its name in the tables."""

from typing import Any

import imbgan


def seeded(kind: Any) -> Any:
    return lambda seed: kind(random_state=seed)


GANS = {
    "AC-GAN": seeded(imbgan.ACGANSampler),
    "FSC-GAN": seeded(imbgan.FSCGANSampler),
    "MFC-GAN": seeded(imbgan.MFCGANSampler),
    "DCGAN": seeded(imbgan.DCGANSampler),
    "BAGAN": seeded(imbgan.BAGANSampler),
    "DAGAN": seeded(imbgan.DAGANSampler),
    "HexaGAN": seeded(imbgan.HexaGANSampler),
    "anchored": seeded(imbgan.AnchoredGANSampler),
}
