import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE
from imblearn.pipeline import make_pipeline
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier

from imbgan import AnchoredGANSampler, FlatSampler, GANSampler, MFCGANSampler, MultilabelSampler

from support import assert_same, images, quick


def attributes(n_common, n_rows=600):
    """Column j of X shows attribute j. The last is rare, and never occurs with the first."""
    rng = np.random.default_rng(0)
    y = rng.random((n_rows, n_common + 1)) < [0.5] * n_common + [0.15]
    y[:, -1] &= ~y[:, 0]
    return y * 4 + rng.normal(0, 0.3, y.shape), y.astype("int8")


def test_fills_the_rare_attribute_with_real_combinations(make):
    X, y = attributes(2)
    sampler = MultilabelSampler(make())
    X_res, y_res = sampler.fit_resample(X, y)
    assert np.array_equal(X_res[: len(X)], X)
    assert np.array_equal(y_res[~sampler.synthetic_mask_], y)
    assert y_res.dtype == y.dtype
    assert y_res[:, -1].sum() == y.sum(axis=0).max()
    added = y_res[len(X) :]
    assert set(map(tuple, added)) <= set(map(tuple, y))
    assert added[:, 1].mean() == pytest.approx(y[y[:, -1] == 1, 1].mean(), abs=0.03)
    assert ((X_res[len(X) :] > 2) == added).mean() > 0.98


@pytest.mark.parametrize("inner", [quick(MFCGANSampler), FlatSampler(SMOTE(random_state=0))])
def test_pooled_combinations_get_new_rows_and_the_nearest_labels(inner):
    X, y = attributes(9)
    X_res, y_res = MultilabelSampler(inner).fit_resample(X, y)
    assert set(map(tuple, y_res)) == set(map(tuple, y))
    assert len(np.unique(X_res, axis=0)) > len(X) + 100
    assert ((X_res[len(X) :] > 2) == y_res[len(X) :]).mean() > 0.8


def test_frames_images_and_named_targets():
    X, rare = images(counts=(60, 12))
    y = pd.DataFrame({"smiling": np.arange(72) % 2 == 0, "glasses": rare == 1, "hat": False})
    y.loc[0, "hat"] = True
    sampler = MultilabelSampler(quick(MFCGANSampler), sampling_strategy={"glasses": 40, 2: 4})
    X_res, y_res = sampler.fit_resample(X, y)
    assert y_res.dtypes.equals(y.dtypes)
    assert y_res[["glasses", "hat"]].sum().tolist() == [40, 4]
    assert (X_res[y_res["hat"]] == X[0]).all()
    assert np.array_equal(X_res, clone(sampler).fit_resample(X, y)[0])


def test_sits_in_a_pipeline():
    X, y = attributes(2)
    model = make_pipeline(MultilabelSampler(quick(MFCGANSampler)), KNeighborsClassifier())
    assert model.fit(X, y).score(X, y) > 0.98


def test_nothing_rare_adds_nothing():
    X, y = attributes(2)
    assert len(MultilabelSampler(quick(MFCGANSampler)).fit_resample(X, y[:, :2])[0]) == len(X)


@pytest.mark.parametrize(
    ("spoil", "strategy", "message"),
    [
        (lambda y: y * 2, "auto", "0s and 1s"),
        (lambda y: y[:, 0], "auto", "for each attribute"),
        (lambda y: y[1:], "auto", "their lengths are"),
        (lambda y: y, {"hat": 9}, "not a column"),
        (lambda y: y, {2: 3}, "whole number of rows"),
        (lambda y: y, {2: 10**12}, "whole number of rows"),
        (lambda y: y * 0, {2: 3}, "No row has"),
    ],
)
def test_bad_input_is_named(spoil, strategy, message):
    X, y = attributes(2)
    with pytest.raises(ValueError, match=message):
        MultilabelSampler(MFCGANSampler(), sampling_strategy=strategy).fit_resample(X, spoil(y))


def test_a_variant_keeps_every_label_of_its_source():
    X, y = images(counts=(300, 300))[0], attributes(9)[1]
    sampler = MultilabelSampler(quick(AnchoredGANSampler))
    _, y_res = sampler.fit_resample(X, y)
    assert sampler.sample_indices_.min() == 0
    assert np.array_equal(y_res, y[sampler.sample_indices_])


@pytest.mark.parametrize("kind", [MFCGANSampler, AnchoredGANSampler])
@pytest.mark.parametrize("n_common", [2, 9])
def test_sample_save_and_load(kind, n_common, tmp_path):
    X, y = attributes(n_common)
    X, y = pd.DataFrame(X).add_prefix("x"), pd.DataFrame(y == 1).add_prefix("has")
    X["name"] = [f"person {i}" for i in range(len(X))]
    sampler, rare = MultilabelSampler(quick(kind)).fit(X, y), y.columns[-1]
    X_new, y_new = sampler.sample({rare: 50}, random_state=0)
    assert y_new[rare].tolist() == [True] * 50
    assert set(map(tuple, y_new.to_numpy())) <= set(map(tuple, y.to_numpy()))
    assert ((X_new.to_numpy()[:, :-1] > 2) == y_new.to_numpy()).mean() > 0.85
    assert len(sampler.sample(0)[0]) == 0
    sampler.save(path := tmp_path / "faces.pt")
    for found, expected in zip(
        MultilabelSampler.load(path).sample(50, 0), (X_new, y_new), strict=True
    ):
        assert_same(found, expected)
    assert b"person" not in path.read_bytes()
    with pytest.raises(ValueError, match=r"MultilabelSampler\.load"):
        GANSampler.load(path)


def test_only_a_gan_can_sample():
    assert not hasattr(MultilabelSampler(FlatSampler(SMOTE())), "sample")
