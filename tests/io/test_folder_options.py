"""Patterns, padding, cropping and paths in reading a folder; and writing one."""

import numpy as np
import pytest
from PIL import Image

from imbgan import load_image_folder, save_image_folder

from support import images

pytest.importorskip("imagecodecs")


def put(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, dtype=np.uint8)).save(path)


@pytest.mark.parametrize(
    ("photograph", "mask", "pattern"),
    [
        ("{}.JPG", "{}.png", "*.jpg"),
        ("{}.png", "{}_mask.png", "?.png"),
        ("images/{}.png", "masks/{}.png", "images/*"),
    ],
)
def test_masks_are_never_read_as_photographs(tmp_path, photograph, mask, pattern):
    for label, name in [("a", 1), ("a", 2), ("b", 3)]:
        put(tmp_path / label / photograph.format(name), np.full((4, 4), 128))
        put(tmp_path / label / mask.format(name), np.zeros((4, 4)))
    with pytest.raises(ValueError, match="pattern="):
        load_image_folder(tmp_path)
    X, y, paths = load_image_folder(tmp_path, pattern=pattern, return_paths=True)
    assert (X == 128).all()
    assert y.tolist() == ["a", "a", "b"]
    assert [path.stem for path in paths] == ["1", "2", "3"]
    assert len(load_image_folder(tmp_path, pattern="*")[0]) == 6
    with pytest.raises(ValueError, match=r"no images that match '\*.gif'"):
        load_image_folder(tmp_path, pattern="*.gif")


def test_padding_and_cropping_keep_proportions(tmp_path):
    put(tmp_path / "a/wide.png", np.tile([0, 0, 10, 20, 30, 40, 60, 0], (4, 1)))
    assert load_image_folder(tmp_path, 4, resize="crop")[0][0].tolist() == [[10, 20, 30, 40]] * 4
    padded = load_image_folder(tmp_path, 8, resize="pad")[0][0]
    assert padded[:, 6].tolist() == [20, 20, 60, 60, 60, 60, 20, 20]
    with pytest.raises(ValueError, match="resize must be"):
        load_image_folder(tmp_path, 4, resize="fit")


@pytest.mark.parametrize("shape", [(9, 7), (9, 7, 3)])
@pytest.mark.parametrize("deepen", [lambda X: X, lambda X: X.astype(np.uint16) * 200])
def test_written_images_read_back_exactly(tmp_path, shape, deepen):
    X, y = images(shape)
    order, names = np.argsort(y, kind="stable"), np.array(["ok", "Riß 青"])[1 - y]
    files = save_image_folder(tmp_path / "new", deepen(X), names)
    found, labels, paths = load_image_folder(tmp_path / "new", return_paths=True)
    np.testing.assert_array_equal(found, deepen(X)[order], strict=True)
    assert labels.tolist() == names[order].tolist()
    assert paths.tolist() == [files[row] for row in order]


def test_floats_and_channels_first(tmp_path):
    X = images((3, 8, 8))[0]
    save_image_folder(tmp_path, X / 255, [0] * len(X))
    assert np.array_equal(load_image_folder(tmp_path)[0], X.transpose(0, 2, 3, 1))
    with pytest.raises(ValueError, match="Scale them"):
        save_image_folder(tmp_path, X / 255 - 0.5, [0] * len(X))


def test_no_file_is_written_over(tmp_path):
    (tmp_path / "0").mkdir()
    (tmp_path / "0/000001.png").write_text("mine")
    first, second = (save_image_folder(tmp_path, *images()) for _ in range(2))
    assert len({*first, *second}) == 64
    assert (tmp_path / "0/000001.png").read_text() == "mine"


@pytest.mark.parametrize(
    "label", ["../up", "a/b", "a\\b", "C:", "..", "", ".a", "NUL", "OK", "é" * 200]
)
def test_a_label_never_becomes_a_path(tmp_path, label):
    with pytest.raises(ValueError, match="label"):
        save_image_folder(tmp_path / "out", images()[0][:2], ["ok", label])
    assert not list(tmp_path.iterdir())
