"""Replay a training step as a CUDA graph, since small networks mostly wait on kernel launches."""

import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

_capturing = threading.Lock()  # torch allows one capture at a time in a process


class Replay:
    """Runs a few real steps on a side stream, captures the next, and then replays that.

    A step that cannot be captured goes on eagerly.
    """

    def __init__(
        self, step: Callable[[], Tensor], generator: torch.Generator, n_warm_ups: int = 2
    ) -> None:
        self.step, self.generator, self.n_warm_ups = step, generator, n_warm_ups
        self.stream = torch.cuda.Stream(generator.device)
        self.graph: torch.cuda.CUDAGraph | None = None
        self.has_failed = False

    def __call__(self) -> Tensor:
        with torch.cuda.device(self.stream.device):
            if self.n_warm_ups:
                return self._warm_up()
            if self.graph is None and not self.has_failed:
                self._capture()
            if self.graph is None:
                return self.step()
            self.graph.replay()
            return self.losses.clone()  # the next replay writes to the same tensor

    @contextmanager
    def _side_stream(self) -> Iterator[None]:
        """Even a capture queues work there: it resets the random offsets that a replay sets."""
        with _capturing:  # streams come from a small pool, so another fit may have this one too
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):  # a failed capture would not leave it
                yield
            torch.cuda.current_stream().wait_stream(self.stream)

    def _warm_up(self) -> Tensor:
        self.n_warm_ups -= 1
        with self._side_stream():
            losses = self.step()
        return losses.clone()

    def _capture(self) -> None:
        graph = torch.cuda.CUDAGraph()
        with self._side_stream():
            try:
                graph.register_generator_state(self.generator)
                with torch.cuda.graph(graph, stream=self.stream, capture_error_mode="thread_local"):
                    self.losses = self.step()
            except RuntimeError as error:
                # That leaves the generators marked as capturing, which a copy of a state is not.
                shared = torch.cuda.default_generators[torch.cuda.current_device()]
                for generator in (self.generator, shared):
                    generator.graphsafe_set_state(generator.clone_state())
                self.has_failed, cause = True, str(error.__context__ or error).partition("\n")[0]
                message = f"The step is no CUDA graph ({cause}), so the fit goes on more slowly."
                warnings.warn(message, stacklevel=2)
            else:
                self.graph = graph
