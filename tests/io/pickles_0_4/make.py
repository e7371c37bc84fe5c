"""Made the files beside it, under imbgan 0.4.0 (commit f92666d). Never remake them.

Each holds a fitted model, some rows, and what the model predicted for those.
"""

import pickle
import tempfile
from pathlib import Path

import joblib
import numpy as np
import torch
from imblearn.pipeline import make_pipeline
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from skorch.callbacks import EarlyStopping, EpochScoring
from skorch.dataset import ValidSplit

import imbgan as ig


def tiny_network(folder):
    from transformers import ResNetConfig, ResNetModel

    config = ResNetConfig(embedding_size=4, hidden_sizes=[4, 8], depths=[1, 1], layer_type="basic")
    ResNetModel(config).save_pretrained(folder)
    Path(folder, "preprocessor_config.json").write_text(
        '{"image_mean": [0.5, 0.4, 0.3], "image_std": [0.2, 0.3, 0.4], "size": 16}'
    )
    return folder


def models(network):
    rng, y = np.random.default_rng(0), np.repeat([0, 1, 2], [80, 25, 15])
    images = rng.integers(0, 90, (len(y), 8, 8), dtype=np.uint8)
    images[np.arange(len(y)), 2 * y] += 150
    numbers = (rng.normal(size=(len(y), 2)) + 3 * y[:, None]).round(1)
    table = np.c_[numbers, numbers.sum(1), numbers[:, 0] + rng.integers(1, 30, len(y))]
    names, attributes = np.array(["ok", "dent", "crack"])[y], np.c_[y > 0, y == 2]
    gappy = np.where(rng.random(table.shape) < 0.1, np.nan, table)

    def cnn(**params):
        return ig.CNNClassifier(**{"max_epochs": 4, "batch_size": 16, "random_state": 0} | params)

    def gan(kind, backbone):
        return kind(n_steps=2, backbone=backbone, random_state=0)

    def resampled(sampler, estimator, **params):
        return ig.ResampledClassifier(sampler, estimator, cv=2, random_state=0, **params)

    small, linear = cnn(width=2), LogisticRegression(max_iter=999)
    anchored = gan(ig.AnchoredGANSampler, ig.ConvBackbone(width=2))
    mfcgan, mlp = gan(ig.MFCGANSampler, ig.MLPBackbone(width=4)), ig.MLPBackbone(width=4)
    frozen_critic = gan(ig.MFCGANSampler, ig.ResNetBackbone(width=2, pretrained=network))
    remedies = {"logit_adjustment": 1, "class_weight": "balanced", "mixing": "remix"}
    watchers = [ig.BalancedBatches(), EpochScoring("f1_macro"), EarlyStopping()]
    own = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, 3), torch.nn.Softmax(1))
    return {
        "cnn": (small, images, names),
        "cnn_resnet": (cnn(architecture="resnet", width=1, mirror=True, **remedies), images, y),
        "cnn_multilabel": (cnn(width=2, augmentation=1), images, attributes),
        "cnn_callbacks": (cnn(width=2, callbacks=watchers, train_split=ValidSplit(4)), images, y),
        "cnn_own_module": (cnn(module=own, criterion=torch.nn.NLLLoss), images, y),
        "cnn_frozen": (cnn(pretrained=network), images, y),
        "cnn_fine_tuned": (cnn(pretrained=network, fine_tune=True), images, y),
        "resampled_images": (resampled(anchored, small), images, names),
        "resampled_multilabel": (resampled(None, small), images, attributes),
        "resampled_table": (resampled(mfcgan, linear, scoring="f1_macro"), table, names),
        "resampled_costs": (resampled(None, linear, scoring=np.tri(3, k=-1) * 9), table, y),
        "resampled_fitted_sampler": (
            resampled(gan(ig.DCGANSampler, mlp).fit(table, y), linear),
            table,
            y,
        ),
        "pipeline_images": (make_pipeline(anchored, small), images, y),
        "pipeline_table": (make_pipeline(mfcgan, linear), table, y),
        "pipeline_frozen_critic": (make_pipeline(frozen_critic, small), images, y),
        "pipeline_features": (make_pipeline(ig.PretrainedFeatures(network), linear), images, y),
        "search": (GridSearchCV(resampled(None, small), {"ensemble": [False]}, cv=2), images, y),
        "eos": (ig.EOSClassifier(small, random_state=0), images, y),
        "two_phase": (ig.TwoPhaseClassifier(small, anchored), images, y),
        "hexagan": (ig.HexaGANClassifier(n_steps=2, backbone=mlp), gappy, y),
    }


def main(folder):
    from sklearn.base import clone

    for name, (model, X, y) in models(tiny_network(tempfile.mkdtemp())).items():
        model, X_new = (model if "fitted" in name else clone(model)).fit(X, y), X[::10]
        content = {"model": model, "X": X_new, "y": y[::10]}
        content |= {"chances": model.predict_proba(X_new), "labels": model.predict(X_new)}
        if name in ("pipeline_images", "pipeline_table", "pipeline_frozen_critic"):
            content["sampled"] = model[0].sample(4, random_state=0)[0]
        if name == "pipeline_frozen_critic":
            model[0].save(folder / "frozen_critic.pt")
        if name == "cnn":
            (folder / "cnn.pickle").write_bytes(pickle.dumps(content))
        else:
            joblib.dump(content, folder / f"{name}.joblib", compress=0 if "costs" in name else 9)


if __name__ == "__main__":
    main(Path(__file__).parent)
