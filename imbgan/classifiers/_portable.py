"""A skorch classifier whose pickles move between machines."""

import copy
from collections.abc import Iterator
from typing import Any

import torch
from skorch import NeuralNetClassifier
from torch import Tensor, nn

from .. import _parameters as rules
from .._torch_state import private_torch
from ..data import usable_device


class PortableNet(NeuralNetClassifier):
    """It pickles with every tensor on the CPU, and goes to its device when it is next used."""

    @property
    def device(self) -> Any:
        """The device in use. skorch reads this everywhere, and does not know "auto"."""
        given = str(self.__dict__["device"])
        return str(rules.resolve_device(given)) if given == "auto" else usable_device(given)

    @device.setter
    def device(self, device: Any) -> None:
        self.__dict__["device"] = device

    def get_params(self, deep: bool = True, **kwargs: Any) -> dict[str, Any]:
        return {**super().get_params(deep, **kwargs), "device": self.__dict__["device"]}

    def forward_iter(self, X: Any, training: bool = False, device: Any = "cpu") -> Iterator[Any]:
        self.check_is_fitted()
        with private_torch(None):
            self._go_to_device()
        return super().forward_iter(X, training, device)

    def evaluation_step(self, batch: Any, training: bool = False) -> Any:
        with private_torch(None):
            return super().evaluation_step(batch, training)

    def _go_to_device(self) -> None:
        weights = [weight for _, weight in self.get_all_learnable_params()]
        before = [weight.device for weight in weights]
        for part in (self.module_, self.criterion_):
            if isinstance(part, nn.Module):
                part.to(self.device)
        if self.optimizer_ is not None and before != [weight.device for weight in weights]:
            self.optimizer_.load_state_dict(self.optimizer_.state_dict())  # follows the weights

    def __getstate__(self) -> dict[str, Any]:
        """skorch's own state leaves a module instance, and a scheduler's optimiser, on the GPU."""
        state = dict(vars(self))
        on_cpu = {id(t): _copy_to_cpu(t) for t in _tensors_in(state) if not t.is_cpu}
        return copy.deepcopy(state, on_cpu) if on_cpu else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)


def _tensors_in(value: Any) -> Iterator[Tensor]:
    match value:
        case Tensor():
            yield value
        case nn.Module() | torch.optim.Optimizer():
            yield from _tensors_in(vars(value))
        case dict():
            yield from _tensors_in(list(value.values()))
        case list() | tuple():
            for item in value:
                yield from _tensors_in(item)


def _copy_to_cpu(tensor: Tensor) -> Tensor:
    moved = tensor.detach().cpu()
    return nn.Parameter(moved, tensor.requires_grad) if isinstance(tensor, nn.Parameter) else moved
