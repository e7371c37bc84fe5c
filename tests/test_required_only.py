"""The core works with the required dependencies alone, so this file imports no others."""

import pickle

import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.datasets import load_digits, load_wine
from sklearn.naive_bayes import GaussianNB

import imbgan


@pytest.mark.parametrize("kind", [imbgan.MFCGANSampler, imbgan.AnchoredGANSampler])
def test_images_go_from_a_sampler_to_a_pickled_classifier(kind):
    digits = load_digits(n_class=3)
    X, y = digits.images, digits.target == 0
    cnn = imbgan.CNNClassifier(max_epochs=3, random_state=0)
    model = make_pipeline(kind(n_steps=5, random_state=0), cnn).fit(X, y)
    assert pickle.loads(pickle.dumps(model)).score(X, y) > 0.9


def test_a_table_is_imputed_resampled_saved_and_compared(tmp_path):
    X, y = load_wine(return_X_y=True)
    X[::7, 0] = np.nan
    X = imbgan.HexaGANImputer(n_steps=5, random_state=0).fit_transform(X)
    sampler = imbgan.MFCGANSampler(n_steps=5, random_state=0).fit(X, y)
    sampler.save(tmp_path / "sampler.pt")
    assert not imbgan.quality_report(X, y, *sampler.load(tmp_path / "sampler.pt").sample(50))[0][
        "flags"
    ]
    assert imbgan.compare_samplers({"GAN": sampler}, GaussianNB(), X, y, cv=2)["GAN"]["f1"] > 0.9


def test_texts_keep_their_characters_whole():
    sampler = imbgan.TextAugmentSampler(sampling_strategy={1: 50}, character_rate=1, word_rate=0)
    texts, _ = sampler.fit_resample(["a", "क्षिक्षि"], [0, 1])
    assert not any(text.replace("क्षि", "") for text in texts[1:])
