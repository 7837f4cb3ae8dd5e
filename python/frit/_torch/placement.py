"""Which engine runs the regions of each PyTorch device, and with whose memory and stream."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch._C._dynamo import guards

from frit import Error, _native, get_device_capability
from frit._engine import Engine, engine_name, is_gpu
from frit._streams import Stream
from frit._torch.tensors import CPU_FRAMEWORK, READER, TORCH_DTYPES


class PlacementError(Error):
    """The option `engine` does not fit the devices of the tensors."""


@dataclass(frozen=True)
class Placement:
    engine: Engine
    framework: _native.Framework

    @property
    def target(self) -> str:
        return get_device_capability(self.engine.name)["architecture"].name

    def compile(self, graph: _native.Graph, options: _native.Options) -> _native.Launcher:
        engine = self.engine
        return _native.Launcher(graph, engine._handle, options, self.framework, is_gpu(engine))


def place(
    devices: set[torch.device], wanted: Engine | None, replays: bool
) -> dict[torch.device, Placement]:
    """In a graph with tensors on a GPU, what is on the CPU stays there."""
    gpus = {device for device in devices if device.type != "cpu"}
    placements = {device: _place_on_gpu(device, wanted, replays) for device in gpus}
    host = Engine("cpu") if gpus or wanted is None else wanted
    return placements | {torch.device("cpu"): Placement(host, CPU_FRAMEWORK)}


def _place_on_gpu(device: torch.device, wanted: Engine | None, replays: bool) -> Placement:
    if wanted is not None and wanted.name != engine_name(device):
        raise PlacementError(f"the engine is {wanted}, but the graph has tensors on {device}")
    return _gpu_placement(device, replays)


@functools.cache
def _gpu_placement(device: torch.device, replays: bool) -> Placement:
    engine = Engine(engine_name(device))
    flags = Stream.Flags.trusting  # Dynamo's guards have checked the device of each tensor.
    if replays:
        flags |= Stream.Flags.replaying

    @functools.cache
    def wrap(native: int) -> _native.Stream:
        return Stream(engine, flags, native=native)._handle

    def current_stream() -> _native.Stream:
        return wrap(torch._C._cuda_getCurrentRawStream(device.index))

    def allocate_there(
        shape: Sequence[int], strides: Sequence[int], dtype: torch.dtype
    ) -> torch.Tensor:
        return torch.empty_strided(shape, strides, dtype=dtype, device=device)

    # This one is quicker, but allocates on whichever device is current.
    allocate_here = guards._empty_strided_cuda  # type: ignore[attr-defined]
    allocate = allocate_here if torch.cuda.device_count() == 1 else allocate_there
    allocator_for = functools.partial(functools.partial, allocate)
    framework = _native.Framework(READER, TORCH_DTYPES, allocator_for, current_stream)
    return Placement(engine, framework)
