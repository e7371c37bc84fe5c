import numpy as np
import pandas as pd
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import recall_score
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from imbgan import HexaGANClassifier, HexaGANImputer, HexaGANSampler, LabeledStratifiedKFold

from support import mixed_frame, quick, table

NAMES = np.array(["fine", "fraud", "?"])


def hard_table():
    """Overlapping classes at 20:1, with a fifth of the cells and of the labels missing."""
    X, y = table((1000, 50), 4)
    rng = np.random.default_rng(0)
    X = np.where(rng.random(X.shape) < 0.2, np.nan, X - 1.7 * y[:, None])
    return X, NAMES[y], NAMES[np.where(rng.random(len(y)) < 0.2, 2, y)]


@pytest.mark.filterwarnings("ignore::imbgan.SmallClassWarning")
@parametrize_with_checks([quick(HexaGANClassifier, n_steps=10, batch_size=32, learning_rate=0.003)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_it_finds_a_rare_class_despite_gaps_and_missing_labels():
    X, y, given = hard_table()
    model = HexaGANClassifier(unlabeled="?", n_steps=100, random_state=0).fit(X[::2], given[::2])
    assert model.classes_.tolist() == ["fine", "fraud"]
    assert recall_score(y[1::2], model.predict(X[1::2]), average=None).min() > 0.75


def test_it_searches_beside_the_sampler_and_imputer():
    X, _, given = hard_table()
    pipeline = make_pipeline(
        quick(HexaGANSampler, unlabeled="?"), quick(HexaGANImputer), LogisticRegression()
    )
    for model, grid in [
        (pipeline, {"hexagansampler__n_steps": [5]}),
        (quick(HexaGANClassifier, unlabeled="?", batch_size=64), {"n_steps": [60]}),
    ]:
        folds = LabeledStratifiedKFold(2, unlabeled="?")
        search = GridSearchCV(
            model, grid, cv=folds, scoring="balanced_accuracy", error_score="raise"
        )
        assert search.fit(X, given).best_score_ > 0.75


def test_a_mixed_frame_with_one_hot_labels_saves_and_loads(tmp_path):
    X, y = mixed_frame()
    model = quick(HexaGANClassifier).fit(X, pd.get_dummies(y))
    model.save(tmp_path / "model.pt")
    loaded = HexaGANClassifier.load(tmp_path / "model.pt")
    assert np.array_equal(loaded.predict_proba(X), model.predict_proba(X))
    assert np.array_equal(loaded.predict(X).argmax(1), model.predict_proba(X).argmax(1))
