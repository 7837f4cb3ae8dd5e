"""What `torch.compile` made of the user's code."""

from collections.abc import Callable, Iterable
from typing import Self

_open_reports: list["Report"] = []


class Report:
    """Lists what the PyTorch backend compiles during a `with` block, on any thread.

    Its text has each graph's regions, their kernels and the ops that fall back, in the order in
    which they run, with the user's names for the ops and their source lines:

        with frit.Report() as report:
            compiled(x).sum().backward()
        print(report)

    The text is for people, and its layout may change.
    """

    def __init__(self) -> None:
        self._graphs: list[Callable[[], Iterable[str]]] = []

    def __enter__(self) -> Self:
        _open_reports.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _open_reports.remove(self)

    def __str__(self) -> str:
        graphs = ["\n".join(describe()) for describe in self._graphs]
        return "\n\n".join(graphs) or "Nothing was compiled."


def is_reporting() -> bool:
    return bool(_open_reports)


def report_graph(describe: Callable[[], Iterable[str]]) -> None:
    """The lines are asked for later, since frozen regions only compile at their first call."""
    for report in _open_reports:
        report._graphs.append(describe)
