"""The `options` of `torch.compile`."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Self, get_type_hints

from frit import Error, _native, get_default_fpmath_mode
from frit._options import native_options
from frit._torch.switches import Switches


@dataclass(frozen=True)
class Options:
    fallback: bool = True
    freeze: bool = False
    engine: str = ""  # The device of the tensors.
    fpmath: str = field(default_factory=get_default_fpmath_mode)
    accumulation: str = "strict"
    replay: bool = False
    tune: bool = False
    switches: Switches = field(default_factory=Switches)  # No option: they are PyTorch's.

    @classmethod
    def parse(cls, given: Mapping[str, object], can_be_guarded: bool = True) -> Self:
        """Without a guard, a switch that permits rounding could not be taken back."""
        hints = get_type_hints(cls)
        kinds = {each.name: hints[each.name] for each in fields(cls) if each.name != "switches"}
        for name, value in given.items():
            if name not in kinds:
                raise Error(f"unknown option {name!r}; the options are {', '.join(kinds)}")
            if not isinstance(value, kinds[name]):
                raise Error(f"option {name!r} must be a {kinds[name].__name__}, not {value!r}")
        switches = Switches.now(follows_precision=can_be_guarded and "fpmath" not in given)
        return cls(**given, switches=switches)  # type: ignore[arg-type]

    def to_native(self, target: str = "", is_on_gpu: bool = False) -> _native.Options:
        return native_options(
            fpmath=self.switches.fpmath_on_gpu(self.fpmath) if is_on_gpu else self.fpmath,
            accumulation=self.accumulation,
            deterministic=self.switches.deterministic,
            target=target,
            tune=self.tune,
        )
