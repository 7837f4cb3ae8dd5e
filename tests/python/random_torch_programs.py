"""Makes a small random PyTorch program, and the arguments of a few calls, from a seed."""

import contextlib
import math
import random
from dataclasses import dataclass, field, replace

import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

from random_torch_steps import EXACT, ROUNDED, SIZES, VIEWS, WRITES

TYPES = {"f32": torch.float32, "f64": torch.float64, "bf16": torch.bfloat16, "f16": torch.float16}
ALL_F64 = dict.fromkeys(TYPES, torch.float64)
SHAPES = ["n, m", "n, m", "n, m", "m, n", "n, n", "n, n + 1", "m,", "n, 1", "2, n, m"]
# Within these limits, f32 holds every partial sum exactly.
LARGEST_VALUE, MOST_ELEMENTS, FINEST_STEP = 2048, 1500, 1 / 16
BUFFER_LENGTH = 512


def picks(count, length):
    """Positions below `length`, out of order and with repeats."""
    return (torch.arange(count) * 5 + 1) % length


def small(x):
    return x.clamp(-4, 4).floor()


@dataclass(frozen=True)
class Argument:
    shape: str
    type: str
    layout: str  # "dense", "transposed" or "gaps"
    is_trained: bool
    may_share: bool  # With the first argument, in the calls that share memory.


@dataclass(frozen=True)
class Call:
    n: int
    m: int
    shared_offset: int | None  # Where arguments begin in the first one's memory, if they share it.


@dataclass(frozen=True)
class Program:
    seed: int
    arguments: list[Argument]
    calls: list[Call]
    dynamic: bool | None
    memory_budget: float
    lines: list[str] = field(default_factory=list)
    results: list[str] = field(default_factory=list)
    is_exact: bool = True

    @property
    def source(self):
        parameters = ", ".join(f"x{at}" for at in range(len(self.arguments)))
        body = [*self.lines, f"return [{', '.join(self.results)}]"]
        return "\n    ".join([f"def program({parameters}):", *body])

    def __str__(self):
        settings = f"dynamic={self.dynamic}, memory_budget={self.memory_budget}"
        return "\n".join(map(str, [self.source, *self.arguments, *self.calls, settings]))

    def function(self, types=TYPES):
        names = _names(types)
        exec(self.source, names)
        return names["program"]

    def tensors(self, call, types=TYPES):
        """New arguments, and the leaves that their gradients reach."""
        generator = torch.Generator().manual_seed(self.seed)
        arguments, leaves, buffers = [], [], []
        for each in self.arguments:
            if each.may_share and call.shared_offset is not None:
                buffer, offset = buffers[0], call.shared_offset
            else:
                values = torch.randint(-4, 5, [BUFFER_LENGTH], generator=generator)
                leaves.append(values.to(types[each.type]).requires_grad_(each.is_trained))
                buffer, offset = leaves[-1].clone(), 0
            buffers.append(buffer)
            shape = eval(each.shape, {"n": call.n, "m": call.m})
            arguments.append(_lay_out(buffer[offset:], shape, each.layout))
        return arguments, [leaf for leaf in leaves if leaf.requires_grad]


def _names(types):
    helpers = {"picks": picks, "small": small, "checkpoint": checkpoint}
    return {"__name__": __name__, "torch": torch, "F": F, **helpers, **types}


def _lay_out(buffer, shape, layout):
    if layout == "transposed":
        return _lay_out(buffer, shape[::-1], "dense").permute(*reversed(range(len(shape))))
    if layout == "gaps":
        return _lay_out(buffer, (*shape[:-1], shape[-1] + 2), "dense")[..., 1:-1]
    return buffer[: math.prod(shape)].view(shape)


def gradients(outputs, leaves):
    """Those of a sum of the outputs, weighted by small whole numbers."""
    roots = [output for output in outputs if output.requires_grad]
    if not roots or not leaves:
        return []
    weights = [(torch.arange(x.numel()) % 4 - 1).view(x.shape).to(x.dtype) for x in roots]
    return torch.autograd.grad(roots, leaves, weights, materialize_grads=True)


def make_program(seed):
    """Draws programs until eager mode defines every result of one."""
    chance = random.Random(seed)
    while True:
        program = _Writer(chance, _empty_program(seed, chance)).write()
        with contextlib.suppress(RuntimeError):  # As when a line overwrites what a gradient needs.
            if all(_has_defined_gradients(program, call) for call in program.calls):
                return program


def _empty_program(seed, chance):
    is_training, is_sharing = chance.random() < 0.35, chance.random() < 0.25
    usual_type = chance.choice(["f32", "f32", "f64", "bf16", "bf16", "f16"])
    arguments = []
    for position in range(chance.randint(1 + is_sharing, 3)):
        each = Argument(
            shape=chance.choice(SHAPES),
            type=usual_type if chance.random() < 0.8 else chance.choice(list(TYPES)),
            layout=chance.choice(["dense", "dense", "transposed", "gaps"]),
            is_trained=is_training and (position == 0 or chance.random() < 0.5),
            may_share=is_sharing and position == 1,
        )
        if each.may_share:
            each = replace(each, type=arguments[0].type, is_trained=arguments[0].is_trained)
        arguments.append(each)
    dynamic = chance.choice([False, False, False, False, True, True, None])
    sizes = [(chance.randint(3, 11), chance.randint(2, 9)) for _ in range(2)]
    offsets = [chance.choice([None, 0, 1, 3, 8, 260]) for _ in range(2)]
    calls = [Call(*sizes[at if dynamic is not False else 0], offsets[at]) for at in range(2)]
    return Program(seed, arguments, calls, dynamic, memory_budget=chance.choice([1, 1, 1, 0.4, 0]))


def _has_defined_gradients(program, call):
    """Eager mode rounds some gradients at each step of a sum. Such a program is of no use."""
    found = []
    for types in (TYPES, ALL_F64):
        arguments, leaves = program.tensors(call, types)
        found.append(gradients([*program.function(types)(*arguments), *arguments], leaves))
    tolerance = 0 if program.is_exact else 1e-5
    return all(
        (narrow - wide).abs().max() <= tolerance * wide.abs().max()
        for narrow, wide in zip(*found, strict=True)
    )


class _Writer:
    """Adds lines to a program, each after a trial in eager mode with every call."""

    def __init__(self, chance, program):
        self._chance, self._program = chance, program
        self._tensors = self._run([])

    def write(self):
        chance = self._chance
        for _ in range(chance.randint(3, 6)):
            self._add_line(chance.choices([VIEWS, EXACT, WRITES], [3, 5, 2])[0])
        is_exact = chance.random() < 0.8
        if not is_exact:
            self._add_line(ROUNDED)
        *others, last = self._tensors
        results = [*chance.sample(others, min(len(others), chance.randint(0, 2))), last]
        return replace(self._program, results=results, is_exact=is_exact)

    def _add_line(self, templates):
        template = self._chance.choice(templates)
        for _ in range(8):
            line = self._fill(template, is_write=templates is WRITES)
            if line is None:
                continue
            lines = [*self._program.lines, line]
            with contextlib.suppress(RuntimeError, IndexError, ValueError, TypeError):
                self._tensors = self._run(lines, is_exact=templates is not ROUNDED)
                self._program = replace(self._program, lines=lines)
                return

    def _fill(self, template, is_write):
        chance, names = self._chance, list(self._tensors)
        a = names[-1] if chance.random() < 0.6 else chance.choice(names)
        tensor = self._tensors[a]
        if tensor.dim() == 0 or (is_write and _repeats_elements(tensor)):
            return None
        d, e = (chance.randrange(tensor.dim()) for _ in range(2))
        size = chance.choice(SIZES).format(n=f"{a}.size({d})")
        others = {"b": chance.choice(names), "k": chance.randint(1, 3)}
        text = template.format(a=a, d=d, e=e, size=size, type=chance.choice([*TYPES]), **others)
        return text if is_write else f"v{len(names)} = {text}"

    def _run(self, lines, is_exact=True):
        """The tensors of the last call, by name."""
        for call in self._program.calls:
            arguments, _ = self._program.tensors(call)
            tensors = {f"x{at}": argument for at, argument in enumerate(arguments)}
            exec("\n".join(lines), _names(TYPES), tensors)
            if not all(_is_tame(tensor.detach(), is_exact) for tensor in tensors.values()):
                raise ValueError("a tensor is too large, or its sums would be rounded")
        return tensors


def _is_tame(tensor, is_exact):
    if tensor.numel() > MOST_ELEMENTS or tensor.dim() > 5:
        return False
    values = tensor.double()
    is_coarse = not is_exact or not (values % FINEST_STEP).any()
    return is_coarse and bool((values.abs() <= LARGEST_VALUE).all())


def _repeats_elements(tensor):
    positions = torch.arange(tensor.untyped_storage().nbytes() + 1)
    return positions.as_strided(tensor.shape, tensor.stride()).unique().numel() < tensor.numel()
