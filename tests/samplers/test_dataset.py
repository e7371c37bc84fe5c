import pickle
import sys

import numpy as np
import pytest
import torch
from imblearn.over_sampling import SMOTE, RandomOverSampler
from PIL import Image
from torch.utils.data import DataLoader, Dataset, TensorDataset

from imbgan import AnchoredGANSampler, MFCGANSampler, MultilabelSampler, ResampledDataset
from imbgan.samplers import _dataset

from support import bars, images, quick, steps_to_learn, table


def pairs(counts=(40, 8)):
    X, y = bars(counts)
    return TensorDataset(torch.tensor(X)[:, None] / 255, torch.tensor(y))


def anchored(**params):
    return quick(AnchoredGANSampler, **{"real_fraction": 0, **params})


def added_images(loader, n_real):
    return [image.numpy().tobytes() for image in torch.cat([x for x, _ in loader])[n_real:]]


def test_real_items_come_first_and_added_ones_are_of_their_class(make_each):
    real = pairs()
    balanced = ResampledDataset(make_each(n_steps=steps_to_learn(make_each)), real)
    X, y = next(iter(DataLoader(balanced, 100)))
    assert torch.equal(X[:48], real.tensors[0])
    assert y.tolist() == balanced.targets.tolist()
    assert y.bincount().tolist() == [40, 40]
    assert balanced.synthetic_mask_.sum() == 32
    rare, common = (real.tensors[0][real.tensors[1] == k].mean(0) for k in (1, 0))
    assert (X[48:].mean(0) - rare).norm() < (X[48:].mean(0) - common).norm()


@pytest.mark.parametrize(
    "workers",
    [
        {},
        {"num_workers": 2},
        {"num_workers": 2, "persistent_workers": True},
        {"num_workers": 1, "multiprocessing_context": "spawn", "persistent_workers": True},
    ],
)
def test_every_epoch_and_worker_makes_new_images(workers):
    loader = DataLoader(ResampledDataset(anchored(), pairs()), 4, **workers)
    seen = added_images(loader, 48) + added_images(loader, 48)
    assert len(set(seen)) == 64


def test_a_seed_repeats_the_images():
    first, second = (DataLoader(ResampledDataset(anchored(), pairs()), 8) for _ in range(2))
    assert added_images(first, 48) == added_images(second, 48)


@pytest.mark.parametrize("sampler", [RandomOverSampler(), anchored(real_fraction=1)])
def test_copies_are_their_sources(sampler):
    X, y = bars((30, 5))
    balanced = ResampledDataset(sampler, X, y)
    assert np.array_equal([image for image, _ in balanced], X[balanced.sample_indices_])
    assert np.bincount(balanced.sample_indices_)[y == 1].tolist() == [6] * 5


class Photographs(Dataset):
    X, targets = images((9, 7, 3))

    def __len__(self):
        return len(self.X)

    def __getitem__(self, row):
        return Image.fromarray(self.X[row]), ["ok", "bad"][self.targets[row]]


def test_items_keep_their_types_and_misleading_targets_are_not_used(make):
    image, label = ResampledDataset(make(real_fraction=0), Photographs())[-1]
    assert (image.mode, image.size, label) == ("RGB", (7, 9), "bad")


def test_the_fit_sees_a_bounded_subset_with_every_rare_image(monkeypatch):
    monkeypatch.setattr(_dataset, "MAX_FIT_ROWS", 30)
    X, y = bars((200, 8, 50))
    balanced = ResampledDataset(anchored(sampling_strategy={1: 100}), X, y)
    assert balanced.sampler_.sampling_strategy_ == {1: 3, 2: 0}
    assert np.bincount(balanced.targets).tolist() == [200, 100, 50]


def test_a_memmap_travels_by_name(tmp_path):
    X, y = images((32, 32), (400, 8))
    np.save(tmp_path / "images.npy", X)
    view = np.load(tmp_path / "images.npy", mmap_mode="r")[4:, ::2]
    pickled = pickle.dumps(ResampledDataset(RandomOverSampler(), view, y[4:]))
    assert len(pickled) < view.nbytes / 3
    assert np.array_equal(pickle.loads(pickled)[5][0], X[9, ::2])


def test_unlabelled_images_are_left_out(make):
    X, y = bars((40, 12))
    y[:6] = -1
    labels = [label for _, label in ResampledDataset(make(unlabeled=-1), X, y)]
    assert np.bincount(labels).tolist() == [(y == 0).sum()] * 2


@pytest.mark.parametrize("kind", [AnchoredGANSampler, MFCGANSampler])
def test_attributes(kind):
    X, y = bars((60, 8, 8))
    y = np.c_[y != 1, y != 0].astype("float32")
    balanced = ResampledDataset(MultilabelSampler(quick(kind)), X, y)
    _, labels = next(iter(DataLoader(balanced, 200)))
    assert labels[:, 1].sum() == y[:, 0].sum()


def test_bad_requests_are_named(make):
    with pytest.raises(TypeError, match="SMOTE cannot make images"):
        ResampledDataset(SMOTE(), pairs())
    with pytest.raises(ValueError, match="is for images"):
        ResampledDataset(make(), *table())
    with pytest.raises(ValueError, match="pair"):
        ResampledDataset(make(), bars((9, 4))[0])
    with pytest.raises(ValueError, match="ResampledDataset"):
        make(max_output_gb=1e-9).fit_resample(*images())
    with pytest.raises(TypeError, match="ResampledDataset"):
        make().fit_resample(pairs(), [0, 1] * 24)


def test_no_added_image_breaks_the_users_rule(make_each):
    X, y = np.random.default_rng(0).integers(0, 100, (60, 8, 8), dtype="uint8"), np.arange(60) >= 48
    X[-6:] += 150
    balanced = ResampledDataset(make_each(rules=lambda rows: np.mean(rows, (1, 2)) < 125), X, y)
    assert max(image.mean() for image, _ in balanced.__getitems__(range(60, 96))) < 125


def test_a_replaced_file_is_never_read_as_the_old_one(tmp_path):
    X, y = bars((24, 6))
    np.save(path := tmp_path / "x.npy", X)
    earlier = ResampledDataset(RandomOverSampler(), mapped := np.load(path, "r"), y)
    np.save(tmp_path / "new.npy", X + 1)
    (tmp_path / "new.npy").replace(path)
    assert (ResampledDataset(RandomOverSampler(), mapped, y)[0][0] == X[0]).all()
    with pytest.raises(ValueError, match=r"x\.npy was replaced"):
        earlier[0]


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_worker_does_not_wait_for_threads_that_it_lacks():
    balanced = ResampledDataset(quick(AnchoredGANSampler, n_threads=2), *bars((50, 10), side=64))
    options = {"num_workers": 1, "timeout": 20, "multiprocessing_context": "fork"}
    assert len(next(iter(DataLoader(balanced, 100, **options)))[0]) == 100


@pytest.mark.parametrize("keys", [None, ("photo", "kind")])
def test_dict_items_stay_dicts_and_the_transform_comes_after_generation(keys):
    X, y = bars((24, 8))
    image, label = keys or ("image", "label")
    items = [{image: X[i], label: y[i], "row": i} for i in range(32)]
    sampler = quick(AnchoredGANSampler, n_steps=0, real_fraction=0)
    found = ResampledDataset(sampler, items, keys=keys, transform=lambda own: own[::2] / 255)
    plain = ResampledDataset(sampler, X, y)
    for place in (0, -1):
        item, (expected, own) = found[place], plain[place]
        np.testing.assert_array_equal(item[image], expected[::2] / 255)
        assert (item[label], item["row"]) == (own, found.sample_indices_[place])
    assert items[0][image].dtype == np.uint8
    with pytest.raises(ValueError, match="keys="):
        ResampledDataset(sampler, [{"photo": X[0], "kind": 0}])
