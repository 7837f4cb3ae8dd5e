"""The names that a function's code mentions, which bound what it can read and change.

Only the names of instructions are looked at, and an instruction that is not recognised makes the
answer larger, never smaller. So this does not depend on one version of Python's bytecode.
"""

import dis
import functools
import itertools
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

ANY_USE = ""

_NAMED = frozenset(dis.hasname)
_ITEM_WRITES = ("STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR")


class Names(NamedTuple):
    """They include those of the functions, lambdas and classes that the code defines."""

    # For each variable, the attributes that are taken of it, and `ANY_USE` if there is more to it.
    globals: dict[str, set[str]]
    cells: dict[str, set[str]]
    attributes: set[str]  # Of any object. Writing to an item counts as `__setitem__`.
    stored: set[str]  # The variables and attributes that are bound or deleted.
    imports: set[str]


@functools.lru_cache(maxsize=1024)
def names_in(code: CodeType) -> Names:
    names = Names({}, {name: set() for name in code.co_freevars}, set(), set(), set())
    for instruction, following in itertools.pairwise(_instructions(code)):
        operation, name = instruction.opname, instruction.argval
        is_load = operation.startswith("LOAD")
        takes_attribute = is_load and following.opname in ("LOAD_ATTR", "LOAD_METHOD")
        use = following.argval if takes_attribute else ANY_USE
        if operation in _ITEM_WRITES:
            names.attributes.add("__setitem__")
        elif operation == "MATCH_CLASS":  # It reads attributes that no instruction names.
            names.attributes.add("__dict__")
        elif operation == "IMPORT_NAME":
            names.imports.add(name)
        elif operation.endswith("DEREF") and name in names.cells:
            names.cells[name].add(use)
        elif instruction.opcode not in _NAMED or not name.isidentifier():
            continue  # Tools such as pytest add variables that no program can name.
        elif "GLOBAL" in operation or operation == "LOAD_NAME":
            names.globals.setdefault(name, set()).add(use)
        else:
            names.attributes.add(name)
        if operation.startswith(("STORE", "DELETE")) and isinstance(name, str):
            names.stored.add(name)
    return names


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
