"""TwoPhaseClassifier and EOSClassifier."""

import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import BernoulliNB
from skorch import NeuralNetClassifier

from imbgan import EOSClassifier, MFCGANSampler, TwoPhaseClassifier
from imbgan.cnn._eos import expand

from support import bars, linear_net, quick, small_cnn, table

NAMES = np.array(["flat", "upright", "cross"])
both = pytest.mark.parametrize("kind", [TwoPhaseClassifier, EOSClassifier])


@both
@pytest.mark.parametrize("counts", [(40, 12), (40, 20, 12)])
def test_it_is_seeded_clones_and_pickles(kind, counts):
    X, y = bars(counts)
    model = kind(small_cnn(random_state=None), random_state=0)
    expected = model.fit(X, NAMES[y]).predict_proba(X)
    assert model.score(X, NAMES[y]) > 0.95
    assert model.classes_.tolist() == sorted(NAMES[: len(counts)])
    assert not model.estimator.initialized_
    for copy in (clone(model).fit(X, NAMES[y]), pickle.loads(pickle.dumps(model))):
        assert np.array_equal(copy.predict_proba(X), expected)
    with pytest.raises(NotFittedError):
        clone(model).predict(X)


@pytest.mark.parametrize(
    ("kind", "grid"),
    [(TwoPhaseClassifier, {"rate": [0.01, 1]}), (EOSClassifier, {"reach": [0, 1]})],
)
def test_settings_can_be_searched(kind, grid):
    model, grid = kind(small_cnn(), random_state=0), {"estimator__width": [4, 8], **grid}
    search = GridSearchCV(model, grid, cv=2, scoring="neg_log_loss", error_score="raise")
    assert len(set(search.fit(*bars((40, 12))).cv_results_["mean_test_score"])) == 4


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_two_phase_sees_balanced_rows_and_then_the_original_ones(container):
    X, y = table((40, 10))
    model = TwoPhaseClassifier(BernoulliNB(), n_epochs=2).fit(container(X), y)
    assert model.estimator_.class_count_.tolist() == [40 + 2 * 40, 40 + 2 * 10]


def test_two_phase_keeps_unlabelled_rows_from_both_phases():
    X, y = table((40, 10, 7))
    model = TwoPhaseClassifier(BernoulliNB(), quick(MFCGANSampler, unlabeled=2)).fit(X, y)
    assert model.estimator_.class_count_.tolist() == [80, 50]


def test_two_phase_goes_on_from_the_first_phases_weights_at_a_lower_rate():
    X, y = bars((40, 12))
    cnn = small_cnn(architecture="small")  # its loss has no floor from label smoothing
    net = TwoPhaseClassifier(cnn, n_epochs=2, rate=0.5).fit(X, y).estimator_
    assert [sum(sizes) for sizes in net.history[:, "batches", :, "train_batch_size"]] == [
        80
    ] * 6 + [52] * 2
    assert net.history[6, "train_loss"] < net.history[0, "train_loss"] / 4
    assert net.optimizer_.param_groups[0]["lr"] == pytest.approx(0.5 * net.lr)


def test_two_phase_offers_what_its_estimator_does():
    model = TwoPhaseClassifier(SGDClassifier(), random_state=0).fit(*table())
    assert not hasattr(model, "predict_proba")
    assert model.decision_function(table()[0]).shape == (52,)
    assert not hasattr(model, "feature_names_in_")
    frame = pd.DataFrame(table()[0]).add_prefix("x")
    assert model.fit(frame, table()[1]).feature_names_in_.tolist() == list(frame)


@both
def test_an_unsuitable_estimator_is_named(kind):
    with pytest.raises(ValueError, match="'estimator' parameter"):
        kind(LogisticRegression()).fit(*table())


def added_to(points, codes, n_neighbors):
    embeddings = np.array(points, dtype="float32")[:, None]
    rows, new_codes, weights = expand(
        embeddings, np.array(codes), n_neighbors, 1.0, np.random.default_rng(0)
    )
    assert len(set(np.bincount(new_codes, weights).round(6))) == 1
    return rows[len(codes) :, 0]


def test_eos_goes_towards_enemies_and_never_towards_a_nearer_friend():
    # Only the row at 0 has an enemy, at 2, and its friend at -1 is nearer.
    new = added_to([0, -1, -2.5, *range(2, 300)], [1] * 3 + [0] * 298, 2)
    assert (new.min(), new.max()) == pytest.approx((0, 2), abs=0.1)


def test_eos_copes_with_a_class_that_has_no_enemies():
    new = added_to([0, 0, 0, 0, *range(10, 300)], [1] * 4 + [0] * 290, 2)
    assert (new.min(), new.max()) == pytest.approx((0, 5), abs=0.2)


class HeadFirst(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.head, self.body = torch.nn.Linear(8, 2), torch.nn.Linear(3, 8)

    def forward(self, X):
        return self.head(self.body(X)).softmax(1)


def test_eos_retrains_only_the_head_of_a_users_net_and_finds_more_rare_rows():
    X, y = table((600, 15))
    X = (X - 1.7 * y[:, None]).astype("float32")
    torch.manual_seed(0)
    net = NeuralNetClassifier(HeadFirst(), train_split=None, lr=0.2, verbose=0)
    plain, model = clone(net).fit(X, y), EOSClassifier(net, random_state=0).fit(X, y)
    assert torch.equal(model.estimator_.module_.body.weight, plain.module_.body.weight)
    assert model.predict(X)[y == 1].mean() > plain.predict(X)[y == 1].mean() + 0.3
    assert pickle.loads(pickle.dumps(model)).score(X, y) > 0.8


def test_eos_names_a_head_that_does_not_match_the_classes():
    X, y = table()
    with pytest.raises(ValueError, match="2 outputs"):
        EOSClassifier(linear_net(3, max_epochs=1)).fit(X.astype("float32"), y)


def test_eos_adds_few_heavy_rows_when_the_classes_are_many():
    codes = np.arange(200).repeat([900] + [3] * 199)
    embeddings = np.random.default_rng(0).normal(size=(len(codes), 2)).astype("float32")
    rows, new_codes, weights = expand(embeddings, codes, 5, 0.25, np.random.default_rng(0))
    assert len(rows) < 25_000
    assert np.bincount(new_codes, weights) == pytest.approx(900)
