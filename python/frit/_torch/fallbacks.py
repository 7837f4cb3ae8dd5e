"""What runs in PyTorch since Frit cannot compile it, and how the user learns of that."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from frit import Error
from frit._torch.origins import Origin
from frit._torch.placement import PlacementError

_MOST_ORIGINS = 12


@dataclass(frozen=True)
class Fallback:
    """One op."""

    op: str
    origin: Origin
    reason: str  # Empty if Frit lacks the op altogether.
    is_by_choice: bool = False  # Frit could compile it, but PyTorch is faster. It gets no warning.


def describe_error(error: Exception) -> str:
    text = str(error).strip().partition("\n")[0]
    return text if isinstance(error, Error) else f"{type(error).__name__}: {text}"


def describe_ops(fallbacks: Iterable[Fallback]) -> dict[str, str]:
    """By the name of each op, a text that names its first use."""
    descriptions: dict[str, str] = {}
    for each in fallbacks:
        details = f"{each.origin}: {each.reason}" if each.reason else each.origin
        descriptions.setdefault(each.op, f"{each.op} ({details})")
    return descriptions


class Announcer:
    """Warns of the fallbacks of one function, or raises an error if `fallback` is off."""

    def __init__(self, allows_fallback: bool) -> None:
        self._allows_fallback = allows_fallback
        self._named_ops: set[str] = set()

    def announce_ops(self, fallbacks: Sequence[Fallback]) -> None:
        """Names each op once."""
        descriptions = describe_ops(each for each in fallbacks if not each.is_by_choice)
        if descriptions and not self._allows_fallback:
            ops = ", ".join(descriptions.values())
            raise Error(f"fallback is off, and Frit cannot compile {ops}")
        if ops := ", ".join(text for op, text in descriptions.items() if op not in self._named_ops):
            _warn(ops)
        self._named_ops.update(descriptions)

    def announce_failure(self, origins: Iterable[Origin], error: Exception) -> None:
        """For ops that failed to compile together. Those that the error mentions come first.

        A mistake in the options is no such failure, and nor is a warning that the user's filters
        have turned into an exception.
        """
        if not self._allows_fallback or isinstance(error, PlacementError | Warning):
            raise error
        message = str(error)
        distinct = sorted(dict.fromkeys(origins), key=lambda each: not each.is_named_in(message))
        names = ", ".join(map(str, distinct[:_MOST_ORIGINS]))
        if len(distinct) > _MOST_ORIGINS:
            names += f" and {len(distinct) - _MOST_ORIGINS} more"
        _warn(f"{names} ({describe_error(error)})")


def _warn(what: str) -> None:
    warnings.warn(f"frit: PyTorch runs what Frit cannot compile: {what}", stacklevel=1)
