"""Shows each kernel in `torch.profiler`, under the names of the user's ops."""

import functools
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

from torch._C._profiler import _RecordFunctionFast

from frit._torch.origins import Origin

# Takes the name of a kernel and the labels of its ops, as `_native.call_observed` gives them.
SpanMaker = Callable[[str, tuple[bytes, ...]], AbstractContextManager[Any]]

_MOST_NAMES = 8


def span_maker(origins: Mapping[str, Origin]) -> SpanMaker:
    """`origins` holds that of each label."""

    @functools.cache
    def title(kernel: str, labels: Sequence[bytes]) -> str:
        texts = (label.decode(errors="replace") for label in labels)
        names = list(dict.fromkeys(origins[text].name for text in texts if text in origins))
        if len(names) > _MOST_NAMES:
            # The last ops say most about a kernel: the first ones mostly prepare its operands.
            names = ["...", *names[-_MOST_NAMES:]]
        return f"frit: {', '.join(names or [text.decode() for text in labels[:1]] or [kernel])}"

    return lambda kernel, labels: _RecordFunctionFast(title(kernel, labels))
