"""Variants of rows that the sampler has not seen."""

import functools

import numpy as np
import pytest
import torch
from sklearn.exceptions import NotFittedError
from sklearn.metrics import pairwise_distances_argmin

from imbgan import AnchoredGANSampler, ConvBackbone, DAGANSampler, GANSampler

from support import bars, images, labels, mixed_frame, mixed_polars_frame, quick, table


@pytest.fixture(params=[AnchoredGANSampler, DAGANSampler])
def make(request):
    return functools.partial(quick, request.param)


def test_variants_of_unseen_classes_differ_but_keep_their_class(make):
    X, y = bars((40, 40), side=16)
    unseen = np.full((3, 16, 16), 10, dtype=np.uint8)
    unseen[0, :7, :7] = unseen[1, 9:, 9:] = unseen[2, :7, 9:] = 230
    sampler = make(n_steps=100, batch_size="auto", backbone=ConvBackbone(width=8))
    new = sampler.fit(X, y).vary(unseen, 50)
    assert (new.shape, new.dtype) == ((150, 16, 16), np.uint8)
    assert len(np.unique(new, axis=0)) > 140
    nearest = pairwise_distances_argmin(new.reshape(150, -1), unseen.reshape(3, -1))
    assert (nearest == np.arange(3).repeat(50)).mean() > 0.95


def test_it_is_seeded_and_survives_saving(make, tmp_path):
    X, y = images()
    sampler = make().fit(X, y)
    sampler.save(tmp_path / "sampler.pt")
    loaded = GANSampler.load(tmp_path / "sampler.pt")
    assert np.array_equal(sampler.vary(X, random_state=1), loaded.vary(X, random_state=1))
    assert not np.array_equal(sampler.vary(X), sampler.vary(X))


def test_the_output_takes_the_type_of_the_new_images(make):
    X, y = images()
    new = make().fit(X, y).vary(torch.tensor(X[:2], dtype=torch.float32), 3)
    assert (new.shape, new.dtype) == ((6, 8, 8), torch.float32)


def test_table_variants_stay_near_their_own_row(make):
    X, y = table((200, 100))
    rows = np.array([[-1.0, 4, -1], [4, -1, 4]])
    new = make(n_steps=30).fit(X, y).vary(rows, 200)
    assert pairwise_distances_argmin(new, np.r_[rows, X[:20]]).tolist().count(0) > 180
    assert pairwise_distances_argmin(new, rows).tolist() == [0] * 200 + [1] * 200
    assert new[:200].std(0).min() > 0.05


def test_frames_keep_their_schema_gaps_and_identifiers(make):
    X, y = mixed_frame()
    new, sources = make().fit(X, y).vary(X[5:25], 2), X.iloc[np.arange(5, 25).repeat(2)]
    assert new.dtypes.equals(X.dtypes)
    assert np.array_equal(new.isna(), sources.isna())
    assert new["id"].tolist() == sources["id"].tolist()
    X, y = mixed_polars_frame()
    assert make().fit(X, y).vary(X[:20]).schema == X.schema


@pytest.mark.parametrize(
    ("change", "n_variants", "message"),
    [
        (lambda X: X[:, None], 1, "seen in fit"),
        (lambda X: X.astype(np.uint16) * 257, 1, "same scale"),
        (lambda X: (X // 2).astype(np.int8), 1, "same scale"),
        (lambda X: X / 255, 1, "same scale"),
        (lambda X: X, 0, "n_variants"),
        (lambda X: X, 10**12, "max_output_gb"),
    ],
)
def test_bad_requests_are_refused(make, change, n_variants, message):
    X, y = images()
    with pytest.raises(ValueError, match=message):
        make().fit(X, y).vary(change(X), n_variants)


def test_it_needs_a_fit(make):
    with pytest.raises(NotFittedError):
        make().vary(images()[0])


class Fresh(torch.utils.data.Dataset):
    def __init__(self, sampler, X):
        self.sampler, self.X = sampler, X

    def __len__(self):
        return 2

    def __getitem__(self, row):
        return self.sampler.vary(self.X[:1]), self.sampler.sample({0: 1})[0]


def test_each_worker_and_epoch_gets_new_rows():
    X, y = images()
    dataset = Fresh(quick(AnchoredGANSampler).fit(X, y), X)

    def two_epochs():
        seeded = torch.Generator().manual_seed(0)
        loader = torch.utils.data.DataLoader(dataset, num_workers=2, generator=seeded)
        return [rows.numpy().tobytes() for _ in range(2) for batch in loader for rows in batch]

    found = two_epochs()
    assert len(set(found)) == 8
    assert two_epochs() == found


@pytest.mark.parametrize("shape", [(12, 12), (48, 48), (30, 20)])
def test_one_image_of_any_size_is_varied(shape):
    X = np.random.default_rng(0).integers(0, 256, (400, 12, 12), dtype=np.uint8)
    sampler = quick(AnchoredGANSampler, n_steps=100).fit(X, np.arange(400) < 50)
    image = images(shape)[0][0]
    for given in (image, image[None], torch.tensor(image)):
        variants = sampler.vary(given, 3)
        assert (type(variants), variants.shape) == (type(given), (3, *shape))
        assert len(np.unique(variants, axis=0)) == 3


def test_a_variant_stays_in_the_class_that_its_row_is_taken_for(make):
    """The line between the classes is at 4, and the row lies just beyond it."""
    y = labels(300, 100)
    X = np.random.default_rng(0).uniform(0, 2, (400, 2)) + [[6, 0]] * y[:, None]
    X[:2, 0] = np.where(y[:2], 6, 2)
    new = make(n_steps=0).fit(X, y).vary(np.array([[4.3, 1]]), 300)
    assert (new[:, 0] > 3.9).all()
    assert len(np.unique(new, axis=0)) > 100
