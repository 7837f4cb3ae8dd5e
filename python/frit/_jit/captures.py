"""Finds what a function can read besides the arrays and numbers that it is given.

The search starts at the function, and at the functions and objects among its arguments. It follows
globals, closures, defaults, the items of containers, and every attribute whose name occurs in any
code that it has found. So it may find too much, but never too little. Where it cannot see inside
something, such as a random generator or a library's function, it reports an `obstacle`.
"""

import builtins
import collections
import enum
import functools
import operator
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from frit._dtypes import FRIT_DTYPES
from frit._jit import libraries
from frit._jit.names import ANY_USE, names_in
from frit._jit.number import Number, is_number
from frit._jit.trees import is_sequence

# Gives what one place, such as a global or an item of a list, holds now.
Read: TypeAlias = Callable[[], Any]

# Names a variable, an attribute or an item of a dict: the identity of what holds it, and its key.
# A cell holds one value, so its key is None.
Place: TypeAlias = tuple[int, Any]

MISSING = object()  # What a place holds that is empty.

# Beyond this many places, looking at them all costs more than the call.
_MAX_READS = 5000
_MAX_SEPARATE_ITEMS = 32
_CONSTRUCTORS = frozenset({"__init__", "__new__", "__post_init__"})
_CONSTRUCTING = _CONSTRUCTORS | {ANY_USE}  # The uses of a class that may run its constructor.
# `Shadows` does not see an assignment to these attributes of a copy.
_NOT_COPIED_BACK = ("__class__", "__dict__", "__code__", "__defaults__", "__kwdefaults__")
# A dataclass has these methods, which mention its class.
_ONLY_COMPARE_CLASSES = (
    "__eq__",
    "__lt__",
    "__le__",
    "__gt__",
    "__ge__",
    "__setattr__",
    "__delattr__",
)
_NEVER_CALLED = ("__annotate", "__del__", "__init_subclass__", "__repr__", "__replace__")
_C_FUNCTIONS = (types.BuiltinFunctionType, types.MethodWrapperType)
_C_METHODS = (types.MethodDescriptorType, types.WrapperDescriptorType)
_COPYABLE = (dict, collections.OrderedDict)
# The attributes through which each kind of wrapper calls.
_WRAPPED = {
    types.MethodType: ("__func__", "__self__"),
    partial: ("func", "args", "keywords"),
    functools.partialmethod: ("func", "args", "keywords"),
    functools.cached_property: ("func",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget", "fset", "fdel"),
}


class Captured(NamedTuple):
    """An array or a number."""

    value: Any
    reads: list[Read]  # The places that hold it.


@dataclass
class _Namespace:
    """The attributes of one object. More of them are followed as more names turn up."""

    owner: Any
    attributes: Mapping[str, Any]
    is_exposed: bool
    followed: set[str] = field(default_factory=set)


class Captures:
    """An object is *exposed* if the function can reach it by a way that `Shadows` cannot copy,
    such as through a class. Any other object is *private*, so a trace can work on a copy of it.
    """

    def __init__(self, roots: Iterable[Any], exposed_roots: Iterable[Any] = ()) -> None:
        self.obstacle: str | None = None
        self.identities: list[tuple[Read, Any]] = []  # Each place, with what it holds.
        self.arrays: dict[int, Captured] = {}  # By identity, as is `objects`.
        self.numbers: dict[Place, Captured] = {}  # Those in private places.
        self.objects: dict[int, Any] = {}
        self.logs: set[int] = set()  # Lists that some variable only appends to, by identity.
        self._exposed: set[int] = set()
        self._namespaces: list[_Namespace] = []
        self._classes: set[type] = set()
        self._constructed: set[type] = set()
        self._attributes: set[str] = set()
        self._stored: set[str] = set()
        self._stored_by_constructors: set[str] = set()
        self._exposed_names = set(_NOT_COPIED_BACK)
        self._constructs_any_class = False  # As `type(self)()` does.
        self._reinitialises = False  # As `self.__init__()` does, outside a constructor.
        self._has_exposed_containers = False
        self.has_containers = False
        self.asks_for_types = False  # Unlike `isinstance`, `type` tells a stand-in apart.
        self._home: str | None = None  # The package of the function, even if it is installed.
        self._pending = [(root, True) for root in exposed_roots]
        self._pending += [(root, False) for root in reversed(list(roots))]
        self._search()
        if self._reinitialises:
            self._stored |= self._stored_by_constructors

    def is_private(self, value: object) -> bool:
        return id(value) in self.objects and id(value) not in self._exposed

    def possible_inputs(self) -> list[int]:
        """The keys of the arrays that stand-ins can replace."""
        dtypes = {key: each.value.dtype.newbyteorder("=") for key, each in self.arrays.items()}
        return [key for key in dtypes if key not in self._exposed and dtypes[key] in FRIT_DTYPES]

    @property
    def may_be_changed(self) -> bool:
        """Whether the function may bind a place that it has captured."""
        changes_items = not libraries.MUTATING.isdisjoint(self._attributes)
        return bool(self._stored) or (changes_items and self.has_containers)

    @property
    def exposed_stores(self) -> set[str]:
        """The names through which the function may change what no copy can stand for."""
        methods = libraries.MUTATING & self._attributes if self._has_exposed_containers else set()
        return (self._stored & self._exposed_names).union(methods - {"__setitem__"})

    def _search(self) -> None:
        while self._pending:
            while self._pending and len(self.identities) < _MAX_READS:
                self._visit(*self._pending.pop())
            if self._pending:
                self._block(f"more than {_MAX_READS} values")
                self._stored.add("setattr")  # The rest of the code may do anything.
                return
            for namespace in self._namespaces:
                self._follow_attributes(namespace)
        for namespace in self._namespaces:
            if self._is_reflective and not self._is_library_module(namespace.owner):
                self._watch_keys(namespace.attributes)
            elif not self._is_library_module(namespace.owner):
                absent = self._attributes - namespace.attributes.keys()
                self.identities.append(
                    (partial(namespace.attributes.keys().isdisjoint, absent), True)
                )

    def _block(self, what: str) -> None:
        self.obstacle = self.obstacle or what

    def _is_library(self, module: str | None) -> bool:
        if libraries.is_pure_package(module):
            return True
        if self._home is None and libraries.package_of(module) not in sys.stdlib_module_names:
            self._home = libraries.package_of(module)
        return libraries.package_of(module) != self._home and libraries.is_installed(module)

    def _is_library_module(self, value: Any) -> bool:
        return type(value) is types.ModuleType and self._is_library(value.__name__)

    @property
    def _is_reflective(self) -> bool:
        return not libraries.REFLECTIVE.isdisjoint(self._attributes)

    # Places

    def _follow(
        self, read: Read, is_exposed: bool, place: Place | None = None, uses: set[str] | None = None
    ) -> None:
        """`uses` are those of a variable, as `Names` has them."""
        value = read()
        if type(value) is list and uses == {"append"} and not is_exposed:
            self.identities.append((read, value))  # Its items are not read, so they may change.
            self.logs.add(id(value))
            self.has_containers = True
            return
        if type(value) in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            self.arrays.setdefault(id(value), Captured(value, [])).reads.append(read)
        elif place is not None and not is_exposed and _can_be_input(value):
            self.numbers[place] = Captured(value, [read])
        else:
            self.identities.append((read, value))
        if issubclass(type(value), type) and uses is not None and uses.isdisjoint(_CONSTRUCTING):
            self._visit_class(value)
        else:
            self._pending.append((value, is_exposed))

    def _follow_name(
        self, holder: object, name: str, read: Read, is_exposed: bool, uses: set[str] | None = None
    ) -> None:
        if is_exposed:
            self._exposed_names.add(name)
        key = None if type(holder) is types.CellType else name
        self._follow(read, is_exposed, (id(holder), key), uses)

    def _follow_attributes(self, namespace: _Namespace) -> None:
        owner, attributes = namespace.owner, namespace.attributes
        is_library = self._is_library_module(owner)
        if not is_library:
            wanted = {
                name for name, x in list(attributes.items()) if self._is_wanted(owner, name, x)
            }
        else:
            wanted = attributes.keys() & self._attributes
            if owner is np and "random" in self._attributes:  # NumPy loads it on its first use.
                self._block("numpy.random")
        for name in wanted - namespace.followed:
            namespace.followed.add(name)
            read = partial(attributes.get, name, MISSING)
            if is_library and libraries.is_pure_package(owner.__name__):
                self.identities.append((read, value := read()))
                if callable(value) or type(value) is types.ModuleType:
                    self._pending.append((value, True))
            else:
                self._follow_name(attributes, name, read, namespace.is_exposed)

    def _is_wanted(self, owner: Any, name: str, value: Any) -> bool:
        if not name.startswith("__") or not name.endswith("__"):
            is_internal = name.startswith("_" if isinstance(owner, enum.EnumType) else "_abc_")
            return name in self._attributes or (self._is_reflective and not is_internal)
        if name in _CONSTRUCTORS:
            is_class = isinstance(owner, type)
            is_any_called = self._constructs_any_class or self._reinitialises
            return is_class and (owner in self._constructed or is_any_called)
        # Python calls special methods without their names.
        is_method = callable(value) or type(value) in _WRAPPED
        return name in self._attributes or (
            is_method
            and type(owner) is not types.FunctionType
            and not name.startswith(_NEVER_CALLED)
        )

    def _watch_keys(self, mapping: Mapping[Any, Any]) -> None:
        self.identities.append((partial(_has_items, mapping, tuple(mapping)), True))

    # Objects

    def _visit(self, value: Any, is_exposed: bool) -> None:
        kind = type(value)
        if kind is np.ufunc and value.__name__.endswith("(vectorized)"):
            self._block("numpy.frompyfunc")
        if libraries.is_inert(kind):
            return
        is_exposed = is_exposed or not self._can_be_copied(value)
        if id(value) in (self._exposed if is_exposed else self.objects):
            return
        self.objects[id(value)] = value
        if is_exposed:
            self._exposed.add(id(value))
        if kind is types.FunctionType:
            self._visit_function(value, is_exposed)
        elif kind is types.ModuleType:
            self._namespaces.append(_Namespace(value, vars(value), is_exposed))
        elif kind in _WRAPPED:
            self._constructs_any_class |= kind is classmethod
            self._pending += [(getattr(value, name), is_exposed) for name in _WRAPPED[kind]]
            if kind is partial:
                self._namespaces.append(_Namespace(value, vars(value), is_exposed))
        elif issubclass(kind, type):
            self._constructed.update(value.__mro__)
            self._visit_class(value)
        elif kind in _C_FUNCTIONS and type(value.__self__) not in (types.ModuleType, type(None)):
            self._attributes.add(value.__name__)
            self._follow(lambda: value.__self__, True)
        elif kind in _C_FUNCTIONS or kind is type(np.sum):
            self._use_library(value.__module__, value.__name__)
        elif kind in _C_METHODS:
            self._visit_class(value.__objclass__)
        elif id(value) not in self.arrays:
            self._visit_instance(value, is_exposed)

    def _can_be_copied(self, value: Any) -> bool:
        kind = type(value)
        if kind is types.FunctionType:
            return jitted_source(value) is not None or not self._is_library(_module_of(value))
        if kind is types.ModuleType:
            return not self._is_library(value.__name__)
        if kind in (types.MethodType, partial, *_COPYABLE) or id(value) in self.arrays:
            return True
        if is_sequence(kind):
            return not hasattr(value, "__dict__")
        bases = (base for base in kind.__mro__ if self._is_library(base.__module__))
        return all(map(libraries.is_record, bases)) and not hasattr(kind, "__del__")

    def _use_library(self, module: str | None, name: str) -> None:
        if not libraries.is_pure(module, name):
            self._block(f"{module}.{name}")
        if name in libraries.REFLECTIVE:
            self._attributes.add(name)
        self._constructs_any_class |= name == "replace"
        if name in ("setattr", "delattr"):
            self._stored.add(name)

    def _visit_function(self, function: types.FunctionType, is_exposed: bool) -> None:
        code = function.__code__
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        is_library = self._is_library(_module_of(function))
        if not is_library or "__wrapped__" in vars(function):  # The user may give it attributes.
            self._namespaces.append(_Namespace(function, vars(function), is_exposed))
        if (source := jitted_source(function)) is not None:
            self._pending.append((source, is_exposed))
            return
        if is_library:
            self._use_library(_module_of(function), code.co_name)
            for cell in cells.values():  # A decorator keeps the user's function there.
                self._follow(partial(contents_of, cell), True)
            return
        names = names_in(code)
        self._attributes |= names.attributes
        if code.co_name not in _ONLY_COMPARE_CLASSES:
            self.asks_for_types |= "type" in names.globals
            self._constructs_any_class |= self.asks_for_types or "__class__" in names.attributes
        if code.co_name in _CONSTRUCTORS:  # Those usually write to an object that is new.
            self._stored_by_constructors |= names.stored
        else:
            self._stored |= names.stored
            self._reinitialises |= not names.attributes.isdisjoint(_CONSTRUCTORS - {"__new__"})
            self._constructs_any_class |= "__new__" in names.attributes
        self.identities.append((partial(getattr, function, "__code__"), code))
        for name in ("__defaults__", "__kwdefaults__"):
            if getattr(function, name) is not None:
                self._follow(partial(getattr, function, name), is_exposed)
        for name, cell in cells.items():
            read = partial(contents_of, cell)
            self._follow_name(cell, name, read, is_exposed, names.cells[name])
        for name, uses in names.globals.items():
            read = partial(function.__globals__.get, name, MISSING)
            self._follow_name(function.__globals__, name, read, is_exposed, uses)
            if name not in function.__globals__:
                self._pending.append((getattr(builtins, name, None), True))
        for module in names.imports:
            if module in sys.modules and libraries.is_pure(module, module):
                self._pending.append((sys.modules[libraries.package_of(module)], True))
            else:
                self._block(f"the module {module}, which it imports")

    def _visit_class(self, kind: type) -> None:
        for base in set(kind.__mro__) - self._classes:
            self._classes.add(base)
            if not self._is_library(base.__module__):
                self._namespaces.append(_Namespace(base, vars(base), True))
                if type(base) is not type:
                    self._visit_class(type(base))
            elif not libraries.has_known_state(base):
                self._use_library(base.__module__, base.__name__)

    def _visit_instance(self, value: Any, is_exposed: bool) -> None:
        kind = type(value)
        bases = [base for base in kind.__mro__ if self._is_library(base.__module__)]
        if not all(map(libraries.has_known_state, bases)):
            self._block(f"an object of type {kind.__name__}")
            return
        self._visit_class(kind)
        if kind not in bases:  # `__class__` may be assigned.
            self.identities.append((partial(type, value), kind))
        if isinstance(value, libraries.CONTAINERS):
            self._visit_items(value, is_exposed)
        if isinstance(value, enum.Enum):
            self._pending.append((value.value, True))
        if isinstance(value, collections.defaultdict):
            self._pending.append((value.default_factory, True))
        if kind.__dictoffset__:
            self.identities.append((partial(vars, value), vars(value)))
            self._namespaces.append(_Namespace(value, vars(value), is_exposed))
        for slot in slots_of(kind) if kind not in bases else ():
            self._follow_name(value, slot.__name__, partial(slot_contents, slot, value), is_exposed)

    def _visit_items(self, container: Any, is_exposed: bool) -> None:
        base: Any = next(each for each in libraries.CONTAINERS if isinstance(container, each))
        is_mutable = base not in (tuple, frozenset)
        self.has_containers |= is_mutable
        self._has_exposed_containers |= is_mutable and is_exposed
        items = dict.values(container) if base is dict else container
        contents = tuple(items)
        kinds = set(map(type, contents))
        has_arrays = not kinds.isdisjoint([np.ndarray, np.memmap])
        if base is dict:
            self._watch_keys(container)
            self._pending += [(key, True) for key in container]
        if base is dict and (has_arrays or len(contents) <= _MAX_SEPARATE_ITEMS):
            for key in list(container):
                read = partial(dict.get, container, key, MISSING)
                self._follow(read, is_exposed, (id(container), key))
        elif has_arrays:
            self.identities.append((partial(_has_length, container, len(contents)), True))
            for position in range(len(contents)):
                self._follow(partial(base.__getitem__, container, position), is_exposed)
        else:
            if is_mutable:
                self.identities.append((partial(_has_items, items, contents), True))
            if not all(map(libraries.is_inert, kinds)):
                self._pending += [(item, is_exposed) for item in contents]


def jitted_source(function: types.FunctionType) -> Any:
    """What `frit.jit` made `function` of, or None. Inside a trace, the two are the same."""
    return vars(function).get("__wrapped__") if _module_of(function) == "frit._jit.api" else None


def contents_of(cell: types.CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def slots_of(kind: type) -> list[types.MemberDescriptorType]:
    members = (vars(base).values() for base in kind.__mro__ if "__slots__" in vars(base))
    return [
        each for values in members for each in values if type(each) is types.MemberDescriptorType
    ]


def slot_contents(slot: types.MemberDescriptorType, instance: object) -> Any:
    try:
        return slot.__get__(instance)
    except AttributeError:
        return MISSING


def _can_be_input(value: Any) -> bool:
    """A flag is there to be branched on."""
    return is_number(value) and type(value) not in (bool, np.bool_, Number)


def _module_of(function: types.FunctionType) -> str | None:
    """Unlike `__module__`, no decorator changes it."""
    return function.__globals__.get("__name__")


def _has_length(container: Any, length: int) -> bool:
    return len(container) == length


def _has_items(container: Any, items: tuple[Any, ...]) -> bool:
    return len(container) == len(items) and all(map(operator.is_, container, items))
