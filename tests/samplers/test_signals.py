"""Signals: each channel stays itself."""

import numpy as np
import pytest

from imbgan import AnchoredGANSampler, ConvBackbone
from imbgan.encoding import ImageCodec, SignalLayout

from support import NeverTrains, labels, quick, small_cnn


def sensors(n_channels=3, length=32):
    """Channel 0 is a wave whose size gives the class. The others sit at their own levels."""
    rng, y = np.random.default_rng(0), labels(90, 20)
    X = rng.normal(size=(len(y), n_channels, length)) + 100 * np.arange(n_channels)[:, None]
    X[:, 0] = np.sin(np.arange(length) / 3 + 6 * rng.random((len(y), 1))) * (1 + y[:, None])
    return X, y


@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
def test_both_layouts_give_the_same_signals_in_their_own_ranges(make_each):
    X, y = sensors()
    new = make_each().fit_resample(X, y)[0]
    assert np.array_equal(make_each().fit_resample(X.swapaxes(1, 2), y)[0].swapaxes(1, 2), new)
    assert np.array_equal(new.min((0, 2)), X.min((0, 2)))
    assert np.array_equal(new.max((0, 2)), X.max((0, 2)))


def test_no_channel_takes_anything_from_another():
    X, y = sensors()
    sampler, other = quick(AnchoredGANSampler, n_steps=0).fit(X, y), X.copy()
    other[:, 1] = X[::-1, 1]
    first, second = (sampler.vary(rows, random_state=0) for rows in (X, other))
    assert np.array_equal(first[:, ::2], second[:, ::2])
    assert np.abs(first - X).mean() > 0.1


@pytest.mark.parametrize(("n_channels", "length"), [(12, 200), (24, 24), (40, 30)])
def test_many_sensors_are_found_by_their_scales(n_channels, length):
    X = sensors(n_channels, length)[0]
    for rows in (X, X.swapaxes(1, 2)):
        assert ImageCodec.fit(rows).layout == SignalLayout(n_channels, 1, length)


def test_a_doubtful_layout_names_the_setting():
    y = labels(30, 10)
    X = np.random.default_rng(0).normal(size=(len(y), 32, 100)).cumsum(2)
    with pytest.raises(ValueError, match=r"ambiguous.*channel_axis=1.*channel_axis=None"):
        quick(AnchoredGANSampler, callbacks=[NeverTrains()]).fit(X, y)
    for axis, shape in [(1, (32, 1, 100)), (-1, (100, 1, 32)), (None, (1, 32, 100))]:
        sampler = quick(AnchoredGANSampler, backbone=ConvBackbone(channel_axis=axis)).fit(X, y)
        assert sampler._model.codec.layout.shape == shape


def test_a_spectrogram_is_an_image():
    X = np.random.default_rng(0).normal(size=(30, 40, 200)).cumsum(1).cumsum(2)
    assert ImageCodec.fit(X).layout.shape == (1, 40, 200)


def test_the_classifier_scales_each_channel_by_itself():
    X, y = sensors()
    assert small_cnn(max_epochs=15).fit(X, y).score(X, y) > 0.95
