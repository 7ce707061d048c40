"""All that the GPU engines ask of CUDA itself. The rest of their code runs on any torch device."""

import functools
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from contrashift.errors import InputError

_WARM_UP_STEPS = 3


@dataclass(frozen=True)
class Card:
    device: str
    name: str
    processors: int
    total_bytes: int
    free_bytes: int


def card() -> Card:
    """The GPU that torch uses, which is the first in `CUDA_VISIBLE_DEVICES`."""
    # cuBLAS repeats its results only with a fixed workspace, which it reads when it starts.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    if not torch.cuda.is_available():
        raise InputError(
            f"device is cuda, but torch {torch.__version__} finds no GPU here: use a machine "
            "with a GPU and a CUDA build of torch, or set device to cpu"
        )
    properties = torch.cuda.get_device_properties(torch.cuda.current_device())
    free, total = torch.cuda.mem_get_info()
    # What torch keeps from earlier work is free for it to use again.
    free += torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    return Card("cuda", properties.name, properties.multi_processor_count, total, free)


def captured(step: Callable[[], None]) -> Callable[[], None]:
    """`step` as a CUDA graph, which launches all its kernels at the price of one.

    `step` first runs a few times, with its effects. It must take its inputs from tensors that stay
    in place and stay alive, and must never read a tensor's value on the host.
    """
    stream = _side_stream()
    stream.wait_stream(torch.cuda.current_stream())
    # cuBLAS sets itself up on a stream's first use, which a capture forbids.
    with torch.cuda.stream(stream):
        for _ in range(_WARM_UP_STEPS):
            step()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        step()
    return graph.replay


@contextmanager
def room_for(replicas: int, remedy: str) -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise InputError(f"the GPU has no room for {replicas} replicas: {remedy}") from error


@functools.cache
def _side_stream() -> torch.cuda.Stream:
    """Always the same, since each stream keeps a workspace of cuBLAS."""
    return torch.cuda.Stream()
