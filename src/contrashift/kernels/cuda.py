"""All that the GPU engines ask of CUDA itself. The rest of their code runs on any torch device."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

from contrashift.errors import InputError

# By CUDA's major version, from NVIDIA's table of minor version compatibility.
_OLDEST_DRIVER = {"11": 450, "12": 525, "13": 580}
_IN_USE = threading.Lock()


@dataclass(frozen=True)
class Card:
    device: str
    name: str
    processors: int
    free_bytes: int


def card() -> Card:
    """The GPU that torch uses, which is the first in `CUDA_VISIBLE_DEVICES`."""
    if not torch.cuda.is_available():
        raise InputError(
            f"device is cuda, but torch {torch.__version__} finds no GPU here: {_remedy()}, or "
            "set device to cpu"
        )
    index = torch.cuda.current_device()
    properties = torch.cuda.get_device_properties(index)
    _require_kernels(properties.name, 10 * properties.major + properties.minor)
    free, _ = torch.cuda.mem_get_info()
    # What torch keeps from earlier work is free for it to use again.
    free += torch.cuda.memory_reserved() - torch.cuda.memory_allocated()
    return Card(f"cuda:{index}", properties.name, properties.multi_processor_count, free)


@contextmanager
def exclusive_use() -> Iterator[None]:
    """Use the GPU from one thread at a time, and afterwards leave its memory to other programs."""
    with _IN_USE:
        try:
            yield
        except torch.OutOfMemoryError as error:
            raise InputError(
                "the GPU has no room for even one model: free its memory, or set device to cpu"
            ) from error
        finally:
            torch.cuda.empty_cache()


def _remedy() -> str:
    if torch.version.cuda is None:
        return "install a CUDA build of torch on a machine with an NVIDIA GPU"
    oldest = _OLDEST_DRIVER.get(torch.version.cuda.partition(".")[0])
    driver = f"NVIDIA's driver {oldest} or later" if oldest else "a driver that supports it"
    return (
        f"it is built for CUDA {torch.version.cuda}, which needs {driver} (nvidia-smi shows "
        "yours). Use a machine with a GPU and such a driver, install a torch for an older CUDA"
    )


def _require_kernels(name: str, capability: int) -> None:
    """Refuse a card that is too old. torch only warns of it, and fails at its first operation."""
    built_for = re.findall(r"(?:sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))
    if capability < (oldest := min(map(int, built_for), default=0)):
        raise InputError(
            f"torch {torch.__version__} needs a GPU of compute capability {oldest / 10} or later, "
            f"and the {name} has {capability / 10}: install a build of torch for an older CUDA "
            "(12.6 for a V100), or set device to cpu"
        )
