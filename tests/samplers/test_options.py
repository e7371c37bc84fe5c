"""Every option does something, or says that it does not."""

import functools
import warnings

import numpy as np
import pytest

from imbgan import ConvBackbone, HexaGANClassifier, HexaGANSampler, MFCGANSampler, MLPBackbone

from support import NeverTrains, bars, images, quick, table


def outcome(sampler, data):
    return sampler.fit_resample(*data())[0].tolist(), sampler.history_


@functools.cache
def usual_outcome(kind, data):
    return outcome(quick(kind), data)


@pytest.mark.parametrize(
    ("data", "kind", "option"),
    [
        (table, MLPBackbone, {"gradient_penalty": 50}),
        (table, MLPBackbone, {"gaussian_start": False}),
        (table, MLPBackbone, {"depth": 1}),
        (images, ConvBackbone, {"gradient_penalty": 50}),
        (images, ConvBackbone, {"gaussian_start": False}),
        (images, ConvBackbone, {"augmentation": 2}),
        (images, ConvBackbone, {"output_moves": 2}),
        (table, None, {"class_balance": 0.1}),
    ],
    ids=lambda value: getattr(value, "__name__", str(value)),
)
def test_no_option_is_silently_ignored(make_each, data, kind, option):
    params = {"backbone": kind(**option)} if kind else option
    with warnings.catch_warnings(record=True, action="always") as caught:
        is_same = outcome(make_each(**params), data) == usual_outcome(*make_each.args, data)
    is_said = any(f"{next(iter(option))}=" in str(warning.message) for warning in caught)
    assert is_same == is_said


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("data", [table, bars])
def test_no_steps_give_the_start_alone(make_each, data, tmp_path):
    X, y = data((60, 20))
    sampler = make_each(n_steps=0, callbacks=[NeverTrains()]).fit(X, y)
    new, y_new = sampler.sample(200, 0)
    assert sampler.history_ == []
    assert len(np.unique(new, axis=0)) > 300
    gaps = [
        [np.linalg.norm(new[y_new == a].mean(0) - X[y == b].mean(0)) for b in (0, 1)]
        for a in (0, 1)
    ]
    assert np.argmin(gaps, axis=1).tolist() == [0, 1]
    sampler.save(tmp_path / "sampler.pt")
    assert np.array_equal(sampler.load(tmp_path / "sampler.pt").sample(200, 0)[0], new)


def test_no_steps_are_refused_where_there_is_no_start():
    with pytest.raises(ValueError, match="would return noise"):
        MFCGANSampler(n_steps=0, backbone=MLPBackbone(gaussian_start=False)).fit(*table())
    with pytest.raises(ValueError, match="n_steps"):
        HexaGANClassifier(n_steps=0).fit(*table())


def test_each_class_keeps_a_factor_of_its_own_rank():
    X, y = images((32, 32), counts=(80, *[6] * 20))
    sampler = quick(MFCGANSampler, n_steps=0).fit(X, y)
    assert sampler._model.synthesizer.source.factors.shape == (64 + 20 * 6, 32 * 32)


def test_hexagan_refuses_large_images_before_training():
    with pytest.raises(ValueError, match="at most 65,536 values"):
        HexaGANSampler(callbacks=[NeverTrains()]).fit(*images((512, 512), counts=(7, 6)))
