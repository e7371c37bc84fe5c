"""The contract for images."""

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from imbgan import ConvBackbone, MLPBackbone

from support import NeverTrains, images, pl


@pytest.mark.parametrize(
    ("shape", "gaussian_start"),
    [
        *((shape, True) for shape in [(1, 9), (2, 2), (1, 7, 7), (3, 13, 21)]),
        *((shape, False) for shape in [(1, 9), (2, 2), (37, 18, 4)]),
    ],
)
@pytest.mark.filterwarnings("ignore::imbgan.GeneratorWarning")
def test_shape_is_kept(make_each, shape, gaussian_start):
    sampler = make_each(backbone=ConvBackbone(width=4, gaussian_start=gaussian_start))
    assert sampler.fit_resample(*images(shape))[0].shape == (48, *shape)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X // 2 + 60,
        lambda X: X.astype(np.uint16) * 257,
        lambda X: X.astype(np.int16) - 1000,
        lambda X: X > 200,
        lambda X: (X / 255).astype(np.float16),
        lambda X: X.astype(np.float32) / 127 - 1,
        lambda X: X * 1e-9 + 1e3,
        lambda X: X * 1e200,
        lambda X: X.astype(">f4"),
    ],
)
def test_dtype_and_range_are_kept(make, convert):
    X, y = images()
    X = convert(X)
    X_res, _ = make(real_fraction=0).fit_resample(X, y)
    assert X_res.dtype == X.dtype
    assert (X_res.min(), X_res.max()) == (X.min(), X.max())
    place = (X_res.astype(float) - float(X.min())) / (float(X.max()) - float(X.min()))
    assert place[len(X) :].mean() == pytest.approx(place[: len(X)].mean(), abs=0.12)


def test_masks_keep_their_levels_and_alpha_stays_opaque(make_each):
    X, y = images((8, 8, 4))
    X = (X > 127).astype(np.uint8) * 255
    X[..., 3] = 255
    X_res, _ = make_each().fit_resample(X, y)
    assert np.unique(X_res).tolist() == [0, 255]
    assert (X_res[..., 3] == 255).all()


def test_every_layout_gives_the_same_images(make):
    X, y = images((6, 9, 3))
    expected = make().fit_resample(X, y)[0]
    first = make().fit_resample(X.transpose(0, 3, 1, 2).copy(), y)[0]
    assert np.array_equal(first.transpose(0, 2, 3, 1), expected)
    flat = make(backbone=ConvBackbone(image_shape=(6, 9, 3)))
    rows = X.reshape(len(X), -1)
    for container in (np.array, pd.DataFrame, pl.DataFrame):
        found = flat.fit_resample(container(rows), y)[0]
        assert type(found) is type(container(rows))
        assert np.asarray(found).dtype == np.uint8
        assert np.array_equal(found, expected.reshape(len(expected), -1))


@pytest.mark.parametrize(
    "wrap",
    [
        list,
        np.ndarray.tolist,
        torch.tensor,
        lambda X: list(torch.tensor(X)),
        lambda X: [Image.fromarray(image) for image in X],
        lambda X: X[::-1].copy()[::-1],
        lambda X: np.broadcast_to(X, X.shape),  # read-only
    ],
)
@pytest.mark.filterwarnings("error")
def test_container_is_kept(make, wrap):
    X, y = images()
    given = wrap(X)
    X_res, _ = make().fit_resample(given, y)
    assert (type(X_res), type(X_res[-1])) == (type(given), type(given[-1]))
    found = np.stack([np.asarray(image) for image in X_res]).astype(int)
    assert np.abs(found - make().fit_resample(X, y)[0]).max() <= 1


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_tensor_with_gradients(make, dtype):
    X, y = images()
    given = torch.tensor(X / 255, dtype=dtype, requires_grad=True)
    X_res, y_res = make().fit_resample(given, torch.tensor(y))
    assert (X_res.dtype, y_res.dtype) == (dtype, torch.int64)
    assert torch.equal(X_res[: len(X)], given)


@pytest.mark.parametrize("shape", [(3, 9, 3), (6, 9, 7)])
def test_ambiguous_channel_axis(make, shape):
    with pytest.raises(ValueError, match="channel_axis"):
        make(callbacks=[NeverTrains()]).fit_resample(*images(shape))
    sampler = make(backbone=ConvBackbone(channel_axis=1))
    assert sampler.fit_resample(*images(shape))[0].shape[1:] == shape


@pytest.mark.parametrize(
    ("spoil", "params", "message"),
    [
        (lambda X: np.where(X == 7, np.nan, X), {}, "NaN or infinity"),
        (lambda X: np.where(X == 7, np.inf, X), {}, "NaN or infinity"),
        (lambda X: [*X[:-1], X[0, :5]], {}, "mixed sizes"),
        (lambda X: np.array([*X[:-1], X[0, :5]], dtype=object), {}, "mixed sizes"),
        (lambda X: X[:0], {}, "no rows"),
        (lambda X: X[1:], {}, "lengths are 31 and 32"),
        (lambda X: X[..., None, None], {}, "Images must be"),
        (lambda X: X.astype(str), {}, "real numbers"),
        (lambda X: X, {"backbone": MLPBackbone()}, "ConvBackbone"),
        (lambda X: X, {"backbone": ConvBackbone(image_shape=(4, 16))}, "does not match"),
        (lambda X: X[:, 0], {"backbone": ConvBackbone()}, "image_shape"),
        (lambda X: X, {"categorical_features": [0]}, "for tables"),
    ],
)
def test_bad_images_are_refused(make, spoil, params, message):
    X, y = images()
    with pytest.raises(ValueError, match=message):
        make(callbacks=[NeverTrains()], **params).fit_resample(spoil(X), y)


def test_torch_dataset_is_refused(make):
    X, y = images()
    with pytest.raises(TypeError, match="Dataset"):
        make().fit_resample(torch.utils.data.TensorDataset(torch.tensor(X)), y)
