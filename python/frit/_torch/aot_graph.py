"""What AOTAutograd gets for each of its graphs. It calls the object, and its cache stores it."""

import contextlib
import contextvars
import dataclasses
import enum
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sympy
import torch
from torch._functorch._aot_autograd.autograd_cache import BypassAOTAutogradCache
from torch._guards import CompileContext
from torch._inductor.output_code import OutputCode
from torch.autograd import profiler

from frit import Error, _native
from frit._report import report_graph
from frit._torch.fallbacks import Announcer
from frit._torch.freezing import FrozenGraph
from frit._torch.inputs import TraceFacts
from frit._torch.linking import Boxed, Linker
from frit._torch.options import Options
from frit._torch.profiling import span_maker
from frit._torch.report import describe_graph
from frit._torch.sealing import SealError, seal, unseal
from frit._torch.sizes import hint_of
from frit._torch.translated import TranslatedGraph


class Kind(enum.Enum):
    """Each has its title in a report."""

    INFERENCE = "Graph"
    FORWARD = "Forward graph"
    BACKWARD = "Backward graph"


class AotGraph(OutputCode):
    """It can be called once `AotGraphs.link` has linked it."""

    def __init__(
        self, kind: Kind, translated: TranslatedGraph, facts: TraceFacts, refusal: str | None
    ) -> None:
        """A `refusal` says why no other process may use it."""
        super().__init__()
        self._boxed_call = True  # On the object, since the wrappers around it copy its attributes.
        self.kind = kind
        self.facts = facts
        self.hints: dict[sympy.Symbol, int] = {}  # Of this process, if another one traced it.
        self._translated: TranslatedGraph | None = translated
        self._refusal = refusal

    def __call__(self, arguments: Any) -> Any:
        if profiler._is_profiler_enabled:
            return _native.call_observed(self._span_for, self._function, arguments)
        return self._function(arguments)

    def link(self, options: Options, announcer: Announcer) -> None:
        """A backward graph waits for its first call, which may never come."""
        graph, self._translated = self._translated, None  # It holds on to the whole trace.
        assert graph is not None
        title = f"{self.kind.value} {CompileContext.current_compile_id() or ''}".strip()
        link = functools.partial(_link, title, graph, options, announcer, self.hints)
        origins = {label: each for r in graph.regions for label, each in r.origins.items()}
        self._span_for = span_maker(origins)
        self._function = _Backward(link) if self.kind is Kind.BACKWARD else link()

    def prepare_for_serialization(self) -> None:
        """AOTAutograd calls it on a copy, which it then pickles."""
        if self._refusal is not None:
            raise BypassAOTAutogradCache(self._refusal)
        assert self._translated is not None
        traced = self._translated.traced()
        stored = dataclasses.replace(
            self._translated, traced=functools.partial(_same, traced), host_without=None
        )
        try:
            self._sealed = seal((self.kind, stored, self.facts))
        except SealError as error:
            raise BypassAOTAutogradCache(str(error)) from error
        self._translated = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _stored, (self._sealed,)

    def __copy__(self) -> "AotGraph":
        copy = object.__new__(AotGraph)
        vars(copy).update(vars(self))
        return copy

    def post_compile(self, example_inputs: Sequence[Any], *_: Any, **__: Any) -> None:
        """AOTAutograd calls it on what it has loaded, with the arguments of Dynamo's graph."""
        if (graphs := _loading.get()) is None:
            raise Error("only torch.compile and load_compiled_function can load Frit's graphs")
        sizes = (each for each in example_inputs if isinstance(each, torch.SymInt))
        self.hints = {each.node.expr: hint_of(each) for each in sizes if each.node.expr.is_Symbol}
        graphs.add(self)


class AotGraphs:
    """Those of one function, as AOTAutograd has them translated or loads them."""

    def __init__(self, options: Options) -> None:
        self.announcer = Announcer(options.fallback)
        self.forward: AotGraph | None = None
        self._backward: AotGraph | None = None
        self._options = options
        self._is_linked = False

    def add(self, graph: AotGraph) -> AotGraph:
        if graph.kind is not Kind.BACKWARD:
            # AOTAutograd may load an entry, give it up and trace after all.
            self.forward, self._backward = graph, None
        elif self._is_linked:
            graph.link(self._options, self.announcer)
        else:
            self._backward = graph
        return graph

    @contextlib.contextmanager
    def loading(self) -> Iterator[None]:
        """What AOTAutograd loads within the block is added."""
        token = _loading.set(self)
        try:
            yield
        finally:
            _loading.reset(token)

    def link(self) -> None:
        for graph in filter(None, (self.forward, self._backward)):
            graph.link(self._options, self.announcer)
        self._is_linked = True


_loading = contextvars.ContextVar[AotGraphs | None]("loading", default=None)


class _Backward:
    def __init__(self, link: Callable[[], Boxed]) -> None:
        self._link: Callable[[], Boxed] | None = link

    def __call__(self, arguments: list[Any]) -> Any:
        if (link := self._link) is not None:
            self._function = link()
            self._link = None
        # The types are settled, also those of the ops that fall back.
        with torch._C._DisableAutocast():
            return self._function(arguments)


def _link(
    title: str,
    graph: TranslatedGraph,
    options: Options,
    announcer: Announcer,
    hints: dict[sympy.Symbol, int],
) -> Boxed:
    linker = Linker(graph, options, hints)
    report_graph(functools.partial(describe_graph, title, linker))
    announcer.announce_ops(graph.fallbacks)
    return linker.or_fall_back(lambda: FrozenGraph(linker) if graph.weights else linker.link({}))


def _stored(sealed: bytes) -> AotGraph:
    kind, translated, facts = unseal(sealed)
    graph = AotGraph(kind, translated, facts, refusal=None)
    graph._sealed = sealed
    return graph


def _same(value: Any) -> Any:
    return value
