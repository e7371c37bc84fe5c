"""HexaGAN's losses against values worked out from its equations."""

import dataclasses
import math

import numpy as np
import pytest
import torch

from imbgan import MLPBackbone
from imbgan.encoding import Encoded, TableLayout
from imbgan.methods.hexagan._gaps import GapFiller
from imbgan.methods.hexagan._method import HexaGAN, StepInputs
from imbgan.nn import RandomSource, initialize
from imbgan.training import Problem

T = torch.tensor
# Two rows of class 0, the second with a gap, and an unlabelled row. A 99 must never be read.
INPUTS = StepInputs(
    rows=T([[1.0, 2], [3, 99], [5, 6]]),
    observed=T([[True, True], [True, False], [True, True]]),
    shown=T([[True, True], [True, False], [True, False]]),
    guess=T([[1.0, 2], [3, 4], [5, 9]]),
    labels=T([0, 0]),
    probes=T([0, 1, 1]),
    made_latents=T([[7.0, 8], [9, 10]]),
    top_up_latents=T([[0.0, 0], [0, 1]]),
    top_up_labels=T([0, 1]),
)
# Each score is twice its own element. Per element, the mean of the fakes and of the real ones:
# two cells, then two label slots, in which the unlabelled row is called class 1.
FAKE = 2 * np.array([(7 + 9) / 2, (4 + 8 + 10) / 3, 2 / 3, 1 / 3])
REAL = 2 * np.array([(1 + 3 + 5) / 3, (2 + 6) / 2, 1, 0])
FOOLING = -FAKE.mean()


@pytest.fixture
def method():
    """The encoder and imputer change nothing, and the classifier's logits are the row."""
    method = HexaGAN(Problem(MLPBackbone(), TableLayout(2, ()), 2, (0, 1)))
    initialize(method, RandomSource(0))
    nets = method.networks
    nets.encoder.forward = lambda inputs: 0 * inputs[:, :2]
    nets.imputer.forward = lambda codes: 0 * codes
    nets.classifier = torch.nn.Linear(2, 2, bias=False)
    nets.classifier.weight.data = torch.eye(2)
    method.element_critic.forward = lambda inputs: 2 * inputs
    method.latent_critic.forward = lambda inputs: 3 * inputs[:, :1] + inputs[:, 2:3]
    return method


def test_element_critic_loss(method):
    # Two of the three probes are at observed cells, and each has a squared gradient of 4.
    expected = (FAKE - REAL).mean() + 10 * 4
    assert method.element_critic_loss(INPUTS).item() == pytest.approx(expected)


def test_imputer_loss(method):
    errors = [0, 0, (9 - 6) ** 2 / 2]  # only the observed cell that was hidden is wrong
    assert method.imputer_loss(INPUTS).item() == pytest.approx(FOOLING + 10 * np.mean(errors))


def test_latent_losses(method):
    assert method.latent_critic_loss(INPUTS).item() == pytest.approx(3 * (8 - 2) + 10 * 3**2)
    expected = -(3 * 8 + 1) + FOOLING + 0.01 * math.log(1 + math.e)
    assert method.latent_generator_loss(INPUTS).item() == pytest.approx(expected)


def test_classifier_loss(method):
    # Class 1 lacks two rows, so its one generated row counts twice, and class 0's not at all.
    cross_entropy = (2 * math.log(1 + math.e) + 2 * math.log(1 + 1 / math.e)) / 4
    expected = cross_entropy + 0.1 * FOOLING + 2e-3 * 2
    assert method.classifier_loss(INPUTS).item() == pytest.approx(expected, abs=1e-6)


def test_pseudo_labels_pass_a_gradient(method):
    def gradient(preference):
        method.element_critic.forward = lambda inputs: inputs * T([0, 0, 0, preference])
        return torch.autograd.grad(
            method.classifier_loss(INPUTS), method.networks.classifier.weight
        )[0]

    # A critic that rewards class 1 pulls the unlabelled row's logit of class 1 up.
    pull = gradient(0.0) - gradient(10.0)
    assert (pull[1] > 0.01).all()
    assert (pull[0] < -0.01).all()


def test_no_observed_cell_gives_finite_losses(method):
    nothing = torch.zeros_like(INPUTS.observed)
    inputs = dataclasses.replace(INPUTS, observed=nothing, shown=nothing)
    assert all(update.loss(inputs).isfinite() for update in method.stages(1)[0].updates)


def test_the_filler_finds_the_gaussians_conditional_mean():
    covariance = np.array([[1, 0.8, 0.5], [0.8, 1, 0.3], [0.5, 0.3, 1]])
    rng, filler = np.random.default_rng(0), GapFiller()
    rows = T(rng.multivariate_normal([0, 0, 1], covariance, 8000)).float()
    observed = T(rng.random((8000, 3)) > 0.3)
    filler.fit(Encoded.from_floats(rows.where(observed, 99), observed), RandomSource(0))
    filled = filler(T([[2.0, 99, 99], [99, 99, 99]]), T([[True, False, False], [False] * 3]))
    assert filled.numpy() == pytest.approx(np.array([[2, 1.6, 2], [0, 0, 1]]), abs=0.08)
