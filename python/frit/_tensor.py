"""The arrays of a run, which come and go through DLPack with no copy."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from frit import _native
from frit._engine import Engine
from frit._errors import Error
from frit._exchange import borrow_memory, describable, to_numpy
from frit._streams import Event, Stream

_HOST = (1, 0)  # As DLPack names devices.


class Tensor:
    """An output that Frit allocated. `from_dlpack` of any library takes it with no copy.

    It knows the run that writes it. Reading it waits for that run and raises its failure, and a
    run that takes it as an input comes after that one.
    """

    def __init__(self, handle: _native.Tensor, written: Event) -> None:
        self._handle = handle
        self._written = written

    @property
    def dtype(self) -> _native.dtype:
        return self._handle.dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self._handle.shape)

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        return tuple(self._handle.strides)

    @property
    def device(self) -> str:
        """ "cpu", or the name of the GPU whose memory it is in."""
        return self._handle.device

    def __dlpack__(
        self, *, copy: bool | None = None, dl_device: tuple[int, int] | None = None, **request: Any
    ) -> Any:
        """A tensor on a GPU can also be asked for on the host, which takes a copy."""
        self._written.wait()
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and (copy is False or dl_device != _HOST):
            how = " without a copy" if dl_device == _HOST else ""
            raise BufferError(f"a tensor on {self.device} cannot go to device {dl_device}{how}")
        if not moves and not copy:
            return self._handle.lend().__dlpack__(**request)
        capsule = self._copy_to("cpu" if moves else self.device).lend().__dlpack__(**request)
        _native.mark_as_copy(capsule)
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return self._handle.dlpack_device

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        self._written.wait()
        if self.device == "cpu":
            return np.asarray(to_numpy(self._handle), dtype, copy=copy)
        if copy is False:
            raise ValueError(f"a tensor on {self.device} becomes a NumPy array only by a copy")
        return np.asarray(to_numpy(self._copy_to("cpu")), dtype)

    def _copy_to(self, device: str) -> _native.Tensor:
        return self._handle.to(Engine(device)._handle, Stream(self.device)._handle)

    def __repr__(self) -> str:
        place = "" if self.device == "cpu" else f" on {self.device}"
        return f"<frit.Tensor {self.dtype.name}{list(self.shape)}{place}>"


def borrow(
    array: Any, role: str, *, writable: bool = False, stream: int | None = None
) -> _native.Tensor:
    """Refers to the memory of `array`, which messages call `role`.

    One that is only read may be copied first.
    """
    if isinstance(array, Tensor):
        return array._handle
    if isinstance(array, _native.Tensor):
        return array
    kind = type(array).__name__
    if not hasattr(array, "__dlpack__"):
        raise Error(f"{role} must be an array that has __dlpack__, not a {kind}")
    try:
        return borrow_memory(
            array if writable else describable(array), writable=writable, stream=stream
        )
    except Error as error:
        raise Error(f"{role} cannot be this {kind}: {error}", error.status) from None
    except (BufferError, RuntimeError) as error:
        raise Error(f"{role} cannot be this {kind}: {error}") from error
