"""Sizes that may be symbolic."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TypeAlias

from frit import _native
from frit._errors import Error

Size: TypeAlias = "int | str | Dim"


def _operators(symbol: str) -> tuple[Callable[[Dim, Size], Dim], Callable[[Dim, Size], Dim]]:
    """An operator and its reflection."""
    return (lambda a, b: Dim(f"({a}){symbol}({b})"), lambda b, a: Dim(f"({a}){symbol}({b})"))


@dataclass(frozen=True)
class Dim:
    """A size or a stride in terms of a graph's symbols, as in `Dim("2*n + 1")` or `2*n + 1`.

    It compares as written. The sizes that a graph gives are in one canonical form.
    """

    expression: str

    def __str__(self) -> str:
        return self.expression

    __add__, __radd__ = _operators("+")
    __sub__, __rsub__ = _operators("-")
    __mul__, __rmul__ = _operators("*")
    __floordiv__, __rfloordiv__ = _operators("/")
    __mod__, __rmod__ = _operators("%")


def from_native(size: int | str) -> int | Dim:
    return Dim(size) if isinstance(size, str) else size


def to_native(size: Size) -> _native.Dim:
    return _native.Dim(str(size) if isinstance(size, str | Dim) else int(operator.index(size)))


def all_from_native(sizes: Iterable[int | str]) -> tuple[int | Dim, ...]:
    return tuple(map(from_native, sizes))


def all_to_native(sizes: Iterable[Size]) -> list[_native.Dim]:
    if isinstance(sizes, str):
        raise Error(f"sizes come in a list, as in [{sizes!r}]")
    return [to_native(size) for size in sizes]
