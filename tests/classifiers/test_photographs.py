"""predict takes new photographs as they come, and sizes them as the training ones were."""

import numpy as np
import pytest
from PIL import Image

from imbgan import ResampledClassifier, load_image_folder, load_images

from support import bars, small_cnn

pytest.importorskip("imagecodecs")


@pytest.fixture
def folder(tmp_path):
    for i, (image, label) in enumerate(zip(*bars((16, 8)), strict=True)):
        (tmp_path / str(label)).mkdir(exist_ok=True)
        picture = Image.fromarray(np.stack([image, image // 2, image], axis=-1)).resize(
            (30 + i, 20)
        )
        (exif := Image.Exif())[274] = 6 if i % 2 else 1
        picture.save(tmp_path / str(label) / f"{i}.png", exif=exif)
    return tmp_path


@pytest.mark.parametrize("resize", ["stretch", "pad", "crop"])
def test_files_folders_and_pillow_images_give_what_the_loader_gives(folder, resize):
    X, y, paths = load_image_folder(folder, (10, 14), resize=resize, return_paths=True)
    cnn = small_cnn(max_epochs=1, resize=resize)
    model = ResampledClassifier(None, cnn, cv=2, random_state=0).fit(X, y)
    expected = model.predict_proba(X)
    found, own_paths = load_images(folder, (10, 14), resize=resize, return_paths=True)
    np.testing.assert_array_equal(found, X, strict=True)
    assert own_paths.tolist() == paths.tolist()
    for given in (folder, paths, list(map(str, paths)), list(map(Image.open, paths))):
        np.testing.assert_array_equal(model.predict_proba(given), expected)
    np.testing.assert_allclose(model.predict_proba(str(paths[3])), expected[3:4], atol=1e-5)


def test_channels_depth_and_layout_follow_the_training_images(folder):
    X, y, paths = load_image_folder(folder, 12, return_paths=True)
    grey = (X @ [0.299, 0.587, 0.114]).round().astype(np.uint8)
    for images in (X.transpose(0, 3, 1, 2), X.astype(np.uint16) * 257, grey):
        model = small_cnn(max_epochs=1).fit(images, y)
        np.testing.assert_allclose(
            model.predict_proba(paths), model.predict_proba(images), atol=1e-5
        )
    large = [image.repeat(2 + i % 2, 0).repeat(3, 1) for i, image in enumerate(grey)]
    np.testing.assert_allclose(model.predict_proba(large), model.predict_proba(grey), atol=0.1)


def test_another_scale_and_an_empty_folder_are_errors(folder):
    X, y = load_image_folder(folder, 12)
    model = small_cnn(max_epochs=1).fit(X / 255, y)
    with pytest.raises(ValueError, match="same scale"):
        model.predict(folder)
    (folder / "empty").mkdir()
    for read in (model.predict, load_images):
        with pytest.raises(ValueError, match="No image"):
            read(folder / "empty")
