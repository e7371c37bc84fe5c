import numpy as np
import pandas as pd
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler

from imbgan import FlatSampler

from support import images, mixed_frame, table


def test_images_get_smotes_own_rows_without_wrapping():
    X, y = images((6, 6, 3))
    X_res, y_res = FlatSampler(SMOTE(random_state=0)).fit_resample(X, y)
    flat, y_flat = SMOTE(random_state=0).fit_resample(X.reshape(len(X), -1).astype("float32"), y)
    assert X_res.dtype == np.uint8
    assert np.array_equal(X_res, flat.round().reshape(X_res.shape))
    assert np.array_equal(y_res, y_flat)


def test_a_float_table_is_untouched():
    X, y = table()
    names = np.array(["b", "a"])[y]
    smote = SMOTE(sampling_strategy={"a": 30}, random_state=0)
    assert np.array_equal(
        FlatSampler(smote).fit_resample(X, names)[0], smote.fit_resample(X, names)[0]
    )


@pytest.mark.parametrize("sampler", [SMOTE(random_state=0), RandomOverSampler(random_state=0)])
def test_a_mixed_frame_keeps_its_schema(sampler):
    X, y = mixed_frame()
    X_res, y_res = FlatSampler(sampler).fit_resample(X, y)
    pd.testing.assert_frame_equal(X_res.iloc[: len(X)], X)
    assert np.bincount(y_res).tolist() == [150, 150]
    assert X_res["float"][len(X) :].mean() == pytest.approx(X["float"][y == 1].mean(), abs=0.3)


def test_an_under_sampler_is_refused():
    with pytest.raises(ValueError, match="over-sampler"):
        FlatSampler(RandomUnderSampler()).fit_resample(*table())


@pytest.mark.parametrize("features", [[0], ["code"], [True, False, False, False]])
def test_smotenc_is_told_of_the_users_own_columns(features):
    X, y = table((120, 40))
    X -= 3 * y[:, None]
    rng = np.random.default_rng(0)
    code = np.where(y, rng.choice([1, 5], len(y)), rng.integers(1, 6, len(y)))
    frame = pd.DataFrame({"code": code, "a": X[:, 0], "word": rng.choice(list("xyz"), len(y))})
    frame["b"] = X[:, 1]
    sampler = FlatSampler(SMOTENC(features, k_neighbors=9, random_state=0))
    added = sampler.fit_resample(frame, y)[0][len(y) :]
    assert set(added["code"]) == {1, 5}
    assert all(added[name].isin(frame[name][y == 1]).mean() < 0.97 for name in "ab")
    assert sampler.sampler.categorical_features is features
    assert sampler.get_feature_names_out().tolist() == list(frame)


def test_smoten_takes_every_column_as_categories():
    y = table()[1]
    X = pd.DataFrame({"a": np.where(y, np.arange(len(y)) % 2 * 8, 4), "b": np.array(["p", "q"])[y]})
    assert set(FlatSampler(SMOTEN()).fit_resample(X, y)[0]["a"][len(y) :]) <= {0, 8}


def test_it_serves_balanced_bagging():
    X, y = table()
    model = BalancedBaggingClassifier(
        sampler=FlatSampler(SMOTE(k_neighbors=2)),
        sampling_strategy=0.5,
        n_estimators=2,
        random_state=0,
    )
    assert model.fit(X, y).score(X, y) > 0.9
    assert model.estimators_[0]["sampler"].sampler_.sampling_strategy == 0.5


def test_a_large_one_hot_table_gives_the_same_rows_as_a_sparse_matrix(monkeypatch):
    X, y = mixed_frame()
    dense = FlatSampler(SMOTE(random_state=0)).fit_resample(X, y)[0]
    monkeypatch.setattr("imbgan.samplers._flat.MAX_DENSE_VALUES", 0)
    sampler = FlatSampler(SMOTE(random_state=0))
    pd.testing.assert_frame_equal(sampler.fit_resample(X, y)[0], dense)
