"""Tiny networks of several kinds, from local folders. Nothing is downloaded."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from imbgan import PretrainedFeatures

from support import images, small_cnn

hf = pytest.importorskip("transformers")
SIZE = {"height": 32, "width": 32}
VIT = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
VIT |= {"image_size": 32, "patch_size": 8}
X, Y = images((32, 32, 3), (6, 4))


def save(folder, network, **settings):
    network.save_pretrained(folder)
    settings = {"size": SIZE, "image_mean": [0.5] * 3, "image_std": [0.5] * 3} | settings
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return folder


@pytest.fixture
def vit(tmp_path):
    """A classifier's checkpoint, which lacks the pooler."""
    return save(tmp_path, hf.ViTForImageClassification(hf.ViTConfig(**VIT)))


@pytest.mark.parametrize("n_lost", [1, 99])
def test_weights_that_did_not_load_are_named(vit, n_lost):
    from safetensors.torch import load, save

    weights = load((file := vit / "model.safetensors").read_bytes())
    lost = sorted(name for name in weights if "classifier" not in name)[:n_lost]
    file.write_bytes(
        save({"x." * (k in lost) + k: v for k, v in weights.items()}, {"format": "pt"})
    )
    with pytest.raises(ValueError, match="of the network's weights"):
        PretrainedFeatures(vit).fit(X)


def test_colours_are_ordered_and_scaled_as_by_the_processor(tmp_path):
    config = hf.MobileViTConfig(hidden_sizes=[8] * 3, neck_hidden_sizes=[8] * 7)
    folder = save(tmp_path, hf.MobileViTModel(config), size={"shortest_edge": 32}, crop_size=SIZE)
    features, seen = PretrainedFeatures(folder, device="cpu").fit(X), []
    features.network_.network.register_forward_pre_hook(
        lambda _, args, given: seen.append(given["pixel_values"]), with_kwargs=True
    )
    features.transform(X)
    assert seen[0].permute(0, 2, 3, 1).numpy() == pytest.approx(X[..., ::-1] / 255, abs=1e-5)


def test_a_masked_autoencoder_sees_the_whole_image_and_draws_nothing(tmp_path):
    features = PretrainedFeatures(save(tmp_path, hf.ViTMAEModel(hf.ViTMAEConfig(**VIT)))).fit(X)
    state = torch.get_rng_state()
    assert np.array_equal(features.transform(X), features.transform(X))
    assert torch.equal(state, torch.get_rng_state())


@pytest.mark.parametrize("kind", ["ViT", "CLIP"])
def test_a_pickle_holds_files_and_no_layers(tmp_path, kind):
    text = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = (
        hf.ViTConfig(**VIT) if kind == "ViT" else hf.CLIPConfig(text_config=text, vision_config=VIT)
    )
    folder = save(tmp_path, getattr(hf, f"{kind}Model")(config), crop_size=SIZE)
    pickled = pickle.dumps(features := PretrainedFeatures(folder).fit(X))
    assert b"transformers.models" not in pickled
    assert np.array_equal(pickle.loads(pickled).transform(X), features.transform(X))


def test_fine_tuning_keeps_its_rate_and_goes_on_after_a_pickle(vit):
    options = {"compile": True, "compile__backend": "eager"}
    with torch.compiler.set_stance("force_eager"):
        compiled = small_cnn(pretrained=vit, fine_tune=True, max_epochs=1, **options).fit(X, Y)
    assert [group["lr"] for group in compiled.optimizer_.param_groups] == pytest.approx(
        [3e-3, 3e-5]
    )
    cnn = small_cnn(pretrained=vit, fine_tune=True, max_epochs=2).fit(X, Y)
    cnn = pickle.loads(pickle.dumps(cnn.set_params(lr=1e-2)))
    before = next(cnn.module_.trunk.parameters()).clone()
    cnn.partial_fit(X, Y)
    assert [group["lr"] for group in cnn.optimizer_.param_groups] == pytest.approx([1e-2, 1e-4])
    assert not torch.equal(before.cpu(), next(cnn.module_.trunk.parameters()).cpu())


def test_a_revision_reaches_the_hub_library(vit, monkeypatch):
    asked, load = [], hf.AutoModel.from_pretrained

    def noting(name, revision, **options):
        asked.append(revision)
        return load(name, **options)

    monkeypatch.setattr(hf.AutoModel, "from_pretrained", noting)
    for fine_tune in (False, True):
        small_cnn(pretrained=vit, pretrained_revision="v1", fine_tune=fine_tune).fit(X, Y)
    assert asked == ["v1", "v1"]


def test_loads_in_threads_leave_transformers_as_it_was(vit):
    def state():
        return hf.PreTrainedModel.tie_weights, hf.logging.get_verbosity(), torch.nn.init.normal_

    before = state()
    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(lambda _: PretrainedFeatures(vit).fit_transform(X), range(12)))
    assert state() == before
    assert all(np.array_equal(own, found[0]) for own in found)
