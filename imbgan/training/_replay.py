"""Replay a training step as a CUDA graph, since small networks mostly wait on kernel launches."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor

_capturing = threading.Lock()  # torch allows one capture at a time in a process


class CaptureError(RuntimeError):
    """No kernel of the step has run, so the caller can run it eagerly."""


class Replay:
    """Runs a few real steps on a side stream, captures the next, and then replays that."""

    def __init__(
        self, step: Callable[[], Tensor], generator: torch.Generator, n_warm_ups: int = 3
    ) -> None:
        self.step, self.generator, self.n_warm_ups = step, generator, n_warm_ups
        self.stream = torch.cuda.Stream(generator.device)
        self.graph: torch.cuda.CUDAGraph | None = None

    def __call__(self) -> Tensor:
        with torch.cuda.device(self.stream.device):
            if self.n_warm_ups:
                return self._warm_up()
            self.graph = self.graph or self._capture()
            self.graph.replay()
            return self.losses.clone()  # the next replay writes to the same tensor

    def _warm_up(self) -> Tensor:
        self.n_warm_ups -= 1
        self.stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.stream):
            losses = self.step()
        torch.cuda.current_stream().wait_stream(self.stream)
        return losses.clone()

    def _capture(self) -> torch.cuda.CUDAGraph:
        graph = torch.cuda.CUDAGraph()
        # A failed capture does not leave its stream, so an outer context does.
        with _capturing, torch.cuda.stream(self.stream):
            try:
                graph.register_generator_state(self.generator)
                with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
                    self.losses = self.step()
            except RuntimeError as error:
                # It also leaves the generators marked as capturing, which a copy of a state is not.
                shared = torch.cuda.default_generators[torch.cuda.current_device()]
                for generator in (self.generator, shared):
                    generator.graphsafe_set_state(generator.clone_state())
                raise CaptureError(str(error.__context__ or error).partition("\n")[0]) from error
        return graph
