"""The text that `frit.Report` has for one graph."""

from collections.abc import Iterable, Iterator

from frit._torch.fallbacks import Fallback
from frit._torch.linking import Linker
from frit._torch.origins import Line, Origin
from frit._torch.translated import TranslatedRegion


def describe_graph(title: str, linker: Linker) -> Iterator[str]:
    yield title
    for step in linker.graph.steps:
        if isinstance(step, Fallback):
            yield f"  PyTorch runs {step.op}: {step.reason or 'Frit lacks it'}"
            yield from _describe_ops([step.origin], indent=4)
        else:
            yield from _describe_region(step, linker)


def _describe_region(region: TranslatedRegion, linker: Linker) -> Iterator[str]:
    if region in linker.failures:
        yield f"  PyTorch runs a region on {region.device}: {linker.failures[region]}"
        yield from _describe_ops(region.members, indent=4)
        return
    if region not in linker.kernels:
        yield f"  Region on {region.device}, which compiles at its first call"
        return
    count = len(linker.kernels[region])
    yield f"  Region on {region.device}, {count} kernel{'' if count == 1 else 's'}"
    for kernel in linker.kernels[region]:
        yield f"    {kernel['name']} {kernel['domain']}"
        origins = map(region.origin_of_label, kernel["ops"])
        yield from _describe_ops(origins, indent=6)


def _describe_ops(origins: Iterable[Origin], indent: int) -> Iterator[str]:
    """A line for each source line."""
    names: dict[Line | None, dict[str, None]] = {}
    for origin in origins:
        names.setdefault(origin.line, {})[origin.name] = None
    for line, ops in names.items():
        source = f"  ({line}: {line.code})" if line else ""
        yield " " * indent + ", ".join(ops) + source
