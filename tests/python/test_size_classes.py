"""Runs far from the hints, and the options that fix a size or hint at one."""

import os
import signal
import threading

import numpy as np
import pytest

import frit
from harness import engine
from random_onnx import random_model

RANDOM = np.random.default_rng(5)
ENGINES = sorted({"cpu", "sim:sm_90", engine()})
SUMS = "frit 1\nsize m\nsize n\ninput x: f32[m, n]\noutput y = sum(mul(x, x), axes=[1])"
LAYER = """frit 1
    size m hint=1
    input x: f32[m, 256]
    input w: f32[256, 256]
    output y = relu(matmul(x, w))"""


def whole(*shape):
    """Numbers whose sums are exact in any order."""
    return RANDOM.integers(-3, 4, shape).astype(np.float32)


def check_sums(program, *shapes):
    for shape in shapes:
        x = whole(*shape)
        np.testing.assert_array_equal(program(x), (x * x).sum(1), strict=True)


def test_each_class_of_sizes_is_compiled_once(compiles):
    program = frit.Executable(frit.Graph.parse(SUMS))
    check_sums(program, (1024, 1024), (700, 500), (3, 4), (0, 9), (1, 1))
    assert compiles() == 1
    check_sums(program, (1, 300_000), (1, 400_001), (3, 200_000), (5, 300_000), (1, 250_000))
    assert compiles() == 2
    check_sums(program, (100_000, 3), (90_000, 3), (100_000, 5))
    assert compiles() == 2
    assert (program.kernel_count, program.variant(whole(1, 300_000)).kernel_count) == (1, 2)
    check_sums(frit.Executable(frit.Graph.parse(SUMS), size_classes=False), (1, 300_000))
    assert compiles() == 1


@pytest.mark.parametrize("where", ENGINES)
def test_a_result_does_not_depend_on_earlier_calls(where):
    calls = [RANDOM.standard_normal(s, np.float32) for s in [(2, 70_000), (3, 50_001), (9000, 20)]]
    first, second = (frit.Executable(frit.Graph.parse(SUMS), where) for _ in range(2))
    forwards = [first(x) for x in calls]
    backwards = [second(x) for x in reversed(calls)]
    for x, a, b in zip(calls, forwards, reversed(backwards), strict=True):
        np.testing.assert_array_equal(a, b)
        np.testing.assert_allclose(a, np.square(x, dtype=float).sum(1), rtol=1e-4)


@pytest.mark.parametrize("where", ENGINES)
def test_variants_share_their_weights(where, compiles):
    graph, w = frit.Graph(), whole(256, 32)
    x = graph.input("x", "f32", [graph.symbol("m", hint=1), 256])
    graph.output("y", x @ graph.constant(w) + graph.constant(b := whole(32)))
    program = frit.Executable(graph, where)
    held = program.held_bytes
    np.testing.assert_array_equal(program(rows := whole(500, 256)), rows @ w + b)
    assert (compiles(), program.held_bytes) == (2, held)


def test_a_variant_packs_frozen_inputs_and_refuses_others(compiles):
    w, x = whole(256, 256), whole(500, 256)
    program = frit.Executable(frit.Graph.parse(LAYER), frozen={"w": w})
    with pytest.raises(frit.Error, match="input 'w' is frozen"):
        program(x, w.copy())
    assert compiles() == 1
    np.testing.assert_array_equal(program(x), np.maximum(x @ w, 0))
    assert compiles() == 1


def test_products_with_packed_weights_keep_a_plan_for_many_rows(compiles):
    w = whole(256, 256)
    program = frit.Executable(frit.Graph.parse(LAYER), frozen={"w": w}, hints={"m": 128})
    for rows in 16, 5000:
        np.testing.assert_array_equal(program(x := whole(rows, 256)), np.maximum(x @ w, 0))
    assert compiles() == 1


def test_a_workspace_is_that_of_the_variant():
    program, stream = frit.Executable(frit.Graph.parse(SUMS)), frit.Stream("cpu")
    x = whole(1, 300_000)
    room = np.empty(program.workspace_size(stream, [x]), np.uint8)
    (y,) = program.submit(stream, [x], workspace=room).outputs
    np.testing.assert_array_equal(y, (x * x).sum(1))


@pytest.mark.parametrize("length", [4, 1_100_000], ids=["kept", "read again"])
def test_a_saved_executable_has_classes_while_its_file_is_unchanged(tmp_path, compiles, length):
    def save(extra):
        graph = frit.Graph.parse(SUMS)
        graph.output("extra", graph.constant(extra))
        frit.save(graph, path)

    def check(shape):
        y, got = program(x := whole(*shape))
        np.testing.assert_array_equal(y, (x * x).sum(1))
        np.testing.assert_array_equal(got, extra)

    path = tmp_path / "sums.fritx"
    save(extra := whole(length))
    program = frit.load(path)
    with path.open("r+b") as loaded:
        save(extra + 1)
        compiles()
        check((1, 300_000))
        assert compiles() == 1
        loaded.write(path.read_bytes())
    check((100_000, 3))
    assert compiles() == (length == 4)


def test_dims_and_hints(tmp_path, compiles):
    (tmp_path / "sums.frit").write_text(SUMS)
    frit.save(frit.Graph.parse(SUMS), tmp_path / "sums.fritx")
    for name in "sums.frit", "sums.fritx":
        compiles()
        program = frit.load(tmp_path / name, dims={"m": 1}, hints={"n": 300_000})
        assert (program.symbols, program.kernel_count) == (("n",), 2)
        check_sums(program, (1, 250_000), (1, 3))
        assert compiles() == 1
        with pytest.raises(frit.Error, match=r"input 'x' must be f32\[1, n\]"):
            program(whole(2, 3))
    with pytest.raises(frit.Error, match="size n must be a multiple of 4, but 6 is chosen"):
        frit.Executable(
            frit.Graph.parse(SUMS.replace("size n", "size n multiple=4")), dims={"n": 6}
        )
    with pytest.raises(frit.Error, match="takes no options"):
        frit.load(tmp_path / "sums.fritx", fusion=False)


def test_a_size_is_fixed_around_subgraphs():
    graph = frit.Graph.parse("""frit 1
        size n
        input x: f32[n, 3]
        input k: i64[]
        count = measure(k, name=rows)
        zeros = full(shape=[3], value=0, dtype=f32)
        body = loop(counter=t, count=n)
          total = carry(body, zeros)
          next = add(total, pick(x, axis=0, index=t))
        last, all = end_loop(body, next, next)
        output y = slice(all, axis=0, stop=rows)""")
    for n in 1, 5:
        y = frit.Executable(graph, dims={"n": n})(x := whole(n, 3), 4)
        np.testing.assert_array_equal(y, x.cumsum(0)[:4], strict=True)
    with pytest.raises(frit.Error, match=r"no size 'rows'; it has n$"):
        frit.Executable(graph, dims={"rows": 2})


@pytest.mark.parametrize("seed", range(int(os.getenv("FRIT_TEST_COUNT", "30"))))
def test_a_random_graph_with_some_sizes_fixed(seed):
    model, inputs, outputs = random_model(seed)
    x = inputs[seed % len(inputs)]
    # The text form leaves the model behind, so it is the graph that is specialised.
    graph = frit.Graph.parse(str(frit.onnx.Model(model.SerializeToString()).graph(x)))
    declared = zip(graph.inputs["x"].shape, x.shape, strict=True)
    dims = {
        str(n): size for n, size in declared if not isinstance(n, int) and RANDOM.random() < 0.7
    }
    results = frit.Executable(graph, dims=dims)(x)
    for actual, output in zip(results if len(outputs) > 1 else [results], outputs, strict=True):
        expected = output.arrays[seed % len(inputs)]
        tolerance = 0 if output.is_exact else 1e-4 * abs(expected).max(initial=1)
        np.testing.assert_allclose(actual, expected, 0, tolerance, strict=True)


def slow_to_compile():
    """Each output gets a kernel of its own, and a run of 2 rows is far from the hint."""
    graph = frit.Graph()
    x = graph.input("x", "f32", [graph.symbol("m"), 100_000])
    for length in range(100, 140):
        graph.output(f"y{length}", graph.apply("erf", graph.apply("slice", x, axis=1, stop=length)))
    return frit.Executable(graph), np.zeros((2, 100_000), np.float32)


def test_a_signal_handler_that_raises_ends_the_compile_of_a_variant():
    program, x = slow_to_compile()

    def interrupt(*_):
        raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
            program(x)
    finally:
        signal.signal(signal.SIGVTALRM, before)
    assert not any(y.any() for y in program(x))


def test_a_child_compiles_what_a_thread_of_its_parent_was_compiling():
    program, x = slow_to_compile()
    thread = threading.Thread(target=program, args=[x])
    thread.start()
    thread.join(0.01)
    if (child := os.fork()) == 0:
        signal.alarm(120)
        os._exit(int(any(y.any() for y in program(x))))
    thread.join()
    assert os.waitpid(child, 0)[1] == 0
