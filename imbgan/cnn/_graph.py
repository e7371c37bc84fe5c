"""A fitted image model as one torch module, from raw pixels to class indices and probabilities."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ..decisions import Calibration, Decision
from ..encoding import LINEAR_UP_TO
from ._loss import first_output


class Graph(nn.Module):
    """Restates ``predict`` in torch, which can be exported where numpy cannot."""

    def __init__(self, model: Any, members: list[Any]) -> None:
        super().__init__()
        self.model, self.members = model, members
        frozen = [cnn.inputs_.features.network_ for cnn in members if cnn.inputs_.features]
        networks = [getattr(cnn.module_, "_orig_mod", cnn.module_) for cnn in members]
        self.frozen = nn.ModuleList(copy.deepcopy(frozen[:1]))
        self.networks = nn.ModuleList(map(copy.deepcopy, networks))
        self.cpu().eval()

    def forward(self, X: Tensor) -> tuple[Tensor, Tensor]:
        seen: dict[bytes, Tensor] = {}
        chances = []
        for cnn, network in zip(self.members, self.networks, strict=True):
            codec = cnn.inputs_.codec
            if (key := np.r_[codec.low, codec.high, codec.scale.allowed].tobytes()) not in seen:
                images = _encode(X, codec, cnn.inputs_.is_scaled)
                seen[key] = self.frozen[0](images) if self.frozen else images
            output = first_output(network(seen[key]))
            chances.append(output if cnn.gives_probabilities_ else cnn.targets_.chances(output))
        if self.model is not self.members[0]:
            return self._decide(chances)
        is_multilabel = self.members[0].targets_.sizes.ndim > 1
        return (chances[0] > 0.5).long() if is_multilabel else chances[0].argmax(1), chances[0]

    def _decide(self, chances: list[Tensor]) -> tuple[Tensor, Tensor]:
        model, left = self.model, iter(chances)
        each = [
            [self._scores(next(left), member.priors, own.floor) for member in own.members]
            for own in model._ensembles
        ]
        results = []
        for target, decision in enumerate(model._decisions):
            scores = [torch.stack([own[target] for own in members]) for members in each]
            if blend := model._blend:
                first, second = map(_calibrate, blend.calibrations[target], scores)
                scores = [
                    (blend.weight * first + (1 - blend.weight) * second).clamp(min=1e-37).log()
                ]
            results.append(self._apply_decision(decision, scores[0]))
        if not model._is_multilabel:
            return results[0][0], results[0][1].float()
        said, both = (torch.stack(own, 1) for own in zip(*results, strict=True))
        return said, both[..., 1].float()

    def _scores(self, chances: Tensor, priors: np.ndarray, floor: np.ndarray) -> Tensor:
        chances = chances.double()
        chances = (
            torch.stack([1 - chances.T, chances.T], 2)
            if self.model._is_multilabel
            else chances[None]
        )
        return chances.maximum(torch.tensor(floor)).log() - torch.tensor(np.log(priors))[:, None]

    def _apply_decision(self, decision: Decision, scores: Tensor) -> tuple[Tensor, Tensor]:
        chances, deciding = (
            _calibrate(own, scores).mean(0) for own in (decision.natural, decision.deciding)
        )
        gains = torch.tensor(decision.gains)
        worths = deciding * gains if gains.ndim == 1 else deciding @ gains
        if curve := self.model._curve:
            is_other = torch.tensor(np.arange(len(gains)) != curve.negative)
            threshold = torch.tensor(np.float64(self.model.operating_point_.threshold))
            is_flagged = (chances * is_other).sum(1, keepdim=True) > threshold
            worths = worths.where(is_other, 2 - 3 * is_flagged.double())
        return worths.argmax(1), chances


def _calibrate(calibration: Calibration, scores: Tensor) -> Tensor:
    return (calibration.slope * scores + torch.tensor(calibration.offsets)).softmax(-1)


def _encode(X: Tensor, codec: Any, is_scaled: bool) -> Tensor:
    images = X.double().reshape(-1, *codec.image_shape)
    if len(codec.image_shape) == 2:
        images = (
            images[:, :, None] if codec.is_signal and not codec.channels_last else images[:, None]
        )
    images = images.permute(0, 3, 1, 2) if codec.channels_last else images
    if not is_scaled:
        return images.float()
    (middle, scale), (bottom, top) = (
        map(torch.tensor, codec.middle_and_scale()),
        torch.tensor(np.array(codec.scale.allowed)),
    )
    scaled = ((images.maximum(bottom).minimum(top) - middle) * scale).float()
    excess = (scaled.abs() - LINEAR_UP_TO).relu().log1p().log1p()
    return scaled.clamp(-LINEAR_UP_TO, LINEAR_UP_TO) + scaled.sign() * excess
