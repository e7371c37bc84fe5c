import numpy as np
import pytest
from PIL import ExifTags, Image

from imbgan import load_image_folder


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
