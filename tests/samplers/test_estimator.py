"""The contract: every sampler is a well-behaved estimator."""

import pickle
import random
from collections import Counter

import numpy as np
import pytest
import torch
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import RandomOverSampler
from imblearn.utils.estimator_checks import parametrize_with_checks as imblearn_checks
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import parametrize_with_checks as sklearn_checks

from imbgan import ConvBackbone, GANSampler, MFCGANSampler, MLPBackbone
from imbgan.nn import affine_grid

from support import DISTINCT, SAMPLERS, NeverTrains, images, quick, table

# The libraries' checks try inputs and attributes, which the base class handles for all.
INSTANCES = [quick(MFCGANSampler)]
both_kinds = pytest.mark.parametrize("data", [table, images])


@imblearn_checks(INSTANCES)
def test_imbalanced_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore::imbgan.SmallClassWarning")
@sklearn_checks(INSTANCES)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", SAMPLERS)
def test_a_sampler_overrides_nothing_that_those_checks_try(kind):
    inherited = kind.__mro__[: kind.__mro__.index(GANSampler)]
    added = {name for own in inherited for name in vars(own) if name in dir(GANSampler)}
    assert {name for name in added if callable(getattr(kind, name))} <= {"method"}


def test_is_no_transformer_or_predictor(make):
    assert not hasattr(make(), "transform")
    assert not hasattr(make(), "predict")


def test_serves_balanced_bagging(make):
    X, y = table()
    model = BalancedBaggingClassifier(sampler=make(), n_estimators=2, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(
    "strategy",
    ["auto", "minority", "not minority", "not majority", "all", {1: 21}, lambda y: {2: 30, 0: 45}],
)
def test_adds_what_imbalanced_learn_would(make, strategy):
    X, y = table((40, 20, 9))
    sampler = make(sampling_strategy=strategy)
    reference = RandomOverSampler(sampling_strategy=strategy)
    assert Counter(sampler.fit_resample(X, y)[1]) == Counter(reference.fit_resample(X, y)[1])
    assert sampler.sampling_strategy_ == reference.sampling_strategy_


def test_ratio_strategy(make):
    assert np.bincount(make(sampling_strategy=0.5).fit_resample(*table())[1]).tolist() == [40, 20]


@both_kinds
def test_input_comes_first_and_is_unchanged(make, data):
    X, y = data()
    sampler = make()
    X_res, y_res = sampler.fit_resample(X, y)
    for given, returned, fresh in zip((X, y), (X_res, y_res), data(), strict=True):
        assert np.array_equal(given, fresh)
        assert np.array_equal(returned[: len(X)], fresh)
    assert np.array_equal(sampler.synthetic_mask_, np.arange(len(X_res)) >= len(X))


def test_nothing_to_add_does_not_train(make):
    sampler = make().fit(*table()).set_params(callbacks=[NeverTrains()])
    X, y = table((20, 20))
    X_res, _ = sampler.fit_resample(X, y)
    assert np.array_equal(X_res, X)
    assert not np.shares_memory(X_res, X)
    assert not sampler.synthetic_mask_.any()
    with pytest.raises(NotFittedError, match="no rows to add"):
        sampler.sample({0: 1})


@pytest.mark.parametrize("fraction", [0, 0.25, 1])
def test_real_fraction_counts_exact_copies_of_the_class(make, fraction):
    X, y = images()
    added = make(real_fraction=fraction).fit_resample(X, y)[0][len(X) :]
    rare = {image.tobytes() for image in X[y == 1]}
    assert sum(image.tobytes() in rare for image in added) == fraction * len(added)


@both_kinds
def test_sample(make_each, data):
    X, y = data()
    sampler = make_each().fit(X, np.array(["ok", "fraud"])[y])
    X_new, y_new = sampler.sample({"fraud": 3, "ok": 2}, random_state=0)
    assert y_new.tolist() == ["fraud"] * 3 + ["ok"] * 2
    assert (X_new.shape, X_new.dtype) == ((5, *X.shape[1:]), X.dtype)
    assert np.array_equal(X_new, sampler.sample({"fraud": 3, "ok": 2}, np.int64(0))[0])
    assert not np.array_equal(sampler.sample(4)[0], sampler.sample(4)[0])
    assert sampler.sample({})[0].shape == (0, *X.shape[1:])


@pytest.mark.parametrize(
    ("counts", "message"),
    [({7: 1}, "not one of the classes"), ({1: -1}, "non-negative"), ({1: 2.5}, "whole")],
)
def test_sample_refuses_bad_counts(make, counts, message):
    with pytest.raises(ValueError, match=message):
        make().fit(*table()).sample(counts)


def test_huge_requests_are_refused_at_once(make):
    with pytest.raises(ValueError, match="max_output_gb"):
        make(sampling_strategy={1: 10**12}, callbacks=[NeverTrains()]).fit_resample(*table())
    with pytest.raises(ValueError, match="max_output_gb"):
        make().fit(*table()).sample({1: 10**12})


@pytest.mark.parametrize(
    ("kind", "backend"), [*((kind, "threading") for kind in DISTINCT), (MFCGANSampler, "loky")]
)
def test_same_seed_gives_same_rows_in_parallel(kind, backend):
    sampler = quick(kind, n_steps=3, batch_size=64)
    sets = [table((120, 40), 10), images((12, 12, 3))]
    serial = [clone(sampler).fit_resample(*data)[0] for data in sets]
    threads = torch.get_num_threads()
    jobs = (delayed(clone(sampler).fit_resample)(*data) for data in sets)
    for expected, (found, _) in zip(serial, Parallel(2, backend=backend)(jobs), strict=True):
        assert np.array_equal(expected, found)
    assert torch.get_num_threads() == threads


def test_other_seeds_give_other_rows(make):
    seeds = [0, np.int32(1), None, None, np.random.RandomState(0), np.random.default_rng(5)]
    results = {make(random_state=seed).fit_resample(*table())[0].tobytes() for seed in seeds}
    assert len(results) == len(seeds)


@pytest.mark.parametrize(("data", "seed"), [(table, 0), (images, None)])
def test_leaves_no_trace(make_each, data, seed, capfd, tmp_path, monkeypatch):
    def global_state():
        numpy_state = pickle.dumps(np.random.get_state())  # noqa: NPY002
        torch_state = torch.get_rng_state().tolist()
        return numpy_state, torch_state, random.getstate(), torch.get_num_threads()

    monkeypatch.chdir(tmp_path)
    before = global_state()
    make_each(random_state=seed).fit_resample(*data())
    assert global_state() == before
    assert capfd.readouterr() == ("", "")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "mode", [torch.no_grad, torch.inference_mode, lambda: torch.autocast("cpu")]
)
def test_ignores_the_callers_torch_mode(make, mode):
    with mode():
        inside = make().fit_resample(*images())[0]
    assert np.array_equal(inside, make().fit_resample(*images())[0])


def test_a_move_in_inference_mode_does_not_spoil_later_training():
    move = torch.zeros(1, 6, requires_grad=True)
    with torch.inference_mode():
        affine_grid(move, 37, 41)
    affine_grid(move, 37, 41).sum().backward()
    assert move.grad[0, -1] == 37 * 41


def test_the_callers_cudnn_flags_are_put_back(make):
    cudnn = torch.backends.cudnn
    with cudnn.flags(enabled=True, benchmark=True, deterministic=False):
        make().fit(*images())
        assert (cudnn.benchmark, cudnn.deterministic) == (True, False)


@both_kinds
def test_ignores_a_default_dtype_of_float64(make_each, data):
    torch.set_default_dtype(torch.float64)
    try:
        inside = make_each().fit_resample(*data())[0]
    finally:
        torch.set_default_dtype(torch.float32)
    assert np.array_equal(inside, make_each().fit_resample(*data())[0])


@both_kinds
def test_pickles_and_does_not_follow_later_changes_to_the_input(make_each, data):
    X, y = data()
    sampler = make_each().fit(X, y)
    copy = pickle.loads(pickle.dumps(sampler))
    X[:] = 0
    assert np.array_equal(copy.sample(3)[0], sampler.sample(3)[0])


@pytest.mark.parametrize("counts", [(7, 6), (65, 64)])
def test_few_rows_really_train(make, counts):
    X, y = table(counts)
    short, longer = (make(n_steps=n, batch_size=64) for n in (1, 12))
    assert len(longer.fit_resample(X, y)[0]) == len(X) + 1
    more = {"sampling_strategy": {1: 200}, "real_fraction": 0}
    assert not np.array_equal(
        *(s.set_params(**more).fit_resample(X, y)[0] for s in (short, longer))
    )


def test_every_parameter_is_checked(make):
    for name in make().get_params():
        with pytest.raises(ValueError, match=f"The '{name}' parameter of .* must be"):
            make(**{name: object()}).fit(*table())


@pytest.mark.parametrize(
    "params",
    [
        {"n_steps": -1},
        {"n_steps": 2.5},
        {"n_steps": True},
        {"learning_rate": float("nan")},
        {"real_fraction": 1.5},
        {"device": "gpu"},
        {"categorical_features": "age"},
        {"sampling_strategy": "majority"},
        {"backbone": MLPBackbone(width=0)},
        {"backbone": ConvBackbone(image_shape=(3,))},
        {"backbone": MLPBackbone},
    ],
)
def test_bad_values_are_refused(make, params):
    with pytest.raises(ValueError, match=r"parameter of .* must be"):
        make(callbacks=[NeverTrains()], **params).fit_resample(*table())


def test_backbone_settings_can_be_searched(make):
    searched = clone(make(backbone=MLPBackbone())).set_params(backbone__width=8)
    narrow, wide = (make(backbone=MLPBackbone(width=n)).fit(*table()).history_ for n in (8, 16))
    assert searched.fit(*table()).history_ == narrow != wide


def test_searching_an_automatic_backbone_says_what_to_do(make):
    with pytest.raises(ValueError, match=r"backbone=MLPBackbone\(\)"):
        make().set_params(backbone__width=8)


def test_a_larger_class_gets_more_copies_by_default(make):
    X, y = table((4000, 2000, 20))
    X_res, y_res = make().fit_resample(X, y)
    real = {row.tobytes() for row in X}
    is_copy = np.array([row.tobytes() in real for row in X_res[len(X) :]])
    shares = [is_copy[y_res[len(X) :] == label].mean() for label in (1, 2)]
    assert shares == pytest.approx([0.77, 0.51], abs=0.03)


@both_kinds
def test_sample_indices_name_the_real_row_behind_each_row(make_each, data):
    X, y = data(counts=(40, 12, 7))
    sampler = make_each(unlabeled=2, real_fraction=0.5)
    X_res, y_res = sampler.fit_resample(X, y)
    sources = sampler.sample_indices_
    assert np.array_equal(sources[:52], np.flatnonzero(y < 2))
    assert np.array_equal(X_res[-14:], X[sources[-14:]])
    assert np.array_equal(y_res[sources >= 0], y[sources[sources >= 0]])
    assert (sources < 0).sum() == (0 if hasattr(sampler, "vary") else 14)
