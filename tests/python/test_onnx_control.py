"""ONNX's If, Loop and Scan, its sequences, and sizes that depend on data, against onnxruntime."""

import numpy as np
import onnx
import onnx.parser
import pytest

import frit
from onnx_harness import check_model, compile_model, onnxruntime_session

RANDOM = np.random.default_rng(3)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def model_of(graph, opset=18, **constants):
    model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]> g {graph}')
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def calls(*inputs):
    return [[np.asarray(x) for x in call] for call in inputs]


@pytest.mark.parametrize("where", ["cpu", "sim:sm_90"])
def test_an_if_on_data_gives_values_of_different_sizes(where):
    model = model_of("""(float[n, 4] x, bool c) => (y) {
        e = Exp(x)
        y = If(c) <then_branch = a () => (t) { t = Concat<axis = 0>(e, x) },
                   else_branch = b () => (u) { u = Neg(e) }> }""")
    inputs = calls((floats(3, 4), True), (floats(5, 4), False), (floats(0, 4), True))
    assert check_model(model, *inputs, where=where) == 5


def test_an_if_on_sizes_is_one_graph_for_both_cases():
    model = model_of(
        """(float[n] x) => (y) {
        size = Size(x)  c = Greater(size, three)
        y = If(c) <then_branch = a () => (t) { t = Gather(x, three) },
                   else_branch = b () => (u) { u = ReduceSum<keepdims = 0>(x) }> }""",
        three=3,
    )
    assert check_model(model, [floats(2)], [floats(9)]) == 3


def test_a_size_of_one_broadcasts_inside_a_branch():
    model = model_of("""(float[n] x, float[m] z, bool c) => (y) {
        y = If(c) <then_branch = a () => (t) { t = Add(x, z) },
                   else_branch = b () => (u) { u = Neg(x) }> }""")
    loaded = frit.onnx.Model(model.SerializeToString())
    x = floats(5)
    for z, c in [(floats(5), True), (floats(1), True), (floats(3), False), (floats(1), True)]:
        np.testing.assert_array_equal(loaded(x, z, np.array(c)), x + z if c else -x)
    with pytest.raises(frit.Error, match="sizes n and m differ"):
        loaded(x, floats(3), np.array(True))


def test_branches_of_different_ranks_cannot_depend_on_data():
    model = model_of(
        """(float[2, 3] x) => (y) {
        total = ReduceSum<keepdims = 0>(x)  c = Greater(total, zero)
        y = If(c) <then_branch = a () => (t) { t = Identity(x) },
                   else_branch = b () => (u) { u = Identity(total) }> }""",
        zero=np.float32(0),
    )
    with pytest.raises(frit.Error, match=r"If node 'y': its branches give f32\[2, 3\] and f32\[\]"):
        compile_model(model)


@pytest.mark.parametrize("where", ["cpu", "sim:sm_90"])
def test_a_loop_ends_by_its_count_or_its_condition(where):
    model = model_of(
        """(int64 count, bool starts, float[n] x) => (last, sums) {
        last, sums = Loop(count, starts, x) <body = b (int64 i, bool c, v) => (more, w, s) {
            w = Concat<axis = 0>(v, x)  s = ReduceSum<keepdims = 0>(w)
            more = Less(s, limit) }> }""",
        limit=np.float32(20),
    )
    ones = np.ones(3, np.float32)
    inputs = calls(
        (2, True, ones), (100, True, ones), (2**63 - 1, True, ones), (1, True, floats(7))
    )
    assert check_model(model, *inputs, where=where) == 6
    last, sums = compile_model(model, where)(5, False, ones)
    assert (last.tolist(), sums.shape) == ([1, 1, 1], (0,))


def test_a_loop_whose_iterations_differ_in_rank_is_written_out():
    model = model_of(
        """(float[n] x) => (y) {
        y = Loop(three, , x) <body = b (int64 i, bool c, v) => (more, w) {
            more = Identity(c)  w = Unsqueeze(v, zero) }> }""",
        three=3,
        zero=[0],
    )
    x = floats(4)
    program = compile_model(model)
    np.testing.assert_array_equal(program(x), x[None, None, None], strict=True)
    assert program.kernel_count == 1


def test_a_scan_follows_its_axes_and_directions():
    model = model_of("""(float[2] start, float[2, n] a, float[n, 2] b) => (last, all) {
        last, all = Scan<num_scan_inputs = 2, scan_input_axes = [1, 0], scan_output_axes = [1],
                         scan_input_directions = [0, 1], scan_output_directions = [1],
                         body = s (float[2] h, float[2] p, float[2] q) => (float[2] g, float[2] o) {
            m = Mul(h, p)  g = Add(m, q)  o = Identity(g) }>(start, a, b) }""")
    inputs = [(floats(2), floats(2, n), floats(n, 2)) for n in (1, 6)]
    assert check_model(model, *inputs) == 4


SIZES_FROM_INPUTS = {
    "(float[n, 6] x, int64[3] s) => (y) { y = Reshape(x, s) }": [
        (floats(4, 6), shape) for shape in ([2, 3, 4], [0, -1, 2], [-1, 0, 1], [1, 1, -1])
    ],
    "(float[n] x, int64[1] a, int64[1] b) => (y) { y = Slice(x, a, b) }": [
        (floats(9), [a], [b]) for a, b in [(2, 5), (-4, 2**63 - 1), (7, 3), (-(2**63), -1)]
    ],
    "(float[n] x, int64[1] k) => (y, z) { y, z = TopK(x, k) }": [
        (floats(40), [k]) for k in (0, 3, 40)
    ],
    "(float[1, n] x, int64[2] s) => (y) { y = Expand(x, s) }": [
        (floats(1, 3), shape) for shape in ([4, 3], [2, 1], [0, 3])
    ],
    "(float[n] x, int64[2] p) => (y) { y = Pad(x, p) }": [
        (floats(5), pads) for pads in ([1, 2], [-1, 0])
    ],
    "(int64 a, int64 b, int64 c) => (y) { y = Range(a, b, c) }": [(1, 9, 3), (9, 0, -2), (3, 1, 1)],
    "(float a, float b, float c) => (y) { y = Range(a, b, c) }": [np.float32([0.5, 3, 0.75])],
}


@pytest.mark.parametrize("graph", SIZES_FROM_INPUTS)
def test_sizes_that_inputs_give_need_one_compile(graph):
    assert check_model(model_of(graph), *calls(*SIZES_FROM_INPUTS[graph])) <= 4


def test_a_size_out_of_range_names_its_node():
    program = compile_model(model_of("(int64[2] s) => (y) { y = ConstantOfShape(s) }"))
    with pytest.raises(frit.Error, match=r"y: .* is negative"):
        program(np.array([2, -3]))
    with pytest.raises(frit.Error, match=r"y: the shape .* is too large"):
        program(np.array([2**30, 2**30]))


def collecting(body, after="y = ConcatFromSequence<axis = 0>(all)", start="SequenceEmpty()"):
    """A loop over the rows of x, whose `body` makes the sequence `more` from `some` and `row`."""
    graph = f"""(float[n, 8] x) => (y) {{
        shape = Shape(x)  count = Gather(shape, zero)  first = Gather(x, zero)  start = {start}
        all = Loop(count, , start) <body = b (int64 i, bool c, some) => (goes_on, more) {{
            goes_on = Identity(c)  row = Gather(x, i)  {body} }}>
        {after} }}"""
    return model_of(graph, zero=0, last=-1, nought=np.float32(0))


LOOPS_ON_SEQUENCES = {
    "stacks two for each row": (
        collecting(
            "e = Exp(row)  one = SequenceInsert(some, row)  more = SequenceInsert(one, e)",
            "y = ConcatFromSequence<axis = 1, new_axis = 1>(all)",
            "SequenceConstruct(first)",
        ),
        2,
    ),
    "reads the latest": (
        collecting(
            "h = SequenceAt(some, last)  g = Add(h, row)  more = SequenceInsert(some, g)",
            start="SequenceConstruct(first)",
        ),
        3,
    ),
    "appends to some rows": (
        collecting("""
            total = ReduceSum<keepdims = 0>(row)  keeps = Greater(total, nought)
            more = If(keeps) <then_branch = a () => (t) { t = SequenceInsert(some, row) },
                              else_branch = b () => (u) { u = Identity(some) }>"""),
        5,
    ),
    "joins rows of several lengths": (
        collecting("""
            mask = Greater(row, nought)  kept = Compress(row, mask)
            more = SequenceInsert(some, kept)"""),
        6,
    ),
}


@pytest.mark.parametrize("name", LOOPS_ON_SEQUENCES)
def test_a_loop_on_a_sequence(name):
    model, kernels = LOOPS_ON_SEQUENCES[name]
    assert check_model(model, [abs(floats(1, 8))], [floats(9, 8)]) == kernels


def test_a_split_into_a_dynamic_number_of_parts():
    model = model_of(
        """(float[n, 4] x, int64 i) => (y, count) {
        rows = SplitToSequence<keepdims = 0>(x)  y = SequenceAt(rows, i)
        count = SequenceLength(rows) }"""
    )
    assert check_model(model, *calls((floats(5, 4), 3), (floats(2, 4), -2))) == 3


def test_sequences_of_a_known_length_leave_no_trace():
    model = model_of(
        """(float[n, 6] x) => (y, count) {
        parts = SplitToSequence<axis = 1>(x, four)  last = SequenceAt(parts, end)
        fewer = SequenceErase(parts)  more = SequenceInsert(fewer, last, front)
        maybe = Optional(more)  same = OptionalGetElement(maybe)
        y = ConcatFromSequence<axis = 1>(same)  count = SequenceLength(same) }""",
        four=4,
        end=-1,
        front=0,
    )
    assert check_model(model, [floats(3, 6)]) == 2


def test_a_saved_model_keeps_its_loop(tmp_path):
    model = model_of("""(int64 count, float[n] x) => (y) {
        y = Loop(count, , x) <body = b (int64 i, bool c, float[n] v) => (more, w) {
            more = Identity(c)  w = Sin(v) }> }""")
    onnx.save(model, tmp_path / "model.onnx")
    frit.save(frit.onnx.Model(tmp_path / "model.onnx").graph(), tmp_path / "model.fritx")
    count, x = np.array(4), floats(9)
    (expected,) = onnxruntime_session(model).run(None, {"count": count, "x": x})
    np.testing.assert_allclose(frit.load(tmp_path / "model.fritx")(count, x), expected, 1e-5)


def check_variants(model, *inputs):
    """Each call may have a graph of its own."""
    loaded, other = frit.onnx.Model(model.SerializeToString()), onnxruntime_session(model)
    for call in calls(*inputs):
        (expected,) = other.run(None, dict(zip(loaded.input_names, call, strict=True)))
        np.testing.assert_array_equal(loaded(*call), expected, strict=True)


def test_a_broadcast_in_a_subgraph_may_change_the_shape_of_an_output():
    branch = model_of("""(float[n] x, float[m] z, bool c) => (y) {
        y = If(c) <then_branch = a () => (t) { t = Add(x, z) },
                   else_branch = b () => (u) { u = Neg(x) }> }""")
    loop = model_of("""(float[n] x, float[m] z, int64 count) => (y) {
        y = Loop(count, , x) <body = b (int64 i, bool c, v) => (more, w) {
            more = Identity(c)  w = Add(v, z) }> }""")
    sizes = [(3, 3), (1, 3), (3, 1), (1, 0)]
    check_variants(branch, *((floats(n), floats(m), c) for n, m in sizes for c in (True, False)))
    check_variants(loop, *((floats(n), floats(m), count) for n, m in sizes for count in (2, 0)))


def test_a_rank_that_follows_from_a_given_shape_has_variants():
    model = model_of("(float[6] x, int64[2] shape) => (y) { t = Reshape(x, shape) y = Squeeze(t) }")
    check_variants(model, *((floats(6), shape) for shape in ([2, 3], [1, 6], [6, 1])))


def test_a_squeeze_takes_the_number_of_hits_not_to_be_one():
    model = model_of("(float[n] x) => (y) { hits = NonZero(x)  y = Squeeze(hits) }")
    check_model(model, [floats(5)], [floats(0)])
    with pytest.raises(frit.Error, match="only for calls where it is false that size count is 1"):
        compile_model(model)(floats(1))


def test_a_loop_that_would_change_a_rank_may_have_no_iteration():
    model = model_of(
        """(float[n] x, int64 count) => (y) {
        y = Loop(count, , zero) <body = b (int64 i, bool c, v) => (more, w) {
            more = Identity(c)  w = Add(v, x) }> }""",
        zero=np.float32(0),
    )
    check_variants(model, (floats(4), 2), (floats(4), 0))


@pytest.mark.parametrize(
    ("nodes", "shape", "sizes", "message"),
    [
        ("y = Expand(x, s)", (2, 3), [2, 2], "does not broadcast"),
        ("y = Expand(x, s)", (2, 3), [0, 3], "does not broadcast"),
        ("y = Reshape(x, s)", (1, 1), [-1, -1], "could be any size"),
        ("y = Reshape(x, s)", (0, 3), [0, -1], "could be any size"),
        ("y = Tile(x, s)", (0, 3), [-1, 1], "repeats"),
        ("y = Resize(x, , , s)", (2, 3), [-1, 3], "a size would be"),
        ("a = Gather(s, i)  b = Gather(s, j)  y = Range(a, b, a)", (1, 1), [0, 3], "step is 0"),
        ("m = ReduceMin<keepdims = 0>(s)  y = HannWindow(m)", (1, 1), [-1, 3], "is negative"),
    ],
)
def test_bad_sizes_fail_the_run_that_reads_them(nodes, shape, sizes, message):
    program = compile_model(model_of(f"(float[n, k] x, int64[2] s) => (y) {{ {nodes} }}", i=0, j=1))
    with pytest.raises(frit.Error, match=message):
        program(floats(*shape), np.array(sizes))


@pytest.mark.parametrize(
    ("nodes", "factor", "count"),
    [
        ("j = Cast<to = 6>(i)  p = Mul(j, factor)", np.int32(1103515245), 30),
        ("j = Mul(i, factor)  p = Cast<to = 1>(j)", np.int64(1000001), 40),
    ],
)
def test_a_counter_wraps_and_rounds_as_the_model_says(nodes, factor, count):
    model = model_of(
        f"""(int64 count) => (y) {{
        y = Loop(count, , zero) <body = b (int64 i, bool c, v) => (more, w) {{
            more = Identity(c)  {nodes}  q = Cast<to = 7>(p)  w = Add(v, q) }}> }}""",
        zero=0,
        factor=factor,
    )
    check_variants(model, [count])


def test_a_loop_reads_a_sequence_of_different_sizes():
    model = model_of("""(float[n] x, float[m] z, int64 count) => (y) {
        e = Exp(x)  all = SequenceConstruct(x, z, e)
        y = Loop(count, , x) <body = b (int64 i, bool c, v) => (more, w) {
            more = Identity(c)  entry = SequenceAt(all, i)  w = Concat<axis = 0>(v, entry) }> }""")
    check_model(model, *calls(*((floats(2), floats(5), count) for count in range(4))))


def test_a_scale_may_keep_a_computed_size():
    model = model_of(
        """(float[2, n] x, bool[n] kept) => (y) {
        t = Compress<axis = 1>(x, kept)  y = Resize<mode = "linear">(t, , scales) }""",
        scales=np.float32([1, 1.2]),
    )
    check_model(model, *([floats(2, 9), np.arange(9) < count] for count in (1, 3, 9)))
