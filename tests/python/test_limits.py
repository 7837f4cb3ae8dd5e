"""Very long graphs, very large tensors, and many compilations in one process."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import frit

LINKS = {
    "arithmetic": (lambda graph, y, x: (y + x) ^ x, lambda y, x: (y + x) ^ x),
    "views": (
        lambda graph, y, x: graph.apply("flip", graph.apply("permute", y, axes=[1, 0]), axes=[0]),
        lambda y, x: y.T[::-1],
    ),
}


def on_a_small_stack(work):
    before = threading.stack_size(256 << 10)
    try:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(work).result()
    finally:
        threading.stack_size(before)


@pytest.mark.parametrize("kind", LINKS)
def test_a_chain_of_100_000_ops_overflows_no_stack(kind):
    link, in_numpy = LINKS[kind]
    x = expected = np.arange(25, dtype=np.int32).reshape(5, 5)
    for _ in range(50_001):
        expected = in_numpy(expected, x)

    def compile_and_run():
        graph = frit.Graph()
        y = first = graph.input("x", "i32", [5, 5])
        for _ in range(50_001):
            y = link(graph, y, first)
        graph.output("y", y)
        return frit.Executable(frit.Graph.parse(str(graph)))(x)

    np.testing.assert_array_equal(on_a_small_stack(compile_and_run), expected)


def test_a_tensor_of_more_than_2_to_the_31_elements():
    length = 2**31 + 1001
    x = np.zeros(length, np.uint8)  # Its untouched pages take no memory.
    marks = [5, 2**31 - 1, 2**31 + 7, length - 1]
    x[marks] = [1, 2, 9, 3]
    graph = frit.Graph.parse("""frit 1
        size n
        input x: u8[n]
        input at: i64[4]
        output total = sum(cast(x, dtype=i64))
        output greatest = argmax(x)
        output picked = index(flip(x, axes=[0]), at)""")
    total, greatest, picked = frit.Executable(graph)(x, length - 1 - np.array(marks))
    assert (total, greatest, picked.tolist()) == (15, 2**31 + 7, [1, 2, 9, 3])


def scaled_softmax(scale):
    graph = frit.Graph()
    x = graph.input("x", "f32", [graph.symbol("rows"), 300])
    graph.output("y", graph.apply("softmax", x * scale, axis=-1))
    return frit.Executable(graph)


def test_eight_threads_compile_and_run_alike():
    x = np.random.default_rng(0).standard_normal((400, 300), np.float32)
    expected = scaled_softmax(0.5)(x)
    with ThreadPoolExecutor(8) as threads:
        for result in threads.map(lambda _: scaled_softmax(0.5)(x), range(24)):
            np.testing.assert_array_equal(result, expected)


def test_compiling_leaves_no_files_and_no_mappings():
    def held():
        with open("/proc/self/maps") as maps:
            code = sum(" r-xp " in line for line in maps)
        return len(os.listdir("/proc/self/fd")), code

    scaled_softmax(1)
    before = held()
    for scale in range(2, 22):
        scaled_softmax(scale)
    assert all(now <= then for now, then in zip(held(), before, strict=True))
