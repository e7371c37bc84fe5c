"""ResampledClassifier labels its surest unlabelled images, and adds them."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from torch.utils.data import TensorDataset

from imbgan import AnchoredGANSampler, MFCGANSampler, ResampledClassifier

from support import bars, quick, small_cnn

pytestmark = pytest.mark.filterwarnings("ignore::imbgan.SmallClassWarning")
FITS = []


class Flat(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        FITS.append((X.reshape(len(X), -1), y, sample_weight))
        self.model_ = LogisticRegression(class_weight="balanced").fit(FITS[-1][0], y, sample_weight)
        self.classes_, self.class_weight = self.model_.classes_, "balanced"
        return self

    def predict_proba(self, X):
        return self.model_.predict_proba(X.reshape(len(X), -1))

    predict = predict_proba


def noisy(counts, seed):
    rng, y = np.random.default_rng(seed), np.arange(len(counts)).repeat(counts)
    return rng.normal(size=(len(y), 6, 6)) + 0.7 * (y[:, None, None] == 1), y


def fitted(X, y, pool, kind=AnchoredGANSampler):
    FITS.clear()
    sampler = quick(kind, n_steps=0, unlabeled=-1, real_fraction=1)
    model = ResampledClassifier(sampler, Flat(), random_state=0)
    return model.fit(np.r_[X, pool], np.r_[y, np.full(len(pool), -1)])


def score(model):
    X, y = noisy((1000, 1000), 9)
    return balanced_accuracy_score(y, model.predict(X))


def test_the_surest_images_are_added_with_their_true_class_and_less_weight():
    (X, y), (pool, truth) = noisy((24, 8), 0), noisy((450, 150), 1)
    fitted(X, y, pool)
    rows, said, weights = FITS[4]  # after the four fits without the sampler
    places = {row.tobytes(): i for i, row in enumerate(pool.reshape(600, -1))}
    found = np.array([places.get(row.tobytes(), -1) for row in rows])
    assert np.bincount(truth[np.unique(found[found >= 0])]) == pytest.approx([315, 105], abs=12)
    assert np.mean(truth[found[found >= 0]] == said[found >= 0]) > 0.95
    np.testing.assert_allclose(weights, np.where(found >= 0, 1 / 3, 1))


def test_a_pool_helps_and_an_unlike_one_does_no_harm():
    scores = []
    for seed in range(4):
        (X, y), pool = noisy((12, 4), seed), noisy((450, 150), 10 + seed)[0]
        pools = (
            pool[:0],
            pool,
            pool[:450],
            pool[450:],
            3 * pool - 2 * pool.mean((1, 2), keepdims=True),
        )
        scores.append([score(fitted(X, y, own)) for own in pools])
    alone, alike, *unlike = np.mean(scores, axis=0)
    print(alone, alike, unlike)
    assert alike > alone + 0.005
    assert min(unlike) > alone - 0.01


def test_no_held_out_label_reaches_its_fold_s_guesses():
    (X, y), pool = noisy((24, 8), 0), noisy((90, 30), 1)[0]
    folds = [(np.arange(0, 32, 2), np.arange(1, 32, 2))]
    seen = []
    for sign in (1, -1):
        X[1::2] *= sign
        FITS.clear()
        sampler = quick(AnchoredGANSampler, n_steps=0, unlabeled=-1, real_fraction=1)
        ResampledClassifier(sampler, Flat(), cv=folds).fit(np.r_[X, pool], np.r_[y, [-1] * 120])
        seen.append(FITS[-1][0])
    assert len(seen[0]) > 100
    np.testing.assert_array_equal(*seen)


def test_a_table_s_unlabelled_rows_get_no_label():
    (X, y), pool = noisy((24, 8), 0), noisy((90, 30), 1)[0]
    fitted(X[:, 0], y, pool[:, 0], MFCGANSampler)
    assert max(len(rows) for rows, _, _ in FITS) == 48


@pytest.mark.parametrize("is_dataset", [False, True])
def test_the_cnn_learns_from_them(is_dataset):
    torch = pytest.importorskip("torch")
    X, y = bars((160, 40))
    y = np.where(np.arange(200) < 40, y, -1)
    given = (TensorDataset(torch.tensor(X), torch.tensor(y)),) if is_dataset else (X, y)
    sampler = quick(AnchoredGANSampler, n_steps=0, unlabeled=-1)
    model = ResampledClassifier(sampler, small_cnn(max_epochs=3), cv=2, random_state=0).fit(*given)
    assert model.classes_.tolist() == [0, 1]
    assert model.estimator_.history[-1, "train_batch_count"] > 10
    assert model.score(*bars((20, 20), seed=1)) > 0.9
