"""The tables of rules, which their functions enter by a decorator."""

from collections.abc import Callable
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


class Registry(dict[object, Callable[..., Any]]):
    def register(self, *keys: object) -> Callable[[F], F]:
        def enter(function: F) -> F:
            self.update(dict.fromkeys(keys, function))
            return function

        return enter
