"""Image files and folders that are easily misread."""

import numpy as np
import pytest
from PIL import Image

from imbgan import load_image_folder, save_image_folder

imagecodecs = pytest.importorskip("imagecodecs")
tifffile = pytest.importorskip("tifffile")

RGB = np.random.default_rng(0).integers(0, 256, (4, 16, 3), dtype=np.uint8)
GREY, HALF = RGB[..., 0], np.full((4, 16, 1), 128, np.uint8)
VEILED = RGB * (128 / 255) + 127


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a").mkdir()
    return tmp_path / "a"


def load(folder, **options):
    image = load_image_folder(folder.parent, **options)[0][0]
    return image * (255 / np.iinfo(image.dtype).max)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    ("samples", "options", "expected"),
    [
        (GREY, {"extratags": [(274, "H", 1, 6, True)]}, np.rot90(GREY, -1)),
        (RGB, {"extratags": [(274, "H", 1, 8, True)]}, np.rot90(RGB)),
        (GREY, {"photometric": "miniswhite"}, 255 - GREY),
        (np.dstack([RGB, HALF]), {"extrasamples": ["unassalpha"]}, VEILED),
        (np.dstack([RGB // 2, HALF]), {"extrasamples": ["assocalpha"]}, VEILED),
        (
            np.dstack([GREY, HALF]),
            {"photometric": "minisblack", "extrasamples": ["unassalpha"]},
            VEILED[..., 0],
        ),
        (np.dstack([255 - RGB, 0 * HALF]), {"photometric": "separated"}, RGB),
    ],
)
def test_a_tiff_means_the_same_at_either_depth(folder, samples, options, expected, dtype):
    deep = samples.astype(dtype) * (np.iinfo(dtype).max // 255)
    tifffile.imwrite(folder / "0.tif", deep, **options)
    assert load(folder) == pytest.approx(expected, abs=1.5)


@pytest.mark.parametrize(("mode", "compression"), [("1", "group4"), ("P", None), ("RGB", "jpeg")])
def test_pillows_own_tiffs(folder, mode, compression):
    image = Image.new("RGB", (16, 16), (200, 30, 90)).convert(mode)
    image.save(folder / "0.tif", compression=compression)
    assert load(folder) == pytest.approx(
        np.asarray(image.convert("L" if mode == "1" else "RGB")), abs=3
    )


def test_a_fourth_channel_that_is_not_alpha_is_named(folder):
    tifffile.imwrite(folder / "0.tif", np.dstack([RGB, HALF]), extrasamples=["unspecified"])
    with pytest.warns(UserWarning, match=r"0\.tif: its fourth channel"):
        assert (load(folder) == RGB).all()


@pytest.mark.parametrize("samples", [RGB, GREY])
def test_twelve_bits_reach_white(folder, samples):
    deep = (samples * (4095 / 255)).round().astype(np.uint16)
    (folder / "0.jp2").write_bytes(imagecodecs.jpeg2k_encode(deep, bitspersample=12, level=0))
    assert load(folder) == pytest.approx(samples, abs=0.1)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_white_ink_on_a_clear_ground_asks_for_a_background(folder, dtype):
    white = np.iinfo(dtype).max
    sign = np.dstack([np.full((8, 8, 3), white), white * np.eye(8)]).astype(dtype)
    (folder / "sign.png").write_bytes(imagecodecs.png_encode(sign))
    with pytest.raises(ValueError, match=r"sign\.png is mostly white .* background="):
        load(folder)
    assert load(folder, background="black") == pytest.approx(255 * np.eye(8))


@pytest.mark.parametrize("name", ["scan.nii.gz", "scan.dng", "scan.npy", "IM0001"])
def test_a_file_that_is_left_out_is_named(folder, name):
    Image.fromarray(GREY).save(folder / "0.png")
    for stray in (name, "README", "boxes.xml"):
        (folder / stray).write_bytes(bytes(128))
    with pytest.warns(UserWarning, match=rf"1 file\(s\) .* {folder / name}"):
        load(folder)


@pytest.mark.parametrize(
    ("name", "n_masks", "is_drawn"),
    [
        ("a/part{}_mask.png", 1, False),
        ("a/ground_truth/part{}.png", 6, False),
        ("annotations/part{}.png", 6, False),
        ("a/umrisse/part{}.png", 6, True),
        ("a/part{}-m.png", 2, True),
        ("umrisse/part{}.png", 6, True),
    ],
)
def test_masks_are_known_by_their_names_or_their_pixels(folder, name, n_masks, is_drawn):
    for i in range(6):
        Image.fromarray(GREY).save(folder / f"part{i}.png")
    for path in (folder.parent / name.format(i) for i in range(n_masks)):
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(GREY > 128 if is_drawn else GREY).save(path)
    with pytest.raises(ValueError, match="one picture and its mask"):
        load(folder)


@pytest.mark.filterwarnings("error")
def test_classes_named_mask_and_line_drawings_load(tmp_path):
    for kind, pixels in ("photographs", GREY), ("drawings", GREY > 128):
        save_image_folder(tmp_path / kind, np.stack([pixels] * 4), ["mask", "no_mask"] * 2)
        assert len(load_image_folder(tmp_path / kind)[0]) == 4


def test_saves_of_one_array_share_a_depth(tmp_path):
    X = np.stack([np.arange(64).reshape(8, 8) * step for step in (10, 1)])
    for image, label in zip(X, "ab", strict=True):
        save_image_folder(tmp_path / "deep first", image[None], [label])
    assert (load_image_folder(tmp_path / "deep first")[0] == X).all()
    save_image_folder(tmp_path / "deep last", X[1:], ["b"])
    with pytest.raises(ValueError, match="depth of 16 bits"):
        save_image_folder(tmp_path / "deep last", X[:1], ["a"])
