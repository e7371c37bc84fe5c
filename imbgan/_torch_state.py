"""Shield a fit from the caller's torch settings, and put them back afterwards."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

_lock = threading.Lock()
_callers_threads: list[int] = []
_callers_cudnn: list[tuple[bool, bool]] = []
_is_forked = False


def _after_fork() -> None:
    """OpenMP's threads do not survive a fork, and a child that asks for them waits for ever."""
    global _lock, _is_forked
    _lock, _is_forked = threading.Lock(), True
    _callers_threads.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


@contextmanager
def private_torch(n_threads: int | None) -> Iterator[None]:
    """Make results repeat, and undo a caller's ``no_grad``, ``inference_mode`` or ``autocast``."""
    n_threads = 1 if _is_forked else n_threads
    with (
        _thread_count(int(n_threads)) if n_threads else nullcontext(),
        _repeatable_cudnn(),
        torch.inference_mode(False),
        torch.enable_grad(),
        # On torch's own CUDA thread, a gradient penalty's terms are summed in a varying order.
        torch.autograd.set_multithreading_enabled(False),
        torch.autocast("cpu", enabled=False),
        torch.autocast("cuda", enabled=False),
    ):
        yield


def start_linear_algebra(device: torch.device) -> None:
    """torch loads CUDA's solvers at their first use, which fails if two threads get there."""
    if device.type == "cuda":
        with _lock:
            torch.linalg.qr(torch.ones(1, 1, dtype=torch.float32, device=device))


@contextmanager
def _repeatable_cudnn() -> Iterator[None]:
    """These flags are the whole process's, so the last fit to end puts them back."""
    cudnn = torch.backends.cudnn
    with _lock:
        _callers_cudnn.append((cudnn.deterministic, cudnn.benchmark))
        cudnn.deterministic, cudnn.benchmark = True, False
    try:
        yield
    finally:
        with _lock:
            cudnn.deterministic, cudnn.benchmark = _callers_cudnn.pop()


@contextmanager
def _thread_count(n_threads: int) -> Iterator[None]:
    with _lock:
        # A thread that starts during another's fit inherits that count, so the first reading holds.
        own = torch.get_num_threads()
        _callers_threads.append(_callers_threads[0] if _callers_threads else own)
        torch.set_num_threads(n_threads)
    try:
        yield
    finally:
        with _lock:
            torch.set_num_threads(_callers_threads.pop())
