"""The table from NumPy's functions to the rules that trace them.

A rule takes those parameters of its function that it supports, under NumPy's names.
"""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from frit._errors import Error
from frit._jit.trace import active_trace

Rule = Callable[..., Any]
R = TypeVar("R", bound=Rule)

_RULES: dict[object, Rule] = {}


def rule(*functions: object) -> Callable[[R], R]:
    def register(function: R) -> R:
        _RULES.update(dict.fromkeys(functions, function))
        return function

    return register


def is_traced(function: object) -> bool:
    return function in _RULES


def dispatch(function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
    """Traces a call of `function`."""
    if function not in _RULES:
        raise Error(f"frit.jit cannot trace {_name(function)}")
    _check_parameters(function, len(args), tuple(kwargs))
    active_trace().set_label(function.__name__)
    return _RULES[function](*args, **kwargs)


@functools.lru_cache(maxsize=1024)
def _check_parameters(function: Any, count: int, keywords: tuple[str, ...]) -> None:
    try:
        inspect.signature(_RULES[function]).bind(*range(count), **dict.fromkeys(keywords))
    except TypeError as error:
        raise Error(f"frit.jit cannot trace this call of {_name(function)}: {error}") from None


def _name(function: Any) -> str:
    """As in numpy.sum, or numpy.add.reduce."""
    if hasattr(getattr(function, "__self__", None), "nin"):
        return f"{_name(function.__self__)}.{function.__name__}"
    return ".".join(filter(None, [getattr(function, "__module__", None), function.__name__]))
