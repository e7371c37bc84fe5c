"""Each method's losses against values worked out from its equations."""

import math

import pytest
import torch

from imbgan import MLPBackbone
from imbgan.encoding import TableLayout
from imbgan.methods import _bagan, _dagan
from imbgan.methods._acgan import ACGAN
from imbgan.methods._anchored import AnchoredGAN, PairInputs
from imbgan.methods._class_head import StepInputs
from imbgan.methods._dcgan import DCGAN
from imbgan.methods._fscgan import FSCGAN
from imbgan.methods._mfcgan import MFCGAN
from imbgan.training import Problem

ln = math.log


def logits(*odds):
    return torch.tensor(odds, dtype=torch.float32).log()


def build(kind, penalty=0.0):
    """Two classes, and a discriminator that returns its input, so a row is its own logits."""
    method = kind.of(Problem(MLPBackbone(gradient_penalty=penalty), TableLayout(5, ()), 2, (0, 1)))
    method.discriminator = torch.nn.Identity()
    return method


# The real row is called real with probability 3/4 and the fake with 1/5. Both have label 1.
REAL, FAKE, LABEL = logits([3, 1, 5, 2, 2]), logits([1 / 4, 1, 2, 3, 4]), torch.tensor([1])
ADV_D, ADV_G = -ln(3 / 4) - ln(4 / 5), -ln(1 / 5)


@pytest.mark.parametrize(
    ("kind", "width", "discriminator", "generator"),
    [
        (ACGAN, 3, ADV_D - ln(5 / 6) - ln(2 / 3), ADV_G - ln(2 / 3)),
        (FSCGAN, 5, ADV_D - ln(5 / 10) - ln(4 / 10), ADV_G - ln(4 / 10)),
        (MFCGAN, 5, ADV_D - ln(5 / 10) - ln(4 / 10), ADV_G - ln(2 / 10)),
    ],
)
def test_losses(kind, width, discriminator, generator):
    method, inputs = build(kind), StepInputs(REAL[:, :width], FAKE[:, :width], LABEL)
    assert method.discriminator_loss(inputs).item() == pytest.approx(discriminator)
    assert method.generator_loss(inputs).item() == pytest.approx(generator)


def test_unlabelled_rows_play_only_the_real_or_fake_game():
    extra = logits([1, 9, 9, 9, 1])
    method, inputs = (
        build(MFCGAN),
        StepInputs(torch.cat([REAL, extra]), torch.cat([FAKE, extra]), LABEL),
    )
    expected = (ADV_D - 2 * ln(1 / 2)) / 2 - ln(5 / 10) - ln(4 / 10)
    assert method.discriminator_loss(inputs).item() == pytest.approx(expected)
    assert method.generator_loss(inputs).item() == pytest.approx(
        (ADV_G - ln(1 / 2)) / 2 - ln(2 / 10)
    )


def test_gradient_penalty_adds_the_squared_norm():
    inputs = StepInputs(REAL, FAKE, LABEL)
    plain, penalised = (build(MFCGAN, w).discriminator_loss(inputs).item() for w in (0.0, 0.3))
    assert penalised - plain == pytest.approx(0.3, abs=1e-6)  # the score's gradient has norm 1


def test_anchored_losses():
    method = build(AnchoredGAN)
    method.pair_critic.forward = lambda pair: pair[:, :1] + pair[:, 5:6]
    inputs = PairInputs(REAL, FAKE, LABEL, anchors=logits([2, 1, 1, 1, 1]))
    # The pairs' odds of being real are 2 * 3 and 2 * 1/4.
    assert method.pair_loss(inputs).item() == pytest.approx(-ln(6 / 7) - ln(2 / 3))
    assert method.generator_loss(inputs).item() == pytest.approx(ADV_G - ln(2 / 10) - ln(1 / 3))
    assert method.discriminator_loss(inputs).item() == pytest.approx(
        ADV_D - ln(5 / 10) - ln(4 / 10)
    )


def test_dcgan_losses_are_the_mean_over_its_classes():
    method = build(DCGAN)
    method.discriminators = torch.nn.ModuleList([torch.nn.Identity()] * 2)
    inputs = [(REAL[:, :1], FAKE[:, :1]), (logits([1]), logits([1]))]
    assert method.discriminator_loss(inputs).item() == pytest.approx((ADV_D - 2 * ln(1 / 2)) / 2)
    assert method.generator_loss(inputs).item() == pytest.approx((ADV_G - ln(1 / 2)) / 2)


def test_bagan_losses():
    method = build(_bagan.BAGAN)
    # The slots are class 0, class 1 and fake. The discriminator sees only the last fake.
    fakes = logits([2, 1, 1], [1, 3, 6])
    inputs = _bagan.StepInputs(logits([1, 2, 2]), LABEL, fakes, asked=torch.tensor([0, 1]))
    assert method.discriminator_loss(inputs).item() == pytest.approx(-(ln(2 / 5) + ln(6 / 10)) / 2)
    assert method.generator_loss(inputs).item() == pytest.approx(-(ln(2 / 4) + ln(3 / 10)) / 2)
    method.encoder.forward, method.synthesizer.source.decoder.forward = (
        lambda x: 2 * x,
        lambda code: code + 1,
    )
    assert method.reconstruction_loss(torch.tensor([[0.0, 2.0]])).item() == (1 + 9) / 2


def test_dagan_losses_take_the_gradient_in_the_whole_mixed_image():
    method = build(_dagan.DAGAN)
    # Channel 0 is the anchor. The gradient in channel 1 is 2 at four pixels, so its norm is 4.
    method.critic.forward = lambda pairs: 7 * pairs[:, 0].sum((1, 2)) + 2 * pairs[:, 1].sum((1, 2))
    anchor, real, fake, mixed = (
        torch.full((1, 1, 2, 2), v, requires_grad=True) for v in (1.0, 5.0, 3.0, 4.0)
    )
    inputs = _dagan.StepInputs(anchor, real, fake, mixed)
    assert method.critic_loss(inputs).item() == pytest.approx(8 * (3 - 5) + 10 * (4 - 1) ** 2)
    assert method.generator_loss(inputs).item() == pytest.approx(-(28 + 24))
