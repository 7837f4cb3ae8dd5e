"""How to compile: the math modes and the other options. docs/modes.md is the manual."""

from typing import TypedDict

from frit import _native


class Options(TypedDict, total=False):
    """The keywords of everything that compiles a graph."""

    fpmath: str | None
    accumulation: str
    fusion: bool
    target: str


def native_options(
    *,
    fpmath: str | None = None,
    accumulation: str = "strict",
    fusion: bool = True,
    target: str = "",
) -> _native.Options:
    if fpmath is None:
        fpmath = get_default_fpmath_mode()
    return _native.Options(target, fusion, fpmath, accumulation)


def get_default_fpmath_mode() -> str:
    """The fpmath mode of a compilation that names none.

    Until one is set, it is that of FRIT_DEFAULT_FPMATH_MODE, or else "strict".
    """
    return _native.get_default_fpmath_mode()


def set_default_fpmath_mode(mode: str) -> None:
    """Sets it to "strict", "bf16", "f16", "tf32" or "any". What is compiled keeps its mode."""
    _native.set_default_fpmath_mode(mode)
