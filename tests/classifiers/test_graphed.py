import pickle

import numpy as np
import pytest
import torch
from skorch.callbacks import Callback
from skorch.dataset import ValidSplit

from support import bars, needs_cuda, small_cnn

pytestmark = [needs_cuda, pytest.mark.filterwarnings("error:The step is no CUDA graph")]
X, Y = bars((70, 30))


@pytest.fixture
def replays(monkeypatch):
    replay, seen = torch.cuda.CUDAGraph.replay, []
    monkeypatch.setattr(torch.cuda.CUDAGraph, "replay", lambda graph: seen.append(replay(graph)))
    return seen


@pytest.mark.parametrize(
    ("settings", "y", "weights"),
    [
        ({}, Y, None),
        ({"architecture": "resnet", "augmentation": 1, "mirror": True}, Y, None),
        ({"logit_adjustment": 1, "class_weight": "balanced"}, Y, np.linspace(0, 2, 100)),
        ({"train_split": ValidSplit(5), "optimizer": torch.optim.SGD}, Y, None),
        ({"class_weight": "balanced"}, np.c_[Y, np.arange(100) % 2], None),
    ],
)
def test_a_replayed_fit_is_the_eager_one(replays, settings, y, weights):
    eager = small_cnn(device="cuda", callbacks=[Callback()], **settings).fit(X, y, weights)
    assert not replays
    replayed = small_cnn(device="cuda", **settings).fit(X, y, weights)
    assert len(replays) > 20
    assert replayed.history[:, "train_loss"] == pytest.approx(eager.history[:, "train_loss"], 1e-4)
    copy = pickle.loads(pickle.dumps(replayed))
    assert copy.predict_proba(X) == pytest.approx(eager.predict_proba(X), abs=1e-4)
