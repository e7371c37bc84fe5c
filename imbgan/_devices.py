"""Choose a device that this machine has."""

from typing import Any

import torch

from ._constraints import AUTO, Constraint


def _is_device(value: Any) -> bool:
    try:
        return torch.device(value).type in ("cpu", "cuda")
    except (RuntimeError, TypeError):
        return False


DEVICE = AUTO | Constraint("a CPU or CUDA device", _is_device)


def resolve_device(device: Any) -> torch.device:
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if torch.device(device).type == "cuda" and not torch.cuda.is_available():
        raise ValueError(f"device={device!r}, but torch finds no CUDA GPU. Use device='auto'.")
    if (torch.device(device).index or 0) >= max(1, torch.cuda.device_count()):
        raise ValueError(f"device={device!r}, but this machine has no such GPU. Use device='auto'.")
    return torch.device(device)


def usable_device(name: str) -> str:
    """What was fitted on a device that this machine lacks goes to its first GPU, or its CPU."""
    kind, _, index = name.partition(":")
    if kind in ("auto", "cpu"):
        return name
    backend: Any = getattr(torch, kind, None)
    if backend is None or not backend.is_available():
        return "cpu"
    return name if int(index or 0) < max(1, backend.device_count()) else kind
