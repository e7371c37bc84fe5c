"""Held-out rows decide how much the models that saw added rows count."""

import pickle

import numpy as np
import pytest
from imblearn import FunctionSampler
from imblearn.over_sampling import SMOTE, RandomOverSampler
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier

from imbgan import ResampledClassifier

from support import labels


def blobs(counts, seed=0):
    y = labels(*counts)
    return np.random.default_rng(seed).normal(size=(len(y), 2)) + 2 * y[:, None], y


def fit(sampler, counts, estimator=None, **params):
    """Nearest neighbours take no weights."""
    estimator = estimator or KNeighborsClassifier(15)
    return ResampledClassifier(sampler, estimator, random_state=0, **params).fit(*blobs(counts))


def scrambled(X, y):
    return X, np.random.default_rng(0).permutation(y)


def test_a_sampler_that_harms_is_dropped():
    harmful, X = FunctionSampler(func=scrambled), blobs((900, 100), seed=1)[0]
    auto, plain = fit(harmful, (900, 100)), fit(None, (900, 100))
    assert auto.added_weight_ == plain.added_weight_ == 0
    assert auto.predict_proba(X) == pytest.approx(plain.predict_proba(X))
    assert len(pickle.dumps(auto)) < 1.1 * len(pickle.dumps(plain))


def test_a_sampler_that_is_needed_counts_in_full():
    def swamped(sampler):
        return fit(sampler, (450, 50), KNeighborsClassifier(333))  # a whole training fold

    assert swamped(RandomOverSampler()).added_weight_ == 1


@pytest.mark.parametrize("ensemble", [True, False])
def test_with_few_rare_rows_it_leans_on_both(ensemble):
    model, (X, y) = fit(SMOTE(), (300, 6), ensemble=ensemble), blobs((900, 100), seed=1)
    assert 0.25 < model.added_weight_ < 0.75
    each = [fit(own, (300, 6), ensemble=ensemble, added_weight=1) for own in (SMOTE(), None)]
    both, *alone = (
        roc_auc_score(y, own.predict_proba(X)[:, 1])
        for own in (pickle.loads(pickle.dumps(model)), *each)
    )
    assert both > np.mean(alone)
    assert both not in alone


@pytest.mark.filterwarnings("ignore:No fold has held-out rows")
def test_an_estimator_that_needs_the_added_rows_keeps_them():
    def jittered(X, y):
        return np.r_[X, X[y == 1] + np.random.default_rng(0).normal(size=(9, 2))], np.r_[y, [1] * 9]

    with pytest.warns(UserWarning, match="cannot do without the sampler"):
        model = fit(FunctionSampler(func=jittered), (60, 1), QuadraticDiscriminantAnalysis())
    assert model.added_weight_ == 1
