"""A net pickles with every tensor on the CPU, and goes to its device when it is next used."""

import copy
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from .._seeding import resolve_seed
from ..nn import Dropout, RandomSource
from ._augmentation import Augmentation
from ._loss import Loss
from ._mixing import Mixer


def state_on_cpu(net: Any) -> dict[str, Any]:
    """skorch's own state leaves a module instance, and a scheduler's optimiser, on the GPU."""
    state = dict(vars(net))
    on_cpu = {id(t): _copy_to_cpu(t) for t in _tensors_in(state) if not t.is_cpu}
    shared = {id(inputs := state.get("inputs_")): inputs}  # other nets may hold its frozen network
    return copy.deepcopy(state, on_cpu | shared) if on_cpu else state


def go_to_device(net: Any) -> None:
    weights = [weight for _, weight in net.get_all_learnable_params()]
    before = [weight.device for weight in weights]
    for part in (net.module_, net.criterion_):
        if isinstance(part, nn.Module):
            part.to(net.device)
    if net.optimizer_ is not None:
        held = {id(weight) for group in net.optimizer_.param_groups for weight in group["params"]}
        # A pretrained network is built anew from a pickle, so its optimiser has stale weights.
        is_stale = net.fine_tune and id(weights[0]) not in held
        if is_stale or before != [weight.device for weight in weights]:
            state = net.optimizer_.state_dict()
            (net._initialize_optimizer() if is_stale else net).optimizer_.load_state_dict(state)
    if net.random_.device.type != torch.device(net.device).type:
        net.random_ = RandomSource(resolve_seed(net.rng_), net.device)
    for layer in net.module_.modules():
        if isinstance(layer, Dropout):
            layer.random = net.random_


def _tensors_in(value: Any) -> Iterator[Tensor]:
    match value:
        case Tensor():
            yield value
        case nn.Module() | torch.optim.Optimizer() | Augmentation() | Mixer() | Loss():
            yield from _tensors_in(vars(value))
        case dict():
            yield from _tensors_in(list(value.values()))
        case list() | tuple():
            for item in value:
                yield from _tensors_in(item)


def _copy_to_cpu(tensor: Tensor) -> Tensor:
    moved = tensor.detach().cpu()
    return nn.Parameter(moved, tensor.requires_grad) if isinstance(tensor, nn.Parameter) else moved
