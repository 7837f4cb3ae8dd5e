"""Copies of a function and of what it has captured, on which it is traced.

In the copies, stand-ins take the places of captured arrays and numbers. So `w.T` and `w += x` are
recorded just as they are for an argument. Other threads keep seeing the real objects, and a trace
that fails has changed nothing. What the function changes in the copies becomes a list of effects,
which each run applies to the real objects.
"""

import functools
import operator
import types
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeAlias

from frit._jit.captures import (
    MISSING,
    Captures,
    Place,
    contents_of,
    jitted_source,
    slot_contents,
    slots_of,
)
from frit._jit.trees import is_sequence

# What stores a value in a real object, and the value, which may hold stand-ins and copies.
Effect: TypeAlias = tuple[Callable[[Any], None], Any]


class Shadows:
    def __init__(self, captures: Captures, stand_ins: dict[int | Place, Any]) -> None:
        """`stand_ins` are for captured arrays and numbers, by their keys in `captures`."""
        self._captures = captures
        # An obstacle may lead to the real objects, which must then be the only ones.
        has_state = bool(stand_ins) or captures.may_be_changed or captures.has_containers
        self._is_needed = has_state and captures.obstacle is None
        self._logs = captures.logs - captures.objects.keys()  # Nothing else reads these lists.
        self._copies = dict(stand_ins)  # By the identity of the real object, or a number's place.
        self._reals: dict[int, Any] = {}  # By the identity of the copy.
        self._watchers: list[Callable[[], Iterator[Effect]]] = []

    def of(self, real: Any) -> Any:
        """What the trace uses for `real`, which may be `real` itself."""
        if id(real) in self._copies:
            return self._copies[id(real)]
        if self._is_needed and id(real) in self._logs:
            return self._log(real)
        is_copied = self._is_needed and self._captures.is_private(real)
        return self._copy(real) if is_copied and id(real) not in self._captures.arrays else real

    def real(self, value: Any) -> Any:
        """The captured object that `value` is or stands for, or `MISSING` if it is new."""
        return self._reals.get(id(value), self._captures.objects.get(id(value), MISSING))

    def effects(self) -> list[Effect]:
        return [effect for watcher in self._watchers for effect in watcher()]

    def _at(self, holder: object, key: Any, real: Any) -> Any:
        """Many places may hold one number, so its stand-in goes by the place."""
        place = id(holder), key
        return self._copies[place] if place in self._copies else self.of(real)

    def _note(self, real: Any, copy: Any) -> Any:
        """It is called before a copy is filled, since an object may lead back to itself."""
        copy = self._copies.setdefault(id(real), copy)
        self._reals.setdefault(id(copy), real)
        return copy

    def _copy(self, real: Any) -> Any:
        kind = type(real)
        if kind is types.FunctionType:
            source = jitted_source(real)
            return self._function(real) if source is None else self._jitted(real, source)
        if kind is types.ModuleType:
            return self._note(real, self._module(vars(real)))
        if kind is types.MethodType:
            return self._note(real, kind(self.of(real.__func__), self.of(real.__self__)))
        if kind is partial:
            arguments, keywords = self.of(real.args), self.of(real.keywords)
            copy = self._note(real, partial(self.of(real.func), *arguments, **keywords))
            self._fill(vars(real), vars(copy))
            return copy
        if kind is list:
            return self._list(real)
        if is_sequence(kind):
            return self._note(real, getattr(kind, "_make", kind)(map(self.of, real)))
        if isinstance(real, dict):
            return self._dict(real)
        return self._instance(real)

    def _jitted(self, real: Any, source: Any) -> Any:
        def call(*args: Any, **kwargs: Any) -> Any:
            return self.of(source)(*args, **kwargs)

        self._note(real, functools.update_wrapper(call, real))
        self._fill(vars(real), vars(call))
        return call

    def _function(self, real: types.FunctionType) -> Any:
        namespace = vars(self._module(real.__globals__))
        cells = tuple(map(self._cell, real.__closure__ or ()))
        if id(real) not in self._copies:  # Its globals or its cells may have led back to it.
            copy = self._note(real, types.FunctionType(real.__code__, namespace, None, None, cells))
            copy.__name__, copy.__defaults__ = real.__name__, self.of(real.__defaults__)
            copy.__kwdefaults__ = self.of(real.__kwdefaults__)
            self._fill(vars(real), vars(copy))
        return self._copies[id(real)]

    def _module(self, namespace: dict[str, Any]) -> Any:
        """The functions of a module have its attributes as their globals."""
        if id(namespace) not in self._copies:
            copy = self._copies[id(namespace)] = types.ModuleType("")
            vars(copy).update(namespace)  # A function takes its builtins from there when made.
            self._fill(namespace, vars(copy))
        return self._copies[id(namespace)]

    def _cell(self, real: types.CellType) -> Any:
        if id(real) not in self._copies:
            copy = self._copies[id(real)] = types.CellType()
            self._fill_place(None, contents_of, _set_cell, real, copy)
        return self._copies[id(real)]

    def _instance(self, real: Any) -> Any:
        kind = type(real)
        base = types.SimpleNamespace if isinstance(real, types.SimpleNamespace) else object
        copy = self._note(real, base.__new__(kind))
        if kind.__dictoffset__:
            self._fill(vars(real), vars(copy))
        for slot in slots_of(kind):
            read, write = partial(slot_contents, slot), partial(_set_slot, slot)
            self._fill_place(slot.__name__, read, write, real, copy)
        return copy

    def _fill(self, real: dict[str, Any], copy: dict[str, Any]) -> None:
        before = {name: self._at(real, name, value) for name, value in list(real.items())}
        copy.update(before)

        def changes() -> Iterator[Effect]:
            for name in [*copy, *(before.keys() - copy.keys())]:
                is_own = name != "__warningregistry__"
                if is_own and (now := copy.get(name, MISSING)) is not before.get(name, MISSING):
                    yield partial(_set_item, real, name), now

        self._watchers.append(changes)

    def _fill_place(
        self,
        key: str | None,
        read: Callable[[Any], Any],
        write: Callable[[Any, Any], None],
        real: Any,
        copy: Any,
    ) -> None:
        """For a cell or a slot, each of which holds one value."""
        if (before := self._at(real, key, read(real))) is not MISSING:
            write(copy, before)

        def changes() -> Iterator[Effect]:
            if read(copy) is not before:
                yield partial(write, real), read(copy)

        self._watchers.append(changes)

    def _list(self, real: list[Any]) -> Any:
        copy = self._note(real, [])
        copy += map(self.of, real)
        before = list(copy)

        def changes() -> Iterator[Effect]:
            kept = [*map(operator.is_, before, copy), False].index(False)
            if kept != len(before) or kept != len(copy):
                yield partial(real.__setitem__, slice(kept, None)), copy[kept:]

        self._watchers.append(changes)
        return copy

    def _log(self, real: list[Any]) -> Any:
        """It starts empty, so that one trace serves however long the real list has grown."""
        appended = self._note(real, [])
        self._watchers.append(lambda: iter([(real.extend, list(appended))] if appended else []))
        return appended

    def _dict(self, real: dict[Any, Any]) -> Any:
        copy = self._note(real, type(real)())
        self._fill(real, copy)
        keys = list(copy)

        def changes() -> Iterator[Effect]:
            if list(copy)[: len(keys)] != keys:
                yield partial(_reorder, real), list(copy)

        self._watchers.append(changes)
        return copy


def _set_item(mapping: dict[Any, Any], key: Any, value: Any) -> None:
    if value is MISSING:
        del mapping[key]
    else:
        mapping[key] = value


def _set_cell(cell: types.CellType, value: Any) -> None:
    if value is MISSING:
        del cell.cell_contents
    else:
        cell.cell_contents = value


def _set_slot(slot: types.MemberDescriptorType, instance: object, value: Any) -> None:
    if value is MISSING:
        slot.__delete__(instance)
    else:
        slot.__set__(instance, value)


def _reorder(mapping: dict[Any, Any], keys: list[Any]) -> None:
    for key in keys:
        mapping[key] = mapping.pop(key)
