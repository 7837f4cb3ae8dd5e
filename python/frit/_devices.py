"""What devices and architectures can do. docs/devices.md is the manual."""

from __future__ import annotations

import enum
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Literal, Self, TypeAlias, TypedDict

from frit import _native
from frit._engine import Engine, engine_name
from frit._errors import Error
from frit._native import dtype

TypeSupport: TypeAlias = Literal["native", "emulated", "storage_only", "unsupported"]


class _NamedNumber(enum.IntEnum):
    def __str__(self) -> str:
        return self.name

    def __format__(self, specification: str) -> str:
        return format(self.name, specification)

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        return cls(_native.gpu_capability_number(value)) if isinstance(value, str) else None


if TYPE_CHECKING:

    class GpuCapability(_NamedNumber):
        """The library supplies the members."""

else:
    GpuCapability = _NamedNumber(
        "GpuCapability", _native.gpu_capability_names(), start=0, module="frit"
    )
    GpuCapability.__doc__ = """The numbered capabilities of GPUs, such as `GpuCapability.HasMFMA`.

    `GpuCapability(x)` takes a number or an exact name, and `str` gives the name.
    """


class Architecture:
    """A CPU or a GPU, and what it can do. It need not be in this machine.

    `name` is "host" or a target of the database in use, such as "sm_90" or "gfx90a:xnack+".
    """

    def __init__(self, name: str = "host") -> None:
        self._row = _native.Architecture(name)

    @classmethod
    def _around(cls, row: _native.Architecture) -> Self:
        architecture = cls.__new__(cls)
        architecture._row = row
        return architecture

    @property
    def name(self) -> str:
        """As in "gfx90a:sramecc+:xnack+"."""
        return self._row.name

    @property
    def processor(self) -> str:
        """The name without its features, as in "gfx90a"."""
        return self._row.processor

    @property
    def family(self) -> str:
        """As in "CDNA 2"."""
        return self._row.family

    @property
    def instruction_set(self) -> str:
        """One of "x86-64", "aarch64", "amdgcn" and "nvptx"."""
        return self._row.instruction_set

    @property
    def llvm_features(self) -> str:
        """As in "+xnack,+sramecc"."""
        return self._row.llvm_features

    @property
    def sramecc(self) -> bool:
        """Whether code is built for on-chip memory that corrects its errors."""
        return self._row.sramecc

    @property
    def xnack(self) -> bool:
        """Whether code is built to replay accesses after a page fault."""
        return self._row.xnack

    @property
    def capabilities(self) -> dict[str, bool | int | None]:
        """All that this instruction set can have, in order. An absent integer is None."""
        return {
            name: bool(value) if is_flag else (value or None)
            for name, is_flag, value in self._row.capabilities
        }

    def has(self, capability: GpuCapability | str) -> bool:
        """Whether the flag or integer is present. An unknown name raises `frit.Error`."""
        return self._row.has(str(capability))

    def value_of(self, capability: GpuCapability | str) -> int:
        """1 for a flag. A capability that is absent raises `frit.Error`."""
        return self._row.value_of(str(capability))

    def support_for(self, element_type: object) -> TypeSupport:
        """What it can do with a type, given as anything that `frit.dtype` takes."""
        return self._row.support_for(dtype(element_type))

    def supports_block_scale(self, scale_type: object, block: int) -> bool:
        """Whether its matrix instructions take such a scale for every `block` elements."""
        return self._row.supports_block_scale(dtype(scale_type), block)

    def is_inline_constant(self, number: int | float) -> bool:
        """Whether an AMD instruction can hold this operand with no literal after it."""
        if isinstance(number, numbers.Integral):
            return int(number).bit_length() < 64 and self._row.is_inline_integer(int(number))
        return self._row.is_inline_float(float(number))

    def __deepcopy__(self, memo: object) -> Self:
        return self  # It never changes.

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Architecture) and self._row.equals(other._row)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"frit.Architecture({self.name!r})"


class ArchitectureDatabase(Mapping[str, Architecture]):
    """Architectures by name, in an order. A name may be in any spelling that `Architecture` takes.

    Without `architectures`, it is the database that the compiler goes by: the file that
    FRIT_ARCHITECTURE_FILE names, or Frit's own.
    """

    def __init__(self, architectures: Iterable[Architecture] | None = None) -> None:
        if architectures is None:
            self._rows = _native.ArchitectureDatabase.in_use()
        else:
            self._rows = _native.ArchitectureDatabase.of([each._row for each in architectures])

    @classmethod
    def _around(cls, rows: _native.ArchitectureDatabase) -> Self:
        database = cls.__new__(cls)
        database._rows = rows
        return database

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Reads a file whose name ends in .yaml, .yml, .json or .msgpack."""
        return cls._around(_native.ArchitectureDatabase.load(os.fsencode(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file for `load` or FRIT_ARCHITECTURE_FILE, encoded as its name says."""
        self._rows.save(os.fsencode(path))

    def with_capability(self, capability: GpuCapability | str) -> Self:
        """The architectures that have `capability`."""
        return self._around(self._rows.with_capability(str(capability)))

    def in_family(self, family: str) -> Self:
        """Those in a family, such as "CDNA", or in one generation of it, such as "CDNA 3"."""
        return self._around(self._rows.in_family(family))

    def __getitem__(self, name: str) -> Architecture:
        try:
            return Architecture._around(self._rows.find(name))
        except Error as error:
            raise KeyError(str(error)) from None

    def __iter__(self) -> Iterator[str]:
        return (row.name for row in self._rows.targets())

    def __len__(self) -> int:
        return len(self._rows.targets())

    def __repr__(self) -> str:
        return f"<frit.ArchitectureDatabase of {list(self)}>"


class DeviceCapability(TypedDict):
    """What `get_device_capability` gives."""

    supported_dtypes: set[dtype]
    """The types that are not unsupported."""
    bits: int
    """The same as one word: bit `i` is for the type with the number `i`."""
    type_support: dict[dtype, TypeSupport]
    architecture: Architecture


def get_device_capability(device: object = None) -> DeviceCapability:
    """What a device can do with each type. The compiler goes by the same answers.

    `device` is an engine, its name or kind, a `torch.device`, the index of a GPU, or an
    `Architecture`. The default is the CPU.
    """
    architecture = device if isinstance(device, Architecture) else _architecture_of(device)
    bits = architecture._row.dtype_bits
    return {
        "supported_dtypes": {each for each in dtype if bits >> each.value & 1},
        "bits": bits,
        "type_support": {each: architecture.support_for(each) for each in dtype},
        "architecture": architecture,
    }


def set_max_cpu_isa(target: str) -> None:
    """From now on the host has no instruction that the CPU `target`, such as "avx2", lacks.

    "host" lifts the cap. It overrides FRIT_MAX_CPU_ISA. What is already compiled keeps its code.
    """
    _native.set_max_cpu_isa(target)


def _architecture_of(device: object) -> Architecture:
    return Architecture._around(_native.Architecture.of_engine(_engine_of(device)._handle))


def _engine_of(device: object) -> Engine:
    if isinstance(device, Engine):
        return device
    if isinstance(device, Engine.Kind):
        return Engine(device)
    if isinstance(device, numbers.Integral):
        return Engine(Engine.Kind.gpu, int(device))
    return Engine("cpu" if device is None else engine_name(device))
