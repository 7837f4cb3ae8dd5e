"""What stands between a caller and AOTAutograd's function, so that each call matches eager mode."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

from torch import fx

from frit._torch.aliasing import Check, overlap_check
from frit._torch.inputs import TraceFacts
from frit._torch.mistracing import MistracingError, find_mistake
from frit._torch.returned_views import View, returned_views

Function = Callable[..., Any]


@dataclass(frozen=True)
class Safeguards:
    views: dict[int, View]
    can_serve: Check | None

    @classmethod
    def of(cls, original: fx.GraphModule, first_call: Sequence[Any], traced: TraceFacts) -> Self:
        """`original` is Dynamo's graph. It is a `MistracingError` if no safeguard would do."""
        if mistake := find_mistake(original, traced):
            raise MistracingError(mistake)
        return cls(returned_views(original, traced), overlap_check(original, first_call, traced))

    def around(self, compiled: Function, otherwise: Function) -> Function:
        """`otherwise` takes the calls whose arguments overlap."""
        views, can_serve = self.views, self.can_serve

        def with_views(*arguments: Any) -> Any:
            results = list(compiled(*arguments))
            for place, view in views.items():
                results[place] = view.make(arguments)
            return results

        served = with_views if views else compiled
        if can_serve is None:
            return served
        return lambda *arguments: (served if can_serve(arguments) else otherwise)(*arguments)
