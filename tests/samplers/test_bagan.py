import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from imbgan import BAGANSampler, Callback, ConvBackbone, MLPBackbone

from support import bars, labels, quick, table


class AtHandOver(Callback):
    def on_report(self, training):
        if training.history[-1]["stage"] == "autoencoder":
            method = training.method
            self.first_layers_ = [
                next(net.parameters()).clone() for net in (method.encoder, method.discriminator)
            ]
            self.means_ = training.generator.source.latents.means.clone()
            self.codes_ = method.encoder(training.data.group(1)).detach()


def test_the_autoencoder_is_handed_over():
    watch = AtHandOver()
    quick(BAGANSampler, n_steps=20, callbacks=[watch]).fit(*table())
    assert torch.equal(*watch.first_layers_)
    assert torch.allclose(watch.means_[1], watch.codes_.mean(0), atol=1e-5)


def test_a_class_with_fewer_rows_than_code_dimensions_is_learned():
    X, y = bars((100, 6))
    sampler = BAGANSampler(backbone=ConvBackbone(output_moves=0), n_steps=60, random_state=0)
    new = sampler.fit(X, y).sample({1: 100})[0].reshape(100, -1) / 255
    judge = LogisticRegression(class_weight="balanced").fit(X.reshape(len(X), -1) / 255, y)
    assert judge.predict(new).mean() > 0.9
    assert len(np.unique(new, axis=0)) == 100


@pytest.mark.parametrize("gaussian_start", [True, False])
def test_it_learns_how_columns_go_together_in_each_class(gaussian_start):
    rng, y = np.random.default_rng(0), labels(400, 100)
    x = rng.normal(size=len(y))
    X = np.c_[x, np.where(y, -x, x) + rng.normal(0, 0.2, len(y))] + 5 * y[:, None]
    sampler = BAGANSampler(backbone=MLPBackbone(gaussian_start=gaussian_start), random_state=0)
    new, y_new = sampler.fit(X, y).sample(500)
    correlations = [np.corrcoef(new[y_new == k].T)[0, 1] for k in (0, 1)]
    assert correlations == pytest.approx([1, -1], abs=0.25)
