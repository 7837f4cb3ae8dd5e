"""The `options` of `torch.compile`."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Self

from frit import Error


@dataclass(frozen=True)
class Options:
    fallback: bool = True
    freeze: bool = False
    engine: str = "cpu"

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        kinds = {field.name: type(field.default) for field in fields(cls)}
        for name, value in given.items():
            if name not in kinds:
                raise Error(f"unknown option {name!r}; the options are {', '.join(kinds)}")
            if not isinstance(value, kinds[name]):
                raise Error(f"option {name!r} must be a {kinds[name].__name__}, not {value!r}")
        return cls(**given)  # type: ignore[arg-type]
