"""Seeded random programs of views and writes give under `frit.jit` what they give in NumPy.

For a long run with fresh programs:

    FRIT_TEST_SEED=1000 FRIT_TEST_COUNT=5000 pytest tests/python/test_jit_random_programs.py
"""

import itertools
import os
import random

import numpy as np
import pytest

import frit
from harness import engine

FIRST_SEED = int(os.getenv("FRIT_TEST_SEED", "0"))
COUNT = int(os.getenv("FRIT_TEST_COUNT", "60"))


def make_inputs(seed):
    """Two arguments and a captured array of any layout, and the memory that they lie in."""
    choose = random.Random(seed)
    memories, arrays = [], []
    for _ in range(3):
        if arrays and choose.random() < 0.1:
            arrays.append(choose.choice([arrays[0], arrays[0][::-1], arrays[-1].T]))
            continue
        shape = [choose.randint(1, 4) for _ in range(choose.randint(1, 3))]
        steps = [choose.choice([1, 1, 1, 1, 2, -1]) for _ in shape]
        sizes = [size * abs(step) for size, step in zip(shape, steps, strict=True)]
        dtype = np.dtype(choose.choice(["i8", "i8", "i8", "i8", "i4", ">i8"]))
        lead = choose.choice([0, 0, 0, 0, 0, 1])
        memories.append(np.zeros(lead + np.prod(sizes) * dtype.itemsize, np.uint8))
        whole = np.ndarray(sizes, dtype, memories[-1], lead)
        whole.flat = [choose.randint(-9, 9) for _ in range(whole.size)]
        view = whole[tuple(slice(None, None, step) for step in steps)]
        arrays.append(view.transpose(choose.sample(range(view.ndim), view.ndim)))
    return memories, arrays


class Writer:
    """Writes a program line by line. It runs each line in NumPy, and drops those that fail."""

    def __init__(self, seed):
        self.choose = random.Random(-seed)
        self.names = ["a", "b", "captured"]
        self.scope = {"np": np, **dict(zip(self.names, make_inputs(seed)[1], strict=True))}
        self.lines = []
        while len(self.lines) < 9:
            self.add_line()

    def add_line(self):
        x = self.choose.choice(self.names[-3:] if self.choose.random() < 0.6 else self.names)
        kind = self.choose.choices([self.view, self.copy, self.write], [4, 2, 3])[0]
        line, name = kind(x, self.scope[x].shape), f"v{len(self.lines)}"
        try:
            exec(line if kind == self.write else f"{name} = {line}", self.scope)
        except (ValueError, IndexError, TypeError):
            return
        if kind == self.write:
            self.lines.append(line)
        elif isinstance(self.scope[name], np.ndarray) and self.scope[name].size < 500:
            self.lines.append(f"{name} = {line}")
            self.names.append(name)

    def axis(self, shape):
        return self.choose.randint(-len(shape), len(shape) - 1) if shape else 0

    def basic_entry(self, size):
        bound = lambda: self.choose.choice(["", "", self.choose.randint(-size, size)])  # noqa: E731
        piece = f"{bound()}:{bound()}:{self.choose.choice([1, 1, 2, -1])}"
        return self.choose.choice(
            [":", ":", "::-1", piece, piece, self.choose.randint(-size, size)]
        )

    def key(self, shape, special=None):
        """`special` makes the entry for one axis."""
        entries = [self.basic_entry(size) for size in shape]
        if special and shape:
            axis = self.choose.randrange(len(shape))
            entries[axis] = special(axis)
        if self.choose.random() < 0.3:
            entries.insert(
                self.choose.randint(0, len(entries)), self.choose.choice(["None", "..."])
            )
        return ", ".join(map(str, entries)) or "..."

    def positions(self, size):
        return self.choose.sample(range(size), self.choose.randint(min(size, 1), size))

    def view(self, x, shape):
        """Some of these are views only for certain strides."""
        size, axis = int(np.prod(shape)), self.axis(shape)
        factor = self.choose.choice([n for n in range(1, size + 1) if size % n == 0] or [1])
        order = self.choose.choice("CCFAK")
        return self.choose.choice(
            [
                *(f"{x}[{self.key(shape)}]", f"{x}[{self.key(shape)}]", f"{x}.T"),
                f"{x}.transpose({self.choose.sample(range(len(shape)), len(shape))})",
                *(f"{x}.reshape({factor}, -1)", f"{x}.reshape(-1, {factor}, order='{order}')"),
                *(f"{x}.reshape(-1)", f"{x}.ravel()", f"{x}.ravel('{order}')", f"{x}.squeeze()"),
                *(f"{x}.swapaxes({axis}, 0)", f"np.moveaxis({x}, {axis}, -1)", f"np.rot90({x})"),
                *(f"np.flip({x}, {axis})", f"np.expand_dims({x}, {axis})", f"np.atleast_3d({x})"),
                *(f"{x}.diagonal({axis})", f"np.broadcast_to({x}, {(2, *shape)})", f"{x}.real"),
                f"np.array_split({x}, 2, {axis})[1]",
                f"{x}.astype('i8', order='{order}', copy=False)",
                f"{x}[{self.key(shape, lambda at: f'a.sum() % {max(shape[at], 1)}')}]",
                f"np.lib.stride_tricks.sliding_window_view({x}, 2, {axis})",
            ]
        )

    def copy(self, x, shape):
        other, axis = self.choose.choice(self.names), self.axis(shape)
        return self.choose.choice(
            [
                *(f"{x} * 2", f"{x} - {other}", f"np.where({x} > 0, {other}, 1)", f"-{x}"),
                *(f"{x}.copy()", f"np.copy({x})", f"{x}.astype('i4')", f"np.ones_like({x})"),
                *(f"{x}.sum({axis})", f"{x}.max({axis}, keepdims=True)", f"{x}.cumsum({axis})"),
                *(f"np.concatenate([{x}, {other}], {axis})", f"np.stack([{x}, -{x}], {axis})"),
                *(f"np.roll({x}, 1, {axis})", f"np.pad({x}, 1)", f"{x}.clip(-3, {other})"),
                *(f"np.tile({x}, {abs(axis)})", f"{x}.repeat(2, {axis})", f"np.tril({x})"),
                *(f"{x} @ {x}.mT", f"{x}.take([0, 0], {axis})", f"{x}.flatten()", f"{x}.round()"),
                *[f"{x}[{self.key(shape, lambda at: self.positions(shape[at]))}]"] * 3,
            ]
        )

    def write(self, x, shape):
        other, number = self.choose.choice(self.names), self.choose.randint(10, 99)

        def mask(axis):
            others = tuple(at for at in range(len(shape)) if at != axis)
            return f"{x}.sum({others}) > 0"

        return self.choose.choice(
            [
                *(f"{x}[{self.key(shape)}] = {number}", f"{x}[{self.key(shape)}] += {number}"),
                *(f"{x}[{self.key(shape)}] = {other}", f"{x}[...] = np.flip({x})"),
                *(f"np.subtract({x}, {other}, out={x})", f"np.add({x}, {x}.T, out={x})"),
                f"{x}[{self.key(shape, lambda at: self.positions(shape[at]))}] -= {number}",
                *(f"{x}[{self.key(shape, mask)}] = {number}", f"{x}[{x} < 0] *= -2"),
                *(f"{x}[{self.key(shape, mask)}] += 1", f"{x}.clip(-2, 5, out={x})"),
                *(f"{x}.flat[::2] = {number}", f"np.copyto({x}, {other})", f"{x}.fill({number})"),
                f"{x}.cumsum({self.axis(shape)}, out={x})",
            ]
        )

    def source(self):
        results = ", ".join(self.choose.sample(self.names, min(len(self.names), 4)))
        return "\n    ".join(["def program(a, b):", *self.lines, f"return {results},"])


def outcome(source, seed, wrap):
    """After each of two calls: the results, all memory, and which of those share memory."""
    memories, (a, b, captured) = make_inputs(seed)
    scope = {"np": np, "captured": captured}
    exec(source, scope)
    function, seen = wrap(scope["program"]), []
    for _ in range(2):
        results = function(a, b)
        pairs = itertools.combinations([*results, *memories], 2)
        seen.append([np.shares_memory(*pair) for pair in pairs])
        seen += [(x.dtype, x.shape, x.tolist()) for x in (*results, *memories)]
    return seen


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + COUNT))
def test_a_random_program(seed):
    source = Writer(seed).source()
    compiled = outcome(source, seed, frit.jit(engine=engine()))
    assert compiled == outcome(source, seed, lambda function: function), source
