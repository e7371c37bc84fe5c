"""Modules whose constructor arguments are saved with them."""

import dataclasses
from typing import Any, Self

import torch
from torch import Tensor, nn

from .._savable import Savable


def fitted() -> Any:
    """Declare a tensor that is taken from the data, and so has no shape until then."""
    return dataclasses.field(init=False, default_factory=lambda: nn.Buffer(torch.empty(0)))


class Part(Savable, nn.Module):
    """A savable module, whose tensors are saved too. Build its layers in ``__post_init__``."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for field in dataclasses.fields(cls):
            if field.default is None and field.name in vars(cls):
                delattr(cls, field.name)  # it would hide a module that is set later

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        part = super().__new__(cls)
        nn.Module.__init__(part)  # the generated constructor does not call it
        return part

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, list) and all(isinstance(item, nn.Module) for item in value):
            value = nn.ModuleList(value)
        super().__setattr__(name, value)

    def settings(self) -> dict[str, Any]:
        given = super().settings()
        return {name: list(v) if isinstance(v, nn.ModuleList) else v for name, v in given.items()}

    def own_tensors(self) -> dict[str, Tensor]:
        """Return the tensors that belong to no part among the settings."""
        inner = self.settings()
        return {k: v for k, v in self.state_dict().items() if k.partition(".")[0] not in inner}


def load_tensors(module: nn.Module, tensors: dict[str, Tensor]) -> None:
    """As ``load_state_dict``, but buffers are replaced, since the data decides their shapes."""
    for name, tensor in tensors.items():
        path, _, attribute = name.rpartition(".")
        owner = module.get_submodule(path)
        present = getattr(owner, attribute)
        if isinstance(present, nn.Parameter):
            present.data.copy_(tensor.view(present.shape))
        else:
            setattr(owner, attribute, tensor.to(present.device))
