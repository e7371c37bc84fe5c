"""Samplers with a part removed, to show what that part is worth. They reach into the package."""

from typing import Any

from torch import Tensor, nn

from imbgan import MFCGANSampler
from imbgan.nn import Noise, Variator
from imbgan.nn._image_networks import MovedOutput
from imbgan.samplers._mfcgan import MFCGame
from imbgan.samplers._varying import AnchoredGenerator


def without_game(sampler: Any) -> Any:
    """Keep every aid and the symmetry judge, but take no adversarial step."""

    class Game(sampler._game):
        def stages(self, n_steps: int) -> list[Any]:
            return self.judge.stages(n_steps)

    return type(sampler.__name__, (sampler,), {"_game": Game})


class Unchanged(Variator, nn.PReLU):
    """Returns its rows. The loop expects a weight to average, which PReLU lends it."""

    def forward(self, rows: Tensor, noise: Noise) -> Tensor:
        return rows


class CopyingGame(MFCGame):
    def build_generator(self, layout: Any, noise: Noise) -> Any:
        return MovedOutput(AnchoredGenerator(Unchanged()), self.backbone.output_moves)

    def prepare(self, data: Any, noise: Noise) -> None:
        self.generator.source.generator.keep_anchors(data)


class _Copying(MFCGANSampler):
    _game = CopyingGame


# MFC-GAN's moves, mirroring and share of exact copies, with real images for its generator.
AidedCopies = without_game(_Copying)
