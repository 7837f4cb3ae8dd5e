"""Runs the plain function, for a call that no trace can serve."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from frit._errors import Error
from frit._jit.arguments import Arguments
from frit._jit.guard import Guard
from frit._jit.trees import map_leaves

log = logging.getLogger("frit.jit")


class Fallback:
    """Takes the place of a program, for as long as the function has captured the same things."""

    def __init__(self, reason: str, guard: Guard) -> None:
        self.reason = reason
        self.guard = guard

    def match(self, arguments: Arguments) -> tuple[Arguments, list[Any]] | None:
        return None if self.guard.inputs() is None else (arguments, [])


def run_in_numpy(
    function: Callable[..., Any], args: Any, kwargs: Any, arguments: Arguments, reason: str
) -> Any:
    if arguments.gpu() is not None:
        raise Error(f"frit.jit cannot run this call on a GPU's arrays: {reason}")
    log.info("%s runs in NumPy: %s", getattr(function, "__qualname__", "a function"), reason)
    foreign = {id(x): arguments.memory(slot) for slot, x in arguments.originals.items()}
    if all(isinstance(x, np.ndarray) for x in arguments.originals.values()):
        return function(*args, **kwargs)
    args, kwargs = map_leaves(lambda x: foreign.get(id(x), x), (args, kwargs))
    results = function(*args, **kwargs)
    originals = {id(arguments.memory(slot)): x for slot, x in arguments.originals.items()}

    def restore(x: Any) -> Any:
        if id(x) in originals:
            return originals[id(x)]
        return np.array(x) if isinstance(x, np.ndarray | np.generic) else x

    return arguments.export(map_leaves(restore, results))
