"""Read a file of format version 1 as version 2, which is then upgraded in its turn.

Version 1 held one state dict, and left most settings to the code. They are written out here as
they stood, so none of the numbers in this file may ever be retuned.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..encoding import ERROR_LEVELS, ImageLayout, PixelScale
from ._plain import JOINERS, RECORDS, from_plain
from ._version_2 import upgrade_part, upgrade_record

SMALL_MOVE = (0.25, 0.15, 0.15, 0.2, 0.14, 0.14)
ADJUSTABLE = (
    "Move",
    "Mirror",
    "CorrectedGaussians",
    "TableAugmenter",
    "ImageAugmenter",
    "UNetAugmenter",
    "BoundedUNetAugmenter",
)
ATTRIBUTES = {
    "sampling_strategy": "sampling_strategy_",
    "classes": "classes_",
    "n_features": "n_features_in_",
    "feature_names": "feature_names_in_",
    "history": "history_",
    "synthetic_mask": "synthetic_mask_",
    "categorical": "categorical_columns_",
}


def read_version_1(content: dict[str, Any]) -> dict[str, Any]:
    kind = content["sampler"]
    parameters, backbone, (codec, donors), fitted = (
        from_plain(content[name], JOINERS | {"record": _join_record})
        for name in ("parameters", "backbone", "codec", "fitted")
    )
    if kind.startswith(("BAGAN", "DAGAN", "HexaGAN")) and parameters["backbone"] != "auto":
        parameters["backbone"]["parameters"]["gradient_penalty"] = "auto"  # they ignored it
    layout = codec.layout
    weights = Weights(content["generator"], layout, backbone["parameters"])
    least_rows = 1 if weights.is_image else 256
    model = {
        "synthesizer": _synthesizer(kind, weights, fitted),
        "guard": _guard(codec, donors),
        "codec": codec,
        "container": fitted.get("container", RECORDS["container"]()),
        "labels": fitted["labels"],
        "row_bytes": float(fitted.get("row_bytes", 0)),
        "chunk_rows": min(8192, max(least_rows, 2**19 // math.prod(layout.shape))),
        "seed": fitted["seed"],
        "n_draws": fitted.get("n_draws", 0),
    }
    attributes = {name: fitted[key] for key, name in ATTRIBUTES.items() if key in fitted}
    if kind not in ("HexaGANImputer", "HexaGANClassifier"):
        attributes["rules_"] = []
    return {"sampler": kind, "parameters": parameters, "attributes": attributes, "model": model}


def _join_record(name: str, fields: dict[str, Any]) -> Any:
    if name == "table codec":
        donors = fields.pop("donor_classes"), fields.pop("donor_codes")
        return upgrade_record(name, fields | {"identifiers": {}}), donors
    if name == "image codec":
        low, high = float(fields["low"].min()), float(fields["high"].max())
        fields["scale"] = PixelScale(low, high, (high - low) / 2, 0.0, np.inf)
        return upgrade_record(name, fields | {"is_signal": False}), None
    return RECORDS[name](**fields)


def _guard(codec: Any, donors: Any) -> Any:
    """No rules and no class check. A table's donors were any rows of the class."""
    checks = []
    if donors is not None:
        labels, cells = donors
        whole = tuple(j for j in cells if j not in codec.learned)
        gaps = tuple(j for j in cells if j in codec.learned)
        matrix = np.array([cells[j] for j in whole + gaps], np.int32).reshape(-1, len(labels)).T
        checks = [part("RandomDonors", whole=whole, gaps=gaps, cells=matrix, labels=labels)]
    return part("Guard", checks=checks, real=np.empty(0), real_labels=np.empty(0, int), n_tries=1)


def part(kind: str, tensors: dict[str, Tensor] | None = None, **settings: Any) -> Any:
    no_limits = {"kept_by_class": torch.empty(0)} if kind in ADJUSTABLE else {}
    return upgrade_part(kind, settings, no_limits | (tensors or {}))


@dataclass(frozen=True)
class Weights:
    """The tensors under one path of the state dict, and the parts that they make."""

    tensors: dict[str, Tensor]
    layout: Any
    options: dict[str, Any]

    def __truediv__(self, path: str) -> "Weights":
        prefix = path + "."
        under = {k.removeprefix(prefix): v for k, v in self.tensors.items() if k.startswith(prefix)}
        return Weights(under, self.layout, self.options)

    def own(self, *names: str) -> dict[str, Tensor]:
        return {name: self.tensors[name] for name in names}

    @property
    def is_image(self) -> bool:
        return isinstance(self.layout, ImageLayout)

    def mlp(self) -> Any:
        # Activations took every other place.
        split = (name.split(".") for name in self.tensors)
        tensors = {f"layers.{int(i) // 2}.{kind}": self.tensors[f"{i}.{kind}"] for i, kind in split}
        shapes = [tensor.shape for name, tensor in tensors.items() if name.endswith("weight")]
        sizes = (shapes[0][1], *(shape[0] for shape in shapes))
        return part("MLP", tensors, sizes=sizes, last_gain=1.0, slope=0.2)

    def pyramid(self) -> Any:
        width = self.options["width"]
        return part("Pyramid", layout=self.layout, width=width, working_side=16, slope=0.2)

    def encoder(self) -> Any:
        return part("ConvEncoder", self.tensors, pyramid=self.pyramid(), n_out=128, n_images=1)

    def decoder(self) -> Any:
        n_in = self.tensors["stem.weight"].shape[1]
        return part("ConvDecoder", self.tensors, pyramid=self.pyramid(), n_in=n_in, last_gain=1.0)

    def one_hot(self) -> Any:
        return part("OneHot", layout=self.layout, logit_scale=2.0)

    def limit(self) -> Any:
        return part("Clip") if self.is_image else self.one_hot()

    def moves(self) -> list[Any]:
        if not self.is_image:
            return []
        strength = self.options["output_moves"]
        return [part("Move", strength=strength, max_strength=2.4, limits=SMALL_MOVE)]

    def gaussians(self, kind: str, shape: tuple[int, ...], spread: float) -> Any:
        n_classes, rank, _ = (padded := self.tensors["factors"]).shape
        tensors = {
            "means": self.tensors["means"],
            "factors": padded.flatten(0, 1),
            "ranks": torch.full((n_classes,), rank),
            "places": torch.arange(rank),
        }
        return part(kind, tensors, shape=shape, max_rank=rank, spread=spread)

    def marginals(self) -> Any:
        quantiles = self.tensors["quantiles"]
        tensors = self.own("means", "spreads", "by_quantile") | {
            "quantiles": quantiles.transpose(1, 2).flatten(0, 1),
            "n_kept": torch.full((len(quantiles),), 256),
        }
        settings = {"n_quantiles": 256, "max_skew": 2.0, "mostly_one_value": 0.5}
        return part("Marginals", tensors, layout=self.layout, **settings)


def _synthesizer(kind: str, weights: Weights, fitted: dict[str, Any]) -> Any:
    n_classes, inner = len(fitted["labels"].classes), weights / "source"
    if "filler.mean" in weights.tensors:
        return part("Synthesizer", source=_hexagan(weights, n_classes), steps=[])
    if "anchors" in inner.tensors:
        source, steps = _anchors(kind, inner)
    elif "knots" in inner.tensors or "generator.codes.means" in inner.tensors:
        source, steps = _bagan(inner)
    elif "trained_codes" in fitted:
        classes = tuple(fitted["trained_codes"])
        sources = [_conditional(inner / f"generators.{i}", 1) for i in range(len(classes))]
        source = part("PerClass", classes=classes, sources=sources, shape=weights.layout.shape)
        steps = []
    else:
        whole = _conditional(inner, n_classes)
        source, steps = whole.source, list(whole.steps)
    if len(allowed := weights.tensors["mirror.allowed"]):
        steps.append(part("Mirror", {"allowed": allowed}, n_flips=len(allowed)))
    return part("Synthesizer", source=source, steps=steps)


def _conditional(weights: Weights, n_classes: int) -> Any:
    build = _image_source if weights.is_image else _table_source
    return part("Synthesizer", source=build(weights, n_classes), steps=weights.moves())


def _image_source(weights: Weights, n_classes: int) -> Any:
    inner = weights / "generator"
    decoder = (inner / "decoder").decoder()
    if not weights.options["gaussian_start"]:
        plain = part("ImageGenerator", decoder=decoder, n_classes=n_classes, label_size=0.5)
        return part("FromNoise", generator=plain)
    return part(
        "CorrectedGaussians",
        start=(inner / "start").gaussians("GaussianImages", weights.layout.shape, 1.2),
        encoder=(inner / "encoder").encoder(),
        decoder=decoder,
        partly_corrected=0.7,
    )


def _table_source(weights: Weights, n_classes: int) -> Any:
    network, one_hot = (weights / "network").mlp(), weights.one_hot()
    if not weights.options["gaussian_start"]:
        plain = part("TableGenerator", network=network, one_hot=one_hot, n_classes=n_classes)
        return part("FromNoise", generator=plain)
    scores = (weights / "start.scores").gaussians("Gaussians", weights.layout.shape, 1.0)
    marginals = (weights / "start").marginals()
    return part(
        "CorrectedCopula",
        weights.own("trust"),
        start=part("Copula", marginals=marginals, scores=scores, one_hot=one_hot),
        network=network,
        n_classes=n_classes,
        max_correction=1.5,
        half_trust=30,
    )


def _anchors(kind: str, weights: Weights) -> tuple[Any, list[Any]]:
    # Categories were stored one-hot, which needs no slots.
    stored = {"stored": weights.tensors["anchors"], "slots": torch.empty(0)}
    rows = part(
        "RealRows", stored | weights.own("scale", "shift", "counts"), max_rows=4096, max_bytes=2**62
    )
    inner, steps = weights / "variator", []
    if not weights.is_image:
        augmenter = part(
            "TableAugmenter",
            inner.own("spread", "spikes"),
            network=(inner / "network").mlp(),
            one_hot=weights.one_hot(),
            kept=0.4 if kind == "DAGANSampler" and weights.options["gaussian_start"] else 1.0,
            spike_share=0.3,
            first_spread=0.3,
        )
    elif "spreads" in inner.tensors:
        augmenter = _image_augmenter(inner)
    else:
        augmenter = _unet_augmenter(inner)
        steps = [] if weights.options["gaussian_start"] else weights.moves()
    return part("Anchors", rows=rows, augmenter=augmenter), steps


def _image_augmenter(weights: Weights) -> Any:
    return part(
        "ImageAugmenter",
        weights.tensors,
        channels=weights.layout.channels,
        strength=weights.options["output_moves"],
        max_move=tuple(2.5 * limit for limit in SMALL_MOVE),
        max_bend=0.15,
        max_tone=1.0,
        max_tint=0.4,
        bend_side=6,
        light_side=4,
        speed=20,
    )


def _unet_augmenter(weights: Weights) -> Any:
    halves = {
        "encoder": (weights / "encoder").encoder(),
        "decoder": (weights / "decoder").decoder(),
    }
    if not weights.options["gaussian_start"]:
        return part("UNetAugmenter", **halves)
    return part(
        "BoundedUNetAugmenter",
        weights.own("bender.weight", "bender.bias"),
        **halves,
        strength=weights.options["output_moves"],
        move_limits=SMALL_MOVE,
        max_bend=0.1,
        max_retouch=0.2,
        bend_side=6,
    )


def _bagan(weights: Weights) -> tuple[Any, list[Any]]:
    inner = weights / "generator"
    if weights.is_image:
        decoder, steps = (inner / "decoder.0").decoder(), [part("Clip"), *weights.moves()]
    else:
        decoder = (inner / "decoder").mlp()
        steps = [part("PickCategories", one_hot=weights.one_hot())]
        if weights.options["gaussian_start"]:
            marginals = (weights / "marginals").marginals()
            knots = weights.own("knots")
            steps.insert(0, part("MatchRanks", knots, marginals=marginals, rows_per_quantile=4))
    latents = (inner / "codes").gaussians("Gaussians", (100,), 1.2)
    return part("DecodedGaussians", latents=latents, decoder=decoder, limit=weights.limit()), steps


def _hexagan(weights: Weights, n_classes: int) -> Any:
    # With errors of zero, an imputer gives the values that it gave.
    errors = torch.zeros(getattr(weights.layout, "n_numbers", 0), len(ERROR_LEVELS))
    return part(
        "HexaNetworks",
        weights.own("trust") | {"errors": errors},
        shape=weights.layout.shape,
        filler=part("GapFiller", (weights / "filler").tensors, n_iterations=16),
        encoder=(weights / "encoder").mlp(),
        imputer=(weights / "imputer").mlp(),
        latent_generator=_conditional(weights / "code_generator", n_classes),
        classifier=(weights / "classifier").mlp(),
        limit=weights.limit(),
        is_residual=bool(weights.options["gaussian_start"]),
        half_trust=2000,
    )
