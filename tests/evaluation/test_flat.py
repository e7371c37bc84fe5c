import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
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
