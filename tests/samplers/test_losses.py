"""Each game's losses against values worked out from its equations."""

import math

import pytest
import torch

from imbgan import MLPBackbone
from imbgan.data import TableLayout
from imbgan.nn import Noise
from imbgan.samplers import _bagan, _dagan
from imbgan.samplers._acgan import ACGame
from imbgan.samplers._anchored import AnchoredGame, PairDeal
from imbgan.samplers._class_head import Deal
from imbgan.samplers._dcgan import DCGame
from imbgan.samplers._fscgan import FSCGame
from imbgan.samplers._mfcgan import MFCGame

ln = math.log


def logits(*odds):
    return torch.tensor(odds, dtype=torch.float32).log()


def build(kind, penalty=0.0):
    """Two classes, and a discriminator that returns its input, so a row is its own logits."""
    game = kind(MLPBackbone(gradient_penalty=penalty), TableLayout(5, ()), 2, Noise(0))
    game.discriminator = torch.nn.Identity()
    return game


# The real row is called real with probability 3/4 and the fake with 1/5. Both have label 1.
REAL, FAKE, LABEL = logits([3, 1, 5, 2, 2]), logits([1 / 4, 1, 2, 3, 4]), torch.tensor([1])
ADV_D, ADV_G = -ln(3 / 4) - ln(4 / 5), -ln(1 / 5)


@pytest.mark.parametrize(
    ("kind", "width", "discriminator", "generator"),
    [
        (ACGame, 3, ADV_D - ln(5 / 6) - ln(2 / 3), ADV_G - ln(2 / 3)),
        (FSCGame, 5, ADV_D - ln(5 / 10) - ln(4 / 10), ADV_G - ln(4 / 10)),
        (MFCGame, 5, ADV_D - ln(5 / 10) - ln(4 / 10), ADV_G - ln(2 / 10)),
    ],
)
def test_losses(kind, width, discriminator, generator):
    game, deal = build(kind), Deal(REAL[:, :width], FAKE[:, :width], LABEL)
    assert game.discriminator_loss(deal).item() == pytest.approx(discriminator)
    assert game.generator_loss(deal).item() == pytest.approx(generator)


def test_unlabelled_rows_play_only_the_real_or_fake_game():
    extra = logits([1, 9, 9, 9, 1])
    game, deal = build(MFCGame), Deal(torch.cat([REAL, extra]), torch.cat([FAKE, extra]), LABEL)
    expected = (ADV_D - 2 * ln(1 / 2)) / 2 - ln(5 / 10) - ln(4 / 10)
    assert game.discriminator_loss(deal).item() == pytest.approx(expected)
    assert game.generator_loss(deal).item() == pytest.approx((ADV_G - ln(1 / 2)) / 2 - ln(2 / 10))


def test_gradient_penalty_adds_the_squared_norm():
    deal = Deal(REAL, FAKE, LABEL)
    plain, penalised = (build(MFCGame, w).discriminator_loss(deal).item() for w in (0.0, 0.3))
    assert penalised - plain == pytest.approx(0.3, abs=1e-6)  # the score's gradient has norm 1


def test_anchored_losses():
    game = build(AnchoredGame)
    game.pair_critic.forward = lambda pair: pair[:, :1] + pair[:, 5:6]
    deal = PairDeal(REAL, FAKE, LABEL, anchors=logits([2, 1, 1, 1, 1]))
    # The pairs' odds of being real are 2 * 3 and 2 * 1/4.
    assert game.pair_loss(deal).item() == pytest.approx(-ln(6 / 7) - ln(2 / 3))
    assert game.generator_loss(deal).item() == pytest.approx(ADV_G - ln(2 / 10) - ln(1 / 3))
    assert game.discriminator_loss(deal).item() == pytest.approx(ADV_D - ln(5 / 10) - ln(4 / 10))


def test_dcgan_losses_are_the_mean_over_its_classes():
    game = DCGame(MLPBackbone(gradient_penalty=0), TableLayout(1, ()), 3, Noise(0), codes=[0, 2])
    game.discriminators = torch.nn.ModuleList([torch.nn.Identity()] * 2)
    deal = [(REAL[:, :1], FAKE[:, :1]), (logits([1]), logits([1]))]
    assert game.discriminator_loss(deal).item() == pytest.approx((ADV_D - 2 * ln(1 / 2)) / 2)
    assert game.generator_loss(deal).item() == pytest.approx((ADV_G - ln(1 / 2)) / 2)


def test_bagan_losses():
    game = build(_bagan.BAGame)
    # The slots are class 0, class 1 and fake. The discriminator sees only the last fake.
    fakes = logits([2, 1, 1], [1, 3, 6])
    deal = _bagan.Deal(logits([1, 2, 2]), LABEL, fakes, asked=torch.tensor([0, 1]))
    assert game.discriminator_loss(deal).item() == pytest.approx(-(ln(2 / 5) + ln(6 / 10)) / 2)
    assert game.generator_loss(deal).item() == pytest.approx(-(ln(2 / 4) + ln(3 / 10)) / 2)
    game.encoder.forward, game.maker.decoder.forward = lambda x: 2 * x, lambda code: code + 1
    assert game.reconstruction_loss(torch.tensor([[0.0, 2.0]])).item() == (1 + 9) / 2


def test_dagan_losses_take_the_gradient_in_the_whole_mixed_image():
    game = build(_dagan.DAGame)
    # Channel 0 is the anchor. The gradient in channel 1 is 2 at four pixels, so its norm is 4.
    game.critic.forward = lambda pairs: 7 * pairs[:, 0].sum((1, 2)) + 2 * pairs[:, 1].sum((1, 2))
    anchor, real, fake, mixed = (
        torch.full((1, 1, 2, 2), v, requires_grad=True) for v in (1.0, 5.0, 3.0, 4.0)
    )
    deal = _dagan.Deal(anchor, real, fake, mixed)
    assert game.critic_loss(deal).item() == pytest.approx(8 * (3 - 5) + 10 * (4 - 1) ** 2)
    assert game.generator_loss(deal).item() == pytest.approx(-(28 + 24))
