"""Searches across processes and machines."""

import joblib
import numpy as np
import pytest
import torch
from imblearn.pipeline import Pipeline
from sklearn.model_selection import GridSearchCV

from imbgan import AnchoredGANSampler, Callback, CNNClassifier, MFCGANSampler

from support import bars, quick


def test_a_dask_cluster_gives_the_scores_of_a_serial_search():
    distributed = pytest.importorskip("distributed")
    X, y = bars((60, 16))
    search = GridSearchCV(
        Pipeline(
            [
                ("sampler", "passthrough"),
                ("cnn", CNNClassifier(max_epochs=2, random_state=0, device="cpu")),
            ]
        ),
        {"sampler": [quick(kind, n_steps=10) for kind in (MFCGANSampler, AnchoredGANSampler)]},
        scoring="neg_log_loss",  # moves with the smallest difference in training
        cv=2,
        refit=False,
        error_score="raise",
    )
    serial = search.fit(X, y).cv_results_["mean_test_score"]
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with cluster, distributed.Client(cluster) as client, joblib.parallel_config(backend="dask"):
        remote = search.set_params(n_jobs=-1).fit(X, y).cv_results_["mean_test_score"]
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    np.testing.assert_allclose(remote, serial, rtol=1e-6)


def test_two_jobs_do_not_oversubscribe_the_cores():
    class Threads(Callback):
        def on_report(self, training):
            self.count_ = torch.get_num_threads()

    def threads_in_a_fit(n_threads, data):
        callback = Threads()
        MFCGANSampler(n_steps=1, n_threads=n_threads, callbacks=[callback]).fit(*data)
        return callback.count_

    jobs = (joblib.delayed(threads_in_a_fit)(n, bars((9, 8))) for n in (1, None))
    default, torchs_own = joblib.Parallel(2)(jobs)
    assert default == 1
    assert torchs_own <= max(1, joblib.cpu_count() // 2)
