import numpy as np
import pytest
import torch
from sklearn.model_selection import GridSearchCV

from imbgan.cnn._mixing import METHODS, Mixer, favour_smaller

from support import bars, small_cnn


def mix(method, sizes=(100, 100), alpha=1.0):
    """An image of class k is all k, so its mean after mixing is its share of class 1."""
    codes = torch.arange(600) % 2
    images = codes.float()[:, None, None, None].expand(-1, 3, 13, 21)
    return Mixer(method, alpha, torch.tensor(sizes), np.random.default_rng(0))(images, codes)


@pytest.mark.parametrize("method", METHODS)
def test_a_label_is_each_classs_share_of_the_image(method):
    images, labels = mix(method)
    assert labels[:, 1] == pytest.approx(images.mean((1, 2, 3)), abs=1e-5)
    assert labels.sum(1) == pytest.approx(1)
    assert ((labels[:, 1] > 0.1) & (labels[:, 1] < 0.9)).float().mean() > 0.3


@pytest.mark.parametrize("method", METHODS)
def test_alpha_sets_the_strength(method):
    weak, strong = (mix(method, alpha=alpha)[1].amin(1).mean() for alpha in (0.05, 4.0))
    # The border clips even CutMix's largest boxes, so it never stops mixing.
    assert weak < (0.8 if method == "cutmix" else 0.2) * strong


def test_cutmix_pastes_one_box():
    for image in mix("cutmix")[0][::2, 0]:
        assert torch.equal(image, torch.outer(image.amax(1), image.amax(0)))
        assert image.amax(0).diff().abs().sum() <= 2


def test_fmix_pastes_smooth_blobs_that_are_no_boxes():
    images = mix("fmix")[0][::2, 0]
    assert images.unique().tolist() == [0, 1]
    assert images.diff().abs().mean() < 0.06
    assert any(
        not torch.equal(image, torch.outer(image.amax(1), image.amax(0))) for image in images
    )


def test_remix_rule():
    shares = torch.tensor([0.4, 0.6, 0.6, 0.4, 0.4])
    own, partners = torch.tensor([[30, 30, 10, 10, 29], [10, 10, 30, 30, 10]])
    assert favour_smaller(shares, own, partners).tolist() == pytest.approx([0, 0.6, 1, 0.4, 0.4])


def test_remix_differs_from_mixup_only_in_favouring_the_small_class():
    (images, labels), (plain_images, plain_labels) = mix("remix", (90, 10)), mix("mixup", (90, 10))
    assert torch.equal(images, plain_images)
    assert labels[:, 1] == pytest.approx(plain_labels[:, 1].where(plain_labels[:, 1] <= 0.5, 1))


@pytest.mark.parametrize("method", METHODS)
def test_a_mixing_classifier_is_seeded_and_less_sure(method):
    X, y = bars((25, 24))  # the last batch has one image
    state = torch.get_rng_state()
    mixed, again, plain = (
        small_cnn(mixing=m).fit(X, y).predict_proba(X) for m in (method, method, None)
    )
    assert np.array_equal(mixed, again)
    assert torch.equal(state, torch.get_rng_state())
    assert (mixed.argmax(1) == y).mean() > 0.95
    assert mixed.max(1).mean() < plain.max(1).mean()


def test_methods_and_strengths_can_be_searched():
    grid = {"mixing": ["mixup", "fmix"], "mixing_alpha": [0.2, 2.0]}
    search = GridSearchCV(small_cnn(), grid, cv=2, scoring="neg_log_loss", error_score="raise")
    assert len(set(search.fit(*bars((20, 20))).cv_results_["mean_test_score"])) == 4


@pytest.mark.parametrize("params", [{"mixing": "cutout"}, {"mixing_alpha": 0}])
def test_bad_settings_are_refused(params):
    with pytest.raises(ValueError, match="parameter of CNNClassifier"):
        small_cnn(**params).fit(*bars((9, 9)))
