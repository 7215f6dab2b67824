"""CUDA graphs. A small network's step is hundreds of tiny kernels, whose launch is the cost."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

WARM_UP = 2  # real calls before the capture, in which libraries choose kernels and allocate


def runs_on(device: torch.device) -> bool:
    return device.type == "cuda"


class Replay:
    """Calls `function` a few times, then records its kernels and replays those.

    The function must not sync with the host, and its tensor arguments must keep their shapes.
    Each replay overwrites the result of the last.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.calls = function, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def __call__(self, *arguments: Tensor) -> Any:
        self.calls += 1
        if self.calls <= WARM_UP:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                result = self.function(*arguments)
            torch.cuda.current_stream().wait_stream(self.stream)
            return result
        if self.calls == WARM_UP + 1:
            self.arguments = [argument.clone() for argument in arguments]
            with _capturing(), torch.cuda.graph(self.graph, stream=self.stream):
                self.result = self.function(*self.arguments)
        for recorded, argument in zip(self.arguments, arguments, strict=True):
            recorded.copy_(argument)
        self.graph.replay()
        return self.result


@contextmanager
def _capturing() -> Iterator[None]:
    """A collection that freed another graph would spoil this capture, and all later ones."""
    collecting = gc.isenabled()
    gc.collect()
    gc.disable()
    try:
        yield
    except RuntimeError as error:
        error.add_note("A CUDA graph was being recorded. --model.cuda_graphs false turns that off.")
        raise
    finally:
        if collecting:
            gc.enable()
