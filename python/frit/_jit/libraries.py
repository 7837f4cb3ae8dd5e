"""What is known about the libraries that a traced function may use. Their code is not followed."""

import argparse
import collections
import decimal
import enum
import fractions
import logging
import re
import sys
import types

import numpy as np

from frit._native import dtype

# The result of a function of these packages depends only on its arguments, with a few exceptions.
_PURE = frozenset(
    """
    _collections _functools _operator _warnings abc bisect builtins cmath collections contextlib
    copy dataclasses decimal enum fractions frit functools heapq itertools logging math ml_dtypes
    numbers numpy operator re string types typing warnings
    """.split()  # noqa: SIM905
)
_IMPURE = frozenset(
    """
    __import__ breakpoint eval exec fromfile fromregex genfromtxt globals id input load loadtxt
    memmap open open_memmap random
    """.split()  # noqa: SIM905
)
# These reach attributes that the calling code does not name.
REFLECTIVE = frozenset(
    """
    __dict__ __getattribute__ asdict astuple attrgetter delattr dir getattr hasattr methodcaller
    setattr vars
    """.split()  # noqa: SIM905
)
# These change a container.
MUTATING = frozenset(
    """
    __setitem__ append appendleft clear extend insert pop popitem remove setattr setdefault update
    """.split()  # noqa: SIM905
)

# Nothing that a function computes with can change inside an object of these types.
_INERT = (
    *(types.NoneType, types.EllipsisType, types.NotImplementedType, range, slice, re.Pattern),
    *(types.GenericAlias, types.UnionType, types.MemberDescriptorType, types.GetSetDescriptorType),
    *(np.dtype, np.ufunc, np.number, np.bool_, np.character, np.finfo, np.iinfo, np.errstate),
    *map(type, (np.s_, np.r_, np.c_, np.mgrid, np.ogrid)),
    *(dtype, logging.Logger, decimal.Decimal, fractions.Fraction),
    type(vars(collections.namedtuple("Pair", "first"))["first"]),
)
_VALUES = frozenset({object, bool, int, float, complex, str, bytes})
CONTAINERS = (tuple, list, dict, set, frozenset, collections.deque, bytearray)
_RECORDS = (object, types.SimpleNamespace, *argparse.Namespace.__mro__)


def package_of(module: object) -> str:
    """A class's `__module__` is usually a string, but Cython makes other things of it."""
    return module.partition(".")[0] if isinstance(module, str) else ""


def is_installed(module: str | None) -> bool:
    """Whether it is part of Python or of an installed package, and so not the user's own."""
    if not isinstance(module, str):
        return module is not None  # The globals that `exec` is given need have no name.
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return package_of(module) in sys.stdlib_module_names or "-packages" in file


def is_pure_package(module: str | None) -> bool:
    return package_of(module) in _PURE


def is_pure(module: str | None, name: str) -> bool:
    """Whether this function, class or module of a library has no state that a result may show."""
    return is_pure_package(module) and _IMPURE.isdisjoint([name, *str(module).split(".")])


def is_inert(kind: type) -> bool:
    return kind in _VALUES or issubclass(kind, _INERT) or kind.__module__ in ("typing", "ml_dtypes")


def is_record(kind: type) -> bool:
    """Whether this class of a library gives its instances no state but their attributes."""
    return kind in _RECORDS or kind.__module__ in ("abc", "typing", "collections.abc")


def has_known_state(kind: type) -> bool:
    """Whether the state of its instances lies in their attributes and their items."""
    is_container = issubclass(kind, CONTAINERS) and is_pure_package(kind.__module__)
    return is_record(kind) or is_container or kind in _VALUES or issubclass(kind, enum.Enum)
