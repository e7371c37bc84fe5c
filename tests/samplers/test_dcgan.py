import numpy as np
import pytest

from imbgan import DCGANSampler, GANSampler, MLPBackbone

from support import images, quick, table


def test_only_classes_that_need_rows_get_a_gan(tmp_path):
    X, y = table((40, 20, 9))
    sampler = quick(DCGANSampler, sampling_strategy="minority")
    sampler.fit_resample(X, np.array(list("abc"))[y])
    sampler.save(tmp_path / "sampler.pt")
    for each in (sampler, GANSampler.load(tmp_path / "sampler.pt")):
        assert each.sample(2)[1].tolist() == ["c", "c"]
        with pytest.raises(ValueError, match="Class 'b' needed no rows"):
            each.sample({"b": 1, "c": 1})
    assert sampler.fit(X, y).sample(1)[1].tolist() == [0, 1, 2]


def test_a_gan_sees_its_own_class_alone():
    X, y = images()
    other = np.where((y == 0)[:, None, None], X[:, ::-1], X)
    added = [
        quick(DCGANSampler, n_steps=10).fit_resample(rows, y)[0][len(X) :] for rows in (X, other)
    ]
    assert np.array_equal(*added)


def test_a_cache_does_not_serve_gans_for_other_classes(tmp_path):
    X, y = table((40, 20, 9))
    quick(DCGANSampler, memory=tmp_path, sampling_strategy={2: 30}).fit_resample(X, y)
    X_res, _ = quick(DCGANSampler, memory=tmp_path, sampling_strategy={1: 90}).fit_resample(X, y)
    assert X_res[len(X) :].mean() == pytest.approx(3, abs=0.5)


def test_plain_gans_learn_their_classes():
    X, y = table((200, 60, 60), 2)
    sampler = DCGANSampler(
        backbone=MLPBackbone(gaussian_start=False, width=32), n_steps=400, random_state=0
    )
    new, y_new = sampler.fit(X, y).sample({2: 200, 0: 200})
    assert [new[y_new == k].mean() for k in (0, 2)] == pytest.approx([0, 6], abs=0.8)
