"""How to compile: the math modes and the other options. docs/modes.md is the manual."""

import operator
from collections.abc import Mapping, Sequence
from typing import TypedDict

import numpy as np

from frit import _native
from frit._errors import Error


class Options(TypedDict, total=False):
    """The keywords of everything that compiles a graph."""

    fpmath: str | None
    accumulation: str
    deterministic: bool
    fusion: bool
    target: str
    dims: Mapping[str, int] | None
    hints: Mapping[str, int] | None
    size_classes: bool
    state: Mapping[str, str] | None
    outputs: Sequence[str] | None
    tune: bool | float


def native_options(
    *,
    fpmath: str | None = None,
    accumulation: str = "strict",
    deterministic: bool = False,
    fusion: bool = True,
    target: str = "",
    dims: Mapping[str, int] | None = None,
    hints: Mapping[str, int] | None = None,
    size_classes: bool = True,
    state: Mapping[str, str] | None = None,
    outputs: Sequence[str] | None = None,
    tune: bool | float = False,
) -> _native.Options:
    if fpmath is None:
        fpmath = get_default_fpmath_mode()
    options = _native.Options(target, fusion, fpmath, accumulation)
    for name, size in (dims or {}).items():
        options.fix(name, operator.index(size))
    for name, size in (hints or {}).items():
        options.hint(name, operator.index(size))
    for output, tied_input in (state or {}).items():
        options.tie(output, tied_input)
    if outputs is not None:
        options.outputs = output_names(outputs)
    options.tune = bool(tune)
    if tune and not isinstance(tune, bool | np.bool_):
        options.tuning_seconds = float(tune)
    options.deterministic = deterministic
    options.size_classes = size_classes
    return options


def output_names(outputs: Sequence[str]) -> list[str]:
    if isinstance(outputs, str) or not outputs:
        raise Error(f"`outputs` is a list of one or more names, not {outputs!r}")
    return list(outputs)


def get_default_fpmath_mode() -> str:
    """The fpmath mode of a compilation that names none.

    Until one is set, it is that of FRIT_DEFAULT_FPMATH_MODE, or else "strict".
    """
    return _native.get_default_fpmath_mode()


def set_default_fpmath_mode(mode: str) -> None:
    """Sets it to "strict", "bf16", "f16", "tf32" or "any". What is compiled keeps its mode."""
    _native.set_default_fpmath_mode(mode)
