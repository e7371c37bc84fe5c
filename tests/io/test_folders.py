import io
import struct
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from imbgan import load_image_folder

imagecodecs = pytest.importorskip("imagecodecs")
tifffile = pytest.importorskip("tifffile")


@pytest.fixture
def put(tmp_path):
    def write(name, content, **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
        else:
            content.save(path, **options)

    return write


def test_folders_as_people_have_them(put, tmp_path):
    put("cat/a.JPG", Image.new("RGB", (30, 20), (200, 0, 0)), quality=100)
    put("cat/b.png", Image.new("L", (9, 9), 77))
    put("cat/older/c.gif", Image.new("RGB", (5, 7), (0, 0, 255)).convert("P"))
    put("hündin/a.tif", Image.new("CMYK", (8, 8), (255, 0, 255, 0)))
    put("hündin/b.webp", Image.new("RGBA", (8, 8), (0, 0, 0, 0)), lossless=True)
    for stray in ["cat/._a.JPG", "cat/Thumbs.db", "cat/notes.txt", ".DS_Store", "labels.csv"]:
        put(stray, b"stray")
    put("__MACOSX/cat/a.JPG", b"stray")
    put("cat/.ipynb_checkpoints/b.png", Image.new("L", (9, 9)))
    X, y = load_image_folder(str(tmp_path), size=(4, 6))
    assert (X.shape, X.dtype) == ((5, 4, 6, 3), np.uint8)
    assert y.tolist() == ["cat"] * 3 + ["hündin"] * 2
    colours = [[200, 0, 0], [77] * 3, [0, 0, 255], [0, 255, 0], [255] * 3]
    np.testing.assert_allclose(X[:, 0, 0], colours, atol=2)


def test_exif_rotation_is_applied(put, tmp_path):
    upright = np.arange(6, dtype=np.uint8).reshape(2, 3)
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    put("a/sideways.png", Image.fromarray(np.rot90(upright)), exif=exif)
    assert np.array_equal(load_image_folder(tmp_path)[0], [upright])


def test_sixteen_bit_greys_are_not_clipped(put, tmp_path):
    put("a/deep.png", Image.fromarray(np.full((6, 6), 4000, np.uint16)))
    put("b/shallow.png", Image.new("L", (3, 3), 255))
    X, _ = load_image_folder(tmp_path, size=4)
    assert (X.shape, X.dtype, X[:, 0, 0].tolist()) == ((2, 4, 4), np.uint16, [4000, 65535])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a/broken.jpg", b"not an image", r"Cannot read the image .*broken\.jpg"),
        ("a/phone.HEIC", b"needs a plug-in", r"phone\.HEIC"),
        ("a/other.png", Image.new("L", (5, 5)), r"other\.png has size .* Pass size="),
        ("a/floats.tif", Image.new("F", (4, 4)), r"floats\.tif has 32-bit"),
        ("b/notes.txt", b"", "holds no images"),
        ("train/cat/a.png", Image.new("L", (4, 4)), "splits, not classes"),
    ],
)
def test_faults_are_named(put, tmp_path, name, content, message):
    put("a/fine.png", Image.new("L", (4, 4)))
    put(name, content)
    with pytest.raises(ValueError, match=message):
        load_image_folder(tmp_path)


def test_a_cut_file_is_named(put, tmp_path):
    put("a/cut.png", Image.effect_noise((64, 64), 50))
    put("a/cut.png", (tmp_path / "a/cut.png").read_bytes()[:900])
    with pytest.raises(ValueError, match=r"cut\.png"):
        load_image_folder(tmp_path)


def test_no_classes_or_a_bad_size(tmp_path):
    with pytest.raises(ValueError, match="no class folders"):
        load_image_folder(tmp_path)
    with pytest.raises(ValueError, match="size must be"):
        load_image_folder(tmp_path, size=(8, 8, 3))


@pytest.mark.parametrize("suffix", ["tif", "gif", "png", "webp", "mpo"])
def test_later_pages_and_frames_are_not_dropped(put, tmp_path, suffix):
    first, second = (Image.new("RGB", (8, 8), colour) for colour in ("red", "blue"))
    put(f"a/stack.{suffix}", first, save_all=True, append_images=[second])
    with pytest.raises(ValueError, match=rf"stack\.{suffix} has 2 pages or frames"):
        load_image_folder(tmp_path)


def test_a_cameras_preview_is_not_a_second_picture(put, tmp_path):
    photo, preview = Image.new("L", (16, 16), 200), Image.new("L", (4, 4))
    put("a/phone.jpg", photo, format="MPO", save_all=True, append_images=[preview])
    assert (load_image_folder(tmp_path)[0] == np.full((1, 16, 16), 200)).all()


def as_tiff(pixels, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


DEEP = np.random.default_rng(0).integers(0, 1024, (6, 8, 3), dtype=np.uint16)
OPAQUE = np.dstack([DEEP, np.full((6, 8), 65535, np.uint16)])


@pytest.mark.parametrize(
    ("name", "encode"),
    [
        ("rgb.png", lambda: imagecodecs.png_encode(DEEP)),
        ("rgba.png", lambda: imagecodecs.png_encode(OPAQUE)),
        ("rgb.tif", lambda: as_tiff(DEEP, photometric="rgb", compression="lzw")),
        (
            "planes.tif",
            lambda: as_tiff(
                DEEP.transpose(2, 0, 1).copy(), photometric="rgb", planarconfig="separate"
            ),
        ),
        ("rgb.jp2", lambda: imagecodecs.jpeg2k_encode(DEEP, level=0)),
    ],
)
def test_deep_colour_keeps_every_bit(put, tmp_path, name, encode):
    put(f"a/{name}", bytes(encode()))
    np.testing.assert_array_equal(load_image_folder(tmp_path)[0], DEEP[None], strict=True)
    resized = load_image_folder(tmp_path, size=(3, 4))[0]
    assert resized.mean((0, 1, 2)) == pytest.approx(DEEP.mean((0, 1)), rel=0.05)


@pytest.mark.parametrize(
    ("name", "encode", "message"),
    [
        ("deep.ppm", lambda: b"P6 8 6 1023\n" + DEEP.astype(">u2").tobytes(), "more than 8 bits"),
        (
            "bands.tif",
            lambda: as_tiff(
                np.zeros((4, 4, 5), np.uint8), photometric="rgb", planarconfig="contig"
            ),
            "5 channels",
        ),
        ("signed.tif", lambda: as_tiff(np.zeros((4, 4), np.int8)), "signed"),
    ],
)
def test_what_cannot_be_read_whole_is_refused(put, tmp_path, name, encode, message):
    put(f"a/{name}", bytes(encode()))
    with pytest.raises(ValueError, match=f"{name} has {message}"):
        load_image_folder(tmp_path)


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_turns_as_pillow_turns_it(put, tmp_path, suffix, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    for name in (f"a/x.{suffix}", ".twin.png"):  # pillow scrambles a grey TIFF that it turns
        put(name, Image.fromarray(np.arange(6, dtype=np.uint8).reshape(2, 3)), exif=exif)
    with Image.open(tmp_path / ".twin.png") as image:
        assert np.array_equal(load_image_folder(tmp_path)[0][0], ImageOps.exif_transpose(image))


def exif_with(*entries):
    body = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + body + bytes(4)


def test_a_bad_exif_tag_does_not_stop_the_turn(put, tmp_path):
    # The resolution should be a fraction, and pillow cannot write it back as text.
    exif = exif_with((274, 3, 1, b"\x06\0\0\0"), (282, 2, 4, b"abc\0"))
    put("a/x.png", Image.new("L", (6, 4)), exif=exif)
    assert load_image_folder(tmp_path)[0].shape == (1, 6, 4)


def test_a_warning_about_exif_names_the_file(put, tmp_path):
    put("a/cut.png", Image.new("L", (6, 4)), exif=exif_with((274, 3, 1, b"\x06\0\0\0"))[:-9])
    with pytest.warns(UserWarning, match=r"cut\.png"):
        load_image_folder(tmp_path)


@pytest.mark.parametrize(
    "folders",
    [
        ["seg_train/sea", "seg_test/sea"],
        ["TrainSet/a", "ValidationSet/a", "notes/a"],
        ["train", "test"],
        ["fold_1/a", "fold_2/a"],
        ["val/a"],
    ],
)
def test_splits_are_not_taken_for_classes(put, tmp_path, folders):
    for folder in folders:
        put(f"{folder}/0.png", Image.new("L", (4, 4)))
    with pytest.raises(ValueError, match="splits, not classes"):
        load_image_folder(tmp_path)


@pytest.mark.filterwarnings("error")
def test_classes_that_sound_like_splits_load(put, tmp_path):
    folders = ["bullet_train/old", "car", "contest", "ship", "test_tube", "valve"]
    for folder in folders:
        put(f"{folder}/0.png", Image.new("L", (4, 4)))
    assert len(set(load_image_folder(tmp_path)[1])) == 6


def test_doubtful_layouts_warn(put, tmp_path):
    for name in ["lernen/see/0", "lernen/wald/0", "prüfen/see/0", "prüfen/wald/0", "loose"]:
        put(f"{name}.png", Image.new("L", (4, 4)))
    with pytest.warns(UserWarning, match="sub-folders see, wald|loose.png") as caught:
        load_image_folder(tmp_path)
    assert [warning.filename for warning in caught] == [__file__] * 2


@pytest.mark.parametrize("target", [".", "a", "b", "gone"])
def test_a_link_never_loads_an_image_twice(put, tmp_path, target):
    put("a/0.png", Image.new("L", (4, 4)))
    put("b/0.png", Image.new("L", (4, 4)))
    (tmp_path / "a" / "again").symlink_to(tmp_path / target)
    with pytest.raises(ValueError, match="again"):
        load_image_folder(tmp_path)


def test_a_missing_pillow_is_named(put, tmp_path, monkeypatch):
    put("a/0.png", Image.new("L", (4, 4)))
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    with pytest.raises(ModuleNotFoundError, match=r"needs pillow.*imbgan\[images\]"):
        load_image_folder(tmp_path)
