"""Inside ResampledClassifier, the CNN asks the sampler for each added image as it reads it."""

import pickle

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skorch.callbacks import Callback

from imbgan import AnchoredGANSampler, MFCGANSampler, ResampledClassifier

from support import bars, images, quick, small_cnn

X, y = bars((90, 10))


class Record(Callback):
    def on_train_begin(self, net, **kwargs):
        self.images_, self.labels_ = [], []

    def on_batch_begin(self, net, batch=None, training=False, **kwargs):
        self.images_ += [own.numpy().tobytes() for own in batch[0]]
        self.labels_ += batch[1].tolist()


def fitted(sampler, cnn, X=X, y=y):
    return ResampledClassifier(sampler, cnn, cv=2, added_weight=1, random_state=0).fit(X, y)


@pytest.mark.parametrize("kind", [AnchoredGANSampler, MFCGANSampler])
def test_a_third_of_the_images_are_added_and_none_is_seen_twice(kind):
    sampler = quick(kind, n_steps=0, real_fraction=0, max_output_gb=1e-9)  # nothing is stored
    model = fitted(sampler, small_cnn(callbacks=[("record", Record())]))
    cnn = model.estimator_
    record, real = dict(cnn.callbacks_)["record"], cnn.inputs_.codec.encode(X)[:]
    known = {own.numpy().tobytes() for own in real}
    added = [
        pair for pair in zip(record.images_, record.labels_, strict=True) if pair[0] not in known
    ]
    assert len(added) == len(set(added))
    # The six epochs' draws are random, with a standard deviation of about 9 in all.
    assert len(added) == pytest.approx(len(record.images_) / 3, abs=27)
    assert {label for _, label in added} == {1}
    assert model.score(*bars((20, 20), seed=1)) > 0.9


def test_the_draws_leave_the_probabilities_as_a_stored_copy_would():
    X, y = images(counts=(300, 30))
    X[:] = X[0]  # nothing to learn but the classes' shares, which the sampler makes equal
    sampler = quick(AnchoredGANSampler, n_steps=0, real_fraction=1, sampling_strategy=0.5)
    cnn = fitted(sampler, small_cnn(max_epochs=3), X, y).estimator_
    assert cnn.predict_proba(X[:1])[0, 1] == pytest.approx(1 / 3, abs=0.05)


def test_the_model_repeats_and_keeps_no_sampler():
    first, second = (fitted(quick(AnchoredGANSampler), small_cnn(max_epochs=1)) for _ in "ab")
    np.testing.assert_array_equal(first.predict_proba(X), second.predict_proba(X))
    assert b"RealRows" not in pickle.dumps(first)


def test_steps_before_the_cnn_and_a_subclass_s_fit_resample_still_get_arrays():
    class Own(AnchoredGANSampler):
        def fit_resample(self, X, y):
            calls.append(len(X))
            return super().fit_resample(X, y)

    calls = []
    fitted(quick(Own, n_steps=0), small_cnn(max_epochs=1))
    assert calls == [100, 50, 50]
    halved = make_pipeline(FunctionTransformer(lambda X: X / 2), small_cnn(max_epochs=1))
    assert fitted(quick(AnchoredGANSampler, n_steps=0), halved).predict(X).shape == (100,)
