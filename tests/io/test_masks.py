"""Masks are read with their photographs."""

import numpy as np
import pytest
from PIL import Image

from imbgan import load_image_folder

from support import parts

pytest.importorskip("imagecodecs")
X, y, MASKS = parts((3, 2, 2))
ORDER = np.argsort(y, kind="stable")


def put(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, dtype=np.uint8)).save(path)


def write(root, photograph, mask, level=255, every=False):
    for i, (image, own, label) in enumerate(zip(X, MASKS, y, strict=True)):
        put(root / photograph.format(c=label, i=i), image)
        if label or every:
            put(root / mask.format(c=label, i=i), own * level)


@pytest.mark.parametrize(
    ("mask", "options"),
    [
        ("test/c{c}/{i}_mask.png", {}),
        ("test/c{c}/{i}.bmp", {"every": True}),
        ("test/c{c}/masks/{i}.png", {"level": 1}),
        ("test/c{c}/{i}_gt.jpg", {}),
        ("ground_truth/c{c}/{i}_mask.png", {}),
        ("ground_truth/test/c{c}/{i}.png", {}),
        ("test/masks/c{c}/{i}.png", {}),
        ("masks/{i}.png", {"every": True}),
    ],
)
def test_each_layout_gives_the_same_arrays(tmp_path, mask, options):
    write(tmp_path, "test/c{c}/{i}.png", mask, **options)
    images, labels, paths, masks = load_image_folder(
        tmp_path / "test", return_paths=True, return_masks=True
    )
    assert (images == X[ORDER]).all()
    assert labels.tolist() == [f"c{label}" for label in y[ORDER]]
    assert [int(path.stem) for path in paths] == ORDER.tolist()
    np.testing.assert_array_equal(masks, MASKS[ORDER], strict=True)


def test_a_named_folder_settles_which_split_the_masks_belong_to(tmp_path):
    for split in ("train", "test"):
        write(tmp_path, split + "/c{c}/{i}.png", "masks/c{c}/{i}.png")
    with pytest.raises(ValueError, match="may belong to"):
        load_image_folder(tmp_path / "test", return_masks=True)
    found = load_image_folder(tmp_path / "test", return_masks=True, mask_folder=tmp_path / "masks")
    assert (found[2] == MASKS[ORDER]).all()


@pytest.mark.parametrize("resize", ["stretch", "pad", "crop"])
def test_a_hairline_mask_is_resized_with_its_photograph(tmp_path, resize):
    photograph, mask = np.full((200, 320), 200), np.zeros((200, 320))
    photograph[::7], photograph[40:160, 145], mask[40:160, 145] = 190, 0, 255
    put(tmp_path / "crack" / "1.png", photograph)
    put(tmp_path / "crack" / "1_mask.png", mask)
    (image,), _, (found,) = load_image_folder(tmp_path, 20, resize=resize, return_masks=True)
    assert found[image <= image.min() + 1].all()
    assert 6 <= found.sum() <= 28


def test_padding_is_never_part_of_a_mask(tmp_path):
    put(tmp_path / "stain" / "1.png", X[0, :12])
    put(tmp_path / "stain" / "1_mask.png", np.full((12, 24), 255))
    mask = load_image_folder(tmp_path, 24, resize="pad", return_masks=True)[2][0]
    assert np.flatnonzero(mask.any(axis=1)).tolist() == list(range(6, 18))


def test_faults_are_named(tmp_path):
    for i, label in enumerate(y):
        put(tmp_path / f"c{label}" / f"{i}.png", X[i])
    with pytest.raises(ValueError, match="No photograph"):
        load_image_folder(tmp_path, return_masks=True)
    put(tmp_path / "c1" / f"{ORDER[3]}_mask.png", MASKS[ORDER[3], 1:] * 255)
    put(tmp_path / "c1" / "lost_mask.png", MASKS[ORDER[3]] * 255)
    with pytest.warns(UserWarning, match="lost_mask"), pytest.raises(ValueError, match="23, 24"):
        load_image_folder(tmp_path, return_masks=True)
    put(tmp_path / "c0" / f"{ORDER[0]}.bmp", X[0])
    with pytest.raises(ValueError, match="Cannot tell the photograph"):
        load_image_folder(tmp_path, return_masks=True)
