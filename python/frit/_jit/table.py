"""The table from NumPy's functions to the rules that trace them.

A rule takes those parameters of its function that it supports, under NumPy's names.
"""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from frit._errors import Error
from frit._jit.trace import active_trace
from frit._jit.trees import leaves_of
from frit._registry import Registry

Rule = Callable[..., Any]

_RULES = Registry()
_UNSIZED_RULES = Registry()
rule = _RULES.register
unsized_rule = _UNSIZED_RULES.register


class Unsized:
    """Stands for an array whose size only a run knows. Calls with one have rules of their own."""

    def refuse(self, use: str) -> NoReturn:
        raise NotImplementedError


def is_traced(function: object) -> bool:
    return function in _RULES


def dispatch(function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Traces a call of `function`."""
    if function not in _RULES:
        raise Error(f"frit.jit cannot trace {_name(function)}")
    chosen = _RULES[function]
    unsized = [x for x in leaves_of([*args, *kwargs.values()]) if issubclass(type(x), Unsized)]
    if unsized:
        chosen = _UNSIZED_RULES.get(function) or unsized[0].refuse(f"in {_name(function)}")
    _check_parameters(function, chosen, len(args), tuple(kwargs))
    active_trace().set_label(function.__name__)
    return chosen(*args, **kwargs)


@functools.lru_cache(maxsize=1024)
def _check_parameters(function: Any, chosen: Rule, count: int, keywords: tuple[str, ...]) -> None:
    try:
        inspect.signature(chosen).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError as error:
        raise Error(f"frit.jit cannot trace this call of {_name(function)}: {error}") from None


def _name(function: Any) -> str:
    """As in numpy.sum, or numpy.add.reduce."""
    if hasattr(getattr(function, "__self__", None), "nin"):
        return f"{_name(function.__self__)}.{function.__name__}"
    return ".".join(filter(None, [getattr(function, "__module__", None), function.__name__]))
