"""States, against onnxruntime and NumPy with the tied outputs passed on by hand."""

import itertools
import threading

import numpy as np
import onnx
import pytest

import frit
import onnx_llama
from onnx_gpt2 import Gpt2, step
from random_onnx import session_of
from test_onnx import RANDOM, floats, parse

ENGINES = ["cpu", "sim:sm_90"]
DECODER = dict(zip(onnx_llama.PRESENTS, onnx_llama.CACHES, strict=True))


class Pair:
    """A state, and onnxruntime with the same history."""

    def __init__(self, state, session, ties, tensors):
        self.state, self.session, self.ties, self.tensors = state, session, ties, dict(tensors)

    def step(self, **inputs):
        names = [each.name for each in self.session.get_outputs()]
        expected = dict(zip(names, self.session.run(None, inputs | self.tensors), strict=True))
        self.tensors = {tied: expected.pop(output) for output, tied in self.ties.items()}
        (wanted,) = expected.values()
        np.testing.assert_allclose(self.state(**inputs), wanted, 1e-4, 1e-4, strict=True)

    def check_tensors(self):
        assert set(self.state.names) == set(self.tensors)
        for name, wanted in self.tensors.items():
            np.testing.assert_allclose(self.state[name], wanted, 1e-4, 1e-4, strict=True)

    def copy(self):
        return Pair(self.state.copy(), self.session, self.ties, self.tensors)


def model_of(proto, engine="cpu", **options):
    return frit.onnx.Model(proto.SerializeToString(), engine, **options)


def cache_traffic(graph, ties, dims, cache_bytes, target):
    """How many times a step reads or writes all the rows that the state holds, and its kernels."""
    moved = []
    for past in 1000, 3000:
        sizes = dims | {"past": past, "total": past + 1}
        kernels = graph.explain(state=ties, hints=sizes, target=target)["kernels"]
        moved.append(sum(kernel["bytes"] for kernel in kernels))
    return (moved[1] - moved[0]) / (2000 * cache_bytes), len(kernels)


@pytest.fixture(scope="module")
def gpt2(tmp_path_factory):
    path = tmp_path_factory.mktemp("gpt2") / "decoder.onnx"
    Gpt2().export(path)
    return path


@pytest.mark.parametrize(("engine", "count"), [("cpu", 70), ("sim:sm_90", 5)])
def test_interleaved_sequences_of_llama(engine, count):
    proto = onnx_llama.llama()
    model, session = model_of(proto, engine, state=DECODER, size_classes=False), session_of(proto)
    prompts = [[14], [1], [13, 4]]
    pairs = [
        Pair(model.new_state(), session, DECODER, onnx_llama.empty_caches(len(lengths)))
        for lengths in prompts
    ]
    for calls in zip(*(onnx_llama.steps(lengths, count) for lengths in prompts), strict=True):
        for pair, inputs in zip(pairs, calls, strict=True):
            pair.step(**inputs)
    for pair in pairs[:2]:  # What a cache holds after a shorter row's last key is not defined.
        pair.check_tensors()


def test_llama_with_a_cache_that_has_room():
    proto, caches = onnx_llama.llama(), onnx_llama.empty_caches(1, 12)
    state = model_of(proto, state=DECODER, size_classes=False).new_state(past=12)
    pair = Pair(state, session_of(proto), DECODER, caches)
    for inputs in onnx_llama.steps([9], 8):
        pair.step(**inputs)
    pair.check_tensors()


@pytest.mark.parametrize(("engine", "count"), [("cpu", 40), ("sim:sm_90", 3)])
def test_gpt2_and_a_copy_that_goes_another_way(gpt2, engine, count):
    model = frit.load(gpt2, engine, state=DECODER, size_classes=engine == "cpu")
    pairs = [Pair(model.new_state(), session_of(onnx.load(gpt2)), DECODER, Gpt2().empty_caches(2))]
    past = 0
    for length in 12, 3, *[1] * count:
        for pair in pairs:
            pair.step(**step(RANDOM.integers(100, size=(2, length)), past))
        if past == 12:
            pairs.append(pairs[0].copy())
        past += length
    for pair in pairs:
        pair.check_tensors()


@pytest.mark.parametrize("target", ["avx2", "sm_90"])
@pytest.mark.parametrize("name", ["llama", "gpt2"])
def test_a_step_does_not_copy_the_cache(gpt2, name, target):
    proto = onnx_llama.llama() if name == "llama" else onnx.load(gpt2)
    heads = onnx_llama.SHARED_HEADS if name == "llama" else Gpt2.heads
    graph, dims = model_of(proto).graph(), {"batch": 1, "length": 1}
    row_bytes = len(DECODER) * heads * onnx_llama.HEAD * 4
    passes, kernels = cache_traffic(graph, DECODER, dims, row_bytes, target)
    passes_by_hand, kernels_by_hand = cache_traffic(graph, {}, dims, row_bytes, target)
    assert 1 <= passes < 1.1  # Attention reads it once.
    assert passes_by_hand >= 3
    assert kernels <= min(kernels_by_hand, 23)


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("kept", "statements", "start", "kernels"),
    [
        ("b, 4", "next = Tanh(sum)  sum = Add(old, x)", (3, 4), 1),
        ("other, 4", "next = Sub(x, old)", (3, 4), 1),
        ("past, 4", "next = Concat<axis=0>(old, x, x)", (0, 4), 3),
        ("b, past", "next = Concat<axis=1>(old, x)", (3, 0), 2),
        ("other, past", "next = Concat<axis=1>(old, x)", (3, 0), 2),
        ("past, 4", "next = Concat<axis=0>(x, old)", (0, 4), 1),
        (
            "past, 4",
            """all = Concat<axis=0>(old, x)  first = Constant<value_ints=[-7]>()
               end = Constant<value_ints=[99]>()  next = Slice(all, first, end)""",
            (0, 4),
            2,
        ),
        (
            "past, 4",
            """sum = ReduceSumSquare(old)  root = Sqrt(sum)  sign = Tanh(root)  rows = Add(x, sign)
               next = Concat<axis=0>(old, rows)""",
            (0, 4),
            3,
        ),
    ],
    ids=["same", "unnamed", "rows", "columns", "other names", "front", "window", "read"],
)
def test_each_kind_of_tie(engine, kept, statements, start, kernels):
    proto = parse(f"""g (float[b, 4] x, float[{kept}] old) => (y, next) {{
        {statements}  y = ReduceSumSquare(next) }}""")
    ties = {"next": "old"}
    model = frit.Executable(model_of(proto).graph(), engine, state=ties, size_classes=False)
    state = model.new_state(**({"other": 3} if kept == "other, past" else {}))
    pair = Pair(state, session_of(proto), ties, {"old": np.zeros(start, np.float32)})
    for _ in range(13):
        pair.step(x=floats(3, 4))
    pair.check_tensors()
    assert engine != "cpu" or model.kernel_count == kernels


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float64", "complex64", "complex128"])
def test_rows_of_any_type(engine, dtype):
    graph = frit.Graph()
    x, old = (graph.input(name, dtype, [2, graph.symbol(f"{name}_n"), 3]) for name in ("x", "old"))
    graph.output("next", graph.apply("concat", old, x, axis=1))
    state = frit.Executable(graph, engine, state={"next": "old"}).new_state()
    chunks = [RANDOM.integers(3, size=(2, length, 3)).astype(dtype) for length in (5, 0, 1, 70, 2)]
    for chunk in chunks:
        state(chunk)
    np.testing.assert_array_equal(state["old"], np.concatenate(chunks, 1), strict=True)


@pytest.mark.parametrize("engine", ENGINES)
def test_an_lstm_in_a_branch(engine):
    proto = parse("""g (float[n, ?, 3] x, bool listens, float[1, ?, 5] h, float[1, ?, 5] c)
        => (y, hn, cn) {
        hn, cn = If(listens) <
            then_branch = a () => (h1, c1) { all, h1, c1 = LSTM<hidden_size=5>(x, w, r, , , h, c) },
            else_branch = b () => (h2, c2) { h2 = Neg(h)  c2 = Identity(c) }>
        y = Add(hn, cn) }""")
    for name, shape in ("w", (1, 20, 3)), ("r", (1, 20, 5)):
        proto.graph.initializer.append(onnx.numpy_helper.from_array(floats(*shape) / 2, name))
    ties = {"hn": "h", "cn": "c"}
    model, pairs = model_of(proto, engine, state=ties), {}
    for batch in 1, 3:
        start = {"h": floats(1, batch, 5), "c": floats(1, batch, 5)}
        pairs[batch] = Pair(model.new_state(start), session_of(proto), ties, start)
    for turn, batch in itertools.product(range(8), pairs):
        pairs[batch].step(x=floats(1 + turn % 3, batch, 3), listens=np.array(turn % 4 != 1))
    for pair in pairs.values():
        pair.check_tensors()


def test_a_variant_serves_a_state():
    """The base graph adds equal shapes. A row that is broadcast needs another."""
    proto = parse("""g (float[n, 4] x, float[m, 4] bias, float[past, 4] old) => (y, next) {
        rows = Add(x, bias)  next = Concat<axis=0>(old, rows)  y = ReduceSum(next) }""")
    ties = {"next": "old"}
    state = model_of(proto, state=ties).new_state()
    pair = Pair(state, session_of(proto), ties, {"old": floats(0, 4)})
    for rows, biases in [(3, 3), (9, 1), (1, 6), (2, 2)] * 2:
        pair.step(x=floats(rows, 4), bias=floats(biases, 4))
    pair.check_tensors()


BROADCAST_IN_A_BRANCH = """
g (float[b, n] x, float[b, m] bias, bool adds, float[b, past] old) => (y, next) {
    next = Concat<axis=1>(old, x)
    y = If(adds) <then_branch = t () => (sum) { sum = Add(x, bias) },
                  else_branch = e () => (all) { all = Neg(next) }> }"""


@pytest.mark.parametrize("engine", ENGINES)
def test_a_size_of_one_broadcasts_in_a_branch(engine):
    proto, ties = parse(BROADCAST_IN_A_BRANCH), {"next": "old"}
    state = model_of(proto, engine, state=ties, size_classes=False).new_state()
    pair = Pair(state, session_of(proto), ties, {"old": floats(2, 0)})
    for rows, biases, adds in [(3, 1, True), (3, 3, True), (2, 5, False), (9, 1, True)] * 2:
        pair.step(x=floats(2, rows), bias=floats(2, biases), adds=np.array(adds))
    with pytest.raises(frit.Error, match="sizes n and m differ"):
        state(floats(2, 3), floats(2, 2), np.array(True))
    pair.check_tensors()


def test_a_queued_run_that_a_branch_does_not_fit_loses_nothing():
    stream = frit.Stream(flags=frit.Stream.Flags.out_of_order)
    state = model_of(parse(BROADCAST_IN_A_BRANCH), state={"next": "old"}).new_state()
    x = floats(2, 3)
    state(x, x, np.array(True))
    state.submit(stream, [x, floats(2, 2), np.array(True)], outputs=[np.empty_like(x)])
    with pytest.raises(frit.Error, match="sizes n and m differ"):
        stream.wait()
    np.testing.assert_array_equal(state["old"], x)


def graph_of(statements):
    return frit.Graph.parse("frit 1\n" + statements)


# Rows of a table are looked up, so that a run can fail once it has started.
LOOKUPS = """
size n
size past
input ids: i64[n]
input seen: i64[past]
input total: i64[]
table: i64[3] = prim.constant(values=[10, 200, 3000])
found = index(table, ids)
joined = concat(seen, found, axis=0)
output all = joined
output next = add(total, sum(found))
output largest = amax(joined)
"""


def lookups(engine="cpu", **options):
    ties = {"all": "seen", "next": "total"}
    return frit.Executable(graph_of(LOOKUPS), engine, state=ties, **options)


def ids(*numbers):
    return np.int64(numbers)


def held(state):
    return [state[name].tolist() for name in state.names]


@pytest.mark.parametrize("engine", ENGINES)
def test_reading_setting_and_resetting(engine):
    state = lookups(engine).new_state({"total": np.array(5)})
    assert state.names == ("seen", "total")
    assert [[each.name for each in side] for side in (state.inputs, state.outputs)] == [
        ["ids"],
        ["largest"],
    ]
    assert held(state) == [[], 5]
    assert (state(ids(1, 2, 0)), held(state)) == (3000, [[200, 3000, 10], 3215])
    state["seen"][:] = 0  # It is a copy.
    given = state["seen"][::-2]
    state["seen"] = given
    given[:] = 0
    assert (state(ids=ids(0)), held(state)) == (200, [[10, 200, 10], 3225])
    state.reset()
    assert (state(ids(0)), held(state)) == (10, [[10], 10])


@pytest.mark.parametrize("engine", ENGINES)
def test_a_refused_run_changes_nothing_and_a_failed_one_loses_what_it_writes(engine):
    state = lookups(engine).new_state()
    state(ids(1))
    with pytest.raises(frit.Error, match="input 'ids' must be i64"):
        state(floats(2))
    with pytest.raises(frit.Error, match="output 'largest' must be i64"):
        state.submit(frit.Stream(engine), [ids(*[0] * 40)], outputs=[floats(2)])
    assert held(state) == [[200], 200]

    with pytest.raises(frit.Error, match="index 7 is out of range"):
        state(ids(0, 7))
    for use in lambda: state(ids(0)), lambda: state["seen"], lambda: state.copy()["seen"]:
        with pytest.raises(frit.Error, match="the state has lost 'seen', since a run failed"):
            use()
    state["seen"] = ids(200)
    assert (state(ids(0)), held(state)) == (200, [[200, 10], 210])


def test_runs_in_the_background_keep_their_order_and_report_failures():
    stream = frit.Stream(flags=frit.Stream.Flags.out_of_order)
    model = lookups()
    states = [model.new_state() for _ in range(3)]
    for turn, (number, state) in itertools.product(range(20), enumerate(states)):
        last = state.submit(stream, [ids((turn + number) % 3)])
    assert np.asarray(last.outputs[0]) == 3000
    for number, state in enumerate(states):
        rows = [[10, 200, 3000][(turn + number) % 3] for turn in range(20)]
        assert held(state) == [rows, sum(rows)]

    state.submit(stream, [ids(3)])
    with pytest.raises(frit.Error, match="has lost 'seen'"):
        state.submit(stream, [ids(0)])
    with pytest.raises(frit.Error, match="index 3 is out of range"):
        stream.wait()
    assert state["total"] == sum(rows)


def test_a_state_serves_one_call_at_a_time():
    """The engine's allocator holds up a run, while another thread tries the state."""
    refusals = []

    def intrude():
        try:
            state.reset()
        except frit.Error as error:
            refusals.append(str(error))

    def allocate(size):
        other = threading.Thread(target=intrude)
        other.start()
        other.join()
        return np.empty(size, np.uint8)

    state = lookups(frit.Engine("cpu", allocator=allocate)).new_state()
    assert (state(ids(2)), held(state)) == (3000, [[3000], 3000])
    assert refusals and all("the state is in use by another call" in each for each in refusals)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_cache_of_one_size_is_patched_in_place(engine):
    graph = graph_of("""
        input cache: f32[500, 8]
        input row: f32[1, 8]
        input place: i64[1]
        input weight: f32[8]
        input count: f32[]
        output next = set_index(cache, mul(row, weight), place)
        output counted = add(count, 1) reuses=count
    """)
    options = {"state": {"next": "cache"}}
    (kernel, _) = sorted(graph.explain(**options)["kernels"], key=lambda each: -each["bytes"])
    assert kernel["bytes"] < 200
    weight, count, expected = floats(8), np.zeros((), np.float32), np.zeros((500, 8), np.float32)
    state = frit.Executable(graph, engine, frozen={"weight": weight}, **options).new_state()
    for place in 3, 499, 3:
        row = floats(1, 8)
        assert state(row, ids(place), count=count) is count
        expected[place] = row * weight
    np.testing.assert_array_equal(state["cache"], expected)
    assert count == 3


@pytest.mark.parametrize("engine", ENGINES)
def test_a_length_that_the_run_computes(engine):
    graph = frit.Graph()
    x, old = (graph.input(name, "i64", [graph.symbol(f"{name}_n")]) for name in ("x", "old"))
    positive = graph.apply("compress", x, x > 0, axis=0)
    graph.output("next", graph.apply("concat", old, positive, axis=0))
    state = frit.Executable(graph, engine, state={"next": "old"}).new_state()
    for chunk in ids(1, -2, 3), ids(-1), ids(4, 5):
        assert state(chunk) == ()
    assert state["old"].tolist() == [1, 3, 4, 5]


@pytest.mark.parametrize(
    ("target", "options"), [("", {}), ("sm_90", {}), ("", {"hints": {"n": 1}})]
)
def test_a_saved_executable_keeps_its_ties(tmp_path, target, options):
    """Code for another target, or other hints, make the load compile the graph again."""
    path = tmp_path / "lookups.fritx"
    frit.save(graph_of(LOOKUPS), path, target=target, state={"all": "seen", "next": "total"})
    state = frit.load(path, **options).new_state()
    for _ in range(20):
        state(ids(0, 1))
    assert held(state) == [[10, 200] * 20, 4200]


@pytest.mark.parametrize(
    ("ties", "message"),
    [
        ({"al": "seen"}, "there is no output 'al' to tie; did you mean 'all'"),
        ({"all": "sean"}, "there is no input 'sean' to tie; did you mean 'seen'"),
        ({"next": "total", "largest": "total"}, "two outputs are tied to input 'total'"),
        ({"all": "total"}, r"output 'all' cannot be tied to input 'total': it is i64\[n \+ past\]"),
    ],
)
def test_wrong_ties(ties, message):
    with pytest.raises(frit.Error, match=message):
        frit.Executable(graph_of(LOOKUPS), state=ties)


def test_a_wrong_tie_fails_the_load(gpt2):
    with pytest.raises(frit.Error, match="there is no input 'past' to tie"):
        frit.load(gpt2, state={"present.0.key": "past"})


def test_a_size_that_should_not_have_started_empty():
    proto = parse("""g (float[b, 4] x, float[rows, past] old) => (y, next) {
        next = Concat<axis=1>(old, old)  y = MatMul(x, old) }""")
    with pytest.raises(frit.Error, match=r"name its sizes \[rows, past\] for the state"):
        model_of(proto, state={"next": "old"}).new_state(rows=3)(floats(2, 4))


def test_misuse():
    model = lookups()
    with pytest.raises(frit.Error, match="tied to inputs: make a state, and run that"):
        model(ids(0), ids(), np.array(0))
    with pytest.raises(frit.Error, match="the executable has no state"):
        frit.Executable(graph_of(LOOKUPS)).new_state()
    with pytest.raises(frit.Error, match="the graph has no size 'batch'"):
        model.new_state(batch=1)
    with pytest.raises(frit.Error, match="the state has no tensor 'ids'"):
        model.new_state({"ids": ids(1)})
    with pytest.raises(frit.Error, match=r"must be i64\[past\], but is given f32\[2\]"):
        model.new_state({"seen": floats(2)})
    with pytest.raises(frit.Error, match="the stream is on sim:sm_90"):
        model.new_state().submit(frit.Stream("sim:sm_90"), [ids(0)])
    with pytest.raises(frit.Error, match="the input is frozen"):
        lookups(frozen={"total": np.array(0)})

    decaying = graph_of("size n\ninput h: f32[n]\noutput next = cos(h)")
    model = frit.Executable(decaying, state={"next": "h"})
    with pytest.raises(frit.Error, match="nothing determines the size n of 'h' in the state"):
        model.new_state()()
    state = model.new_state(n=2)
    assert (state(), held(state)) == ((), [[1, 1]])
