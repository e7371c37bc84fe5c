"""The contract when training goes wrong."""

import numpy as np
import pytest
import torch

from imbgan import Callback, GeneratorWarning, MFCGANSampler, MLPBackbone

from support import bars, quick, table


class SetWeights(Callback):
    """Overwrites the generator that training is about to hand over."""

    def __init__(self, value):
        self.value = value

    def on_train_end(self, training):
        for weight in training.generator.parameters():
            weight.fill_(self.value)


def test_a_non_finite_loss_raises(make_each):
    with pytest.raises(FloatingPointError, match="Lower learning_rate"):
        make_each(learning_rate=1e30, n_steps=10).fit_resample(*table())


def test_non_finite_rows_raise(make_each):
    with pytest.raises(FloatingPointError, match="non-finite values"):
        make_each(callbacks=[SetWeights(torch.nan)]).fit_resample(*table())


def test_collapse_warns_and_names_the_class():
    X, y = table()
    backbone = MLPBackbone(gaussian_start=False)
    sampler = quick(MFCGANSampler, backbone=backbone, callbacks=[SetWeights(0.0)])
    with pytest.warns(GeneratorWarning) as caught:
        sampler.fit_resample(X, np.array(["fine", "fraud"])[y])
    assert "collapsed for class 'fine', 'fraud'" in str(caught[0].message)


def test_noise_is_not_returned_without_a_word():
    sampler = quick(MFCGANSampler, backbone=MLPBackbone(gaussian_start=False))
    with pytest.warns(GeneratorWarning, match="has not learned class 1"):
        sampler.fit_resample(*table((90, 10), 20))


class RemoveVariety(Callback):
    def on_train_end(self, training):
        training.generator.source.start.factors.zero_()


def test_output_moves_do_not_hide_a_collapse():
    with pytest.warns(GeneratorWarning, match="collapsed for class 0, 1"):
        quick(MFCGANSampler, callbacks=[RemoveVariety()]).fit(*bars((30, 10)))


def test_a_refused_fit_keeps_the_earlier_one(make):
    X, y = table()
    sampler = make().fit(X, y)
    before = sampler.sample(3, random_state=0)
    with pytest.raises(ValueError, match="infinity"):
        sampler.fit_resample(np.full((len(y), 5), np.inf), y + 1)
    assert all(map(np.array_equal, sampler.sample(3, random_state=0), before))
    assert sampler.n_features_in_ == 3
