"""Calls of an ONNX model that need another graph than the usual one, against onnxruntime."""

import threading

import numpy as np
import onnx
import pytest

import frit
from test_onnx import check, floats, integers, load, parse

ADD = "g (float[b, 5] x, float[rows, 5] mask) => (y) { y = Add(x, mask) }"


def model_of(text, **constants):
    model = parse(text)
    for name, value in constants.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
    return model


def saved(folder, **options):
    frit.save(frit.Graph.load(folder / "model.onnx"), folder / "model.fritx", **options)
    return frit.load(folder / "model.fritx")


def base_alone(folder):
    """As frit::runtime would have it."""
    return frit.Executable(frit.Graph.parse(str(frit.Graph.load(folder / "model.onnx"))))


def test_a_dynamic_size_of_one_broadcasts(tmp_path, compiles):
    program = load(model := parse(ADD), tmp_path)
    (tmp_path / "model.onnx").write_bytes(b"something else")
    for b, rows in (3, 3), (1, 1), (3, 1), (7, 1), (1, 4), (1, 2), (0, 1), (2, 2):
        check(program, model, x=floats(b, 5), mask=floats(rows, 5))
    assert compiles() == 3
    assert program.variant(floats(3, 5), floats(1, 5)).kernel_count == 1
    with pytest.raises(frit.Error, match=r"sizes b and rows differ \(b = 3 .*rows = 2"):
        program(floats(3, 5), floats(2, 5))
    with pytest.raises(frit.Error, match=r"input 'x' must be f32\[b, 5\]"):
        program(floats(3, 4), floats(1, 5))
    assert compiles() == 0


@pytest.mark.parametrize(
    "node",
    [
        "MatMul(x, z)",
        'Einsum<equation = "...ij,...jk->...ik">(x, z)',
        "Where(flag, x, z)",
        "Expand(x, shape)",
        "Max(x, z, x)",
    ],
)
def test_each_op_broadcasts_a_dynamic_one(tmp_path, node):
    model = parse(f"""g (float[a, 3, 3] x, float[b, 3, 3] z) => (y) {{
        flag = Less(z, z)  shape = Shape(z)  y = {node} }}""")
    program = load(model, tmp_path)
    for a, b in (1, 4), (4, 1), (4, 4):
        check(program, model, x=floats(a, 3, 3), z=floats(b, 3, 3))


def test_a_computed_size_of_one_broadcasts(tmp_path):
    text = "g (float[a] x, float[b] z) => (y) { rest = Slice(x, one, end)  y = Mul(rest, z) }"
    program = load(model := model_of(text, one=[1], end=[99]), tmp_path)
    for a, b in (2, 4), (5, 4), (5, 1):
        check(program, model, x=floats(a), z=floats(b))


def test_a_slice_of_one_element_broadcasts_in_the_base_graph(tmp_path):
    text = "g (float[b, n, 4] x) => (y) { t = Slice(x, zero, one, one)  y = Sub(x, t) }"
    load(model := model_of(text, zero=[0], one=[1]), tmp_path)
    program = base_alone(tmp_path)
    for shape in (2, 6, 4), (1, 9, 4), (2, 1, 4), (2, 0, 4):
        check(program, model, x=floats(*shape))
    assert program.kernel_count == 1


def test_dimensions_that_share_a_name_may_differ(tmp_path, compiles):
    model = parse("g (float[None, 3, None, None] x) => (y) { y = Relu(x) }")
    program = load(model, tmp_path)
    for shape in (1, 3, 4, 6), (2, 3, 7, 5), (2, 3, 2, 2), (1, 3, 4, 4), (3, 3, 2, 2):
        check(program, model, x=floats(*shape))
    assert compiles() == 3


def test_an_unread_input_has_sizes_of_its_own(tmp_path):
    load(model := parse("g (float[n] x, float[n] past) => (y) { y = Relu(x) }"), tmp_path)
    check(base_alone(tmp_path), model, x=floats(3), past=floats(0))


def test_an_input_with_a_default_may_be_given(tmp_path, compiles):
    text = (
        "g (float[n] x, float gain, int64[1] times) => (y) { t = Mul(x, gain)  y = Tile(t, times) }"
    )
    model = model_of(text, gain=np.float32(2), times=[1])
    program = load(model, tmp_path)
    assert (program.input_names, program.optional_inputs) == (("x",), ("gain", "times"))
    for gain in 3, 4:
        check(program, model, x=floats(5), gain=np.array(gain, np.float32))
        check(program, model, x=floats(5))
    assert compiles() == 2
    for times in 2, 3, 2:
        check(program, model, times=integers(times), x=floats(4))
    assert compiles() == 1
    np.testing.assert_array_equal(program(x := floats(3), gain=0.5), x / 2)
    with pytest.raises(frit.Error, match="'gian' is no input or symbol"):
        program(x, gian=1)
    feed = {"gain": np.array(3, np.float32), "x": x}
    np.testing.assert_array_equal(frit.onnx.backend.prepare(model).run(feed).y, x * 3)


def test_a_saved_model_serves_its_unusual_calls(tmp_path):
    model = model_of(
        """g (float[b, 500] x, float[rows, 500] mask, float gain) => (y) {
            s = Add(x, mask)  t = local.Scaled<by = 0.5>(s, weights)
            size = Size(x)  is_long = Greater(size, limit)
            u = If(is_long) <then_branch = a () => (p) { p = Transpose<perm = [1, 0]>(t) },
                             else_branch = b () => (q) { q = Neg(t) }>
            y = Mul(u, gain) }
        <domain: "local", opset_import: ["": 21]>
        Scaled<by>(v, w) => (r) { m = Mul(v, w)  r = LeakyRelu<alpha: float = @by>(m) }""",
        gain=np.float32(2),
        weights=floats(500),
        limit=1000,
    )
    model.opset_import.append(onnx.helper.make_opsetid("local", 1))
    load(model, tmp_path)
    program = saved(tmp_path, dims={"b": 3})
    (tmp_path / "model.onnx").unlink()
    for rows in 3, 1:
        check(program, model, x=floats(3, 500), mask=floats(rows, 500))
    check(program, model, x=floats(3, 500), mask=floats(1, 500), gain=np.array(5, np.float32))
    with pytest.raises(frit.Error, match=r"input 'x' must be f32\[3, 500\]"):
        program(floats(2, 500), floats(1, 500))
    weights = onnx.numpy_helper.to_array(model.graph.initializer[1]).tobytes()
    assert (tmp_path / "model.fritx").read_bytes().count(weights) == 1


def test_compiles_for_each_value_of_an_axis(tmp_path, compiles):
    model = parse("g (float[n, 6] x, int64[1] axes) => (y) { y = ReduceSum(x, axes) }")
    program = load(model, tmp_path)
    for rows, axis, compiled in (2, 1, 1), (5, 1, 0), (2, 0, 1), (1, 1, 0):
        check(program, model, x=floats(rows, 6), axes=integers(axis))
        assert compiles() == compiled
    with pytest.raises(frit.Error, match="ReduceSum node 'y' depends on the value of input 'axes'"):
        program.graph()
    with pytest.raises(frit.Error, match=r"input 'x': it cannot have the shape \[2, 5\]"):
        program(floats(2, 5), integers(1))
    with pytest.raises(frit.Error, match=r"the model has the inputs \['x', 'axes'\]"):
        program(floats(2, 6))


def test_only_the_newest_variants_are_kept(tmp_path, compiles):
    text = "g (float[99] x, int64[1] step) => (y) { y = Slice(x, zero, end, zero, step) }"
    program, x = load(model_of(text, zero=[0], end=[99]), tmp_path), floats(99)
    for step in [*range(1, 67), 66, 3, 2]:
        np.testing.assert_array_equal(program(x, integers(step)), x[::step])
    assert compiles() == 67


def test_one_compile_serves_both_sides_of_a_branch(tmp_path, compiles):
    model = model_of(
        """g (float[n] x) => (float[n] y) {
            size = Size(x)
            is_long = Greater(size, three)
            y = If(is_long) <
                then_branch = long () => (float[n] a) { a = Exp(x) },
                else_branch = short () => (float[n] b) { b = Neg(x) }>
        }""",
        three=3,
    )
    program = load(model, tmp_path)
    for size in 2, 5, 3, 4, 0:
        check(program, model, x=floats(size))
    assert compiles() == 1
    check(base_alone(tmp_path), model, x=floats(5))


def test_the_base_graph_takes_the_branch_that_is_valid(tmp_path):
    """This is how PyTorch exports `squeeze(-1)`, and what follows needs the squeezed tensor."""
    model = model_of(
        """g (float[b, 4, t] x) => (y) {
            size = Shape<start = 2>(x)
            is_one = Equal(size, one)
            rows = If(is_one) <
                then_branch = p () => (a) { a = Squeeze(x, last) },
                else_branch = q () => (c) { c = Identity(x) }>
            y = Transpose<perm = [1, 0]>(rows)
        }""",
        one=[1],
        last=[2],
    )
    load(model, tmp_path)
    check(base_alone(tmp_path), model, x=floats(5, 4, 1))


def test_the_rank_of_an_output_follows_the_call(tmp_path, compiles):
    program = load(model := parse("g (float[b, n, 3] x) => (y) { y = Squeeze(x) }"), tmp_path)
    for shape in (1, 5, 3), (2, 5, 3), (1, 1, 3), (1, 7, 3), (4, 2, 3):
        x = floats(*shape)
        assert program(x).shape == x.squeeze().shape
        check(program, model, x=x)
    assert compiles() == 3


def test_a_size_that_no_formula_gives_is_read_by_the_run(tmp_path, compiles):
    model = parse("""g (float[n] x) => (y) {
        size = Shape(x)  real = Cast<to = 1>(size)  root = Sqrt(real)  side = Cast<to = 7>(root)
        shape = Concat<axis = 0>(side, side)  y = Reshape(x, shape) }""")
    program = load(model, tmp_path)
    for size in 9, 16, 9:
        check(program, model, x=floats(size))
    assert compiles() == 1


FLOAT_SIZES = [
    "a = Div(n, two)  r = Ceil(a)",
    "a = Div(n, three)  r = Floor(a)",
    "a = Sub(n, three)  b = Div(a, two)  c = Round(b)  r = Abs(c)",
    "a = Sub(three, n)  b = Div(a, two)  c = Floor(b)  r = Add(c, n)",
    "a = Mul(n, odd)  r = Identity(a)",
    "a = Mul(n, odd)  r = Ceil(a)",
    "a = Mul(n, third)  r = Floor(a)",
    "a = Div(n, odd)  r = Floor(a)",
]


@pytest.mark.parametrize("steps", FLOAT_SIZES)
def test_sizes_in_floats_are_formulas(tmp_path, compiles, steps):
    numbers = {"two": 2, "three": 3, "odd": 0.7, "third": 1 / 3}
    model = model_of(
        f"""g (float[0, length] x) => (y) {{
            size = Shape<start = 1>(x)  n = Cast<to = 1>(size)  {steps}  whole = Cast<to = 7>(r)
            shape = Concat<axis = 0>(zero, whole)  y = ConstantOfShape(shape) }}""",
        zero=[0],
        **{name: np.float32([value]) for name, value in numbers.items()},
    )
    program = load(model, tmp_path)
    for length in *range(45), 999, 1000, 100_001:
        check(program, model, x=floats(0, length))
    assert compiles() == 1
    for length in 2**24 + 1, 2**25 + 3:  # Here the floats round.
        check(program, model, x=floats(0, length))


def test_dims_fix_a_size_and_hints_plan_for_one(tmp_path, compiles):
    load(model := parse(ADD), tmp_path)
    compiles()
    program = frit.load(tmp_path / "model.onnx", dims={"rows": 1}, hints={"b": 3})
    assert (program.symbols, program.inputs[1].shape) == (("b",), (1, 5))
    check(program, model, x=floats(3, 5), mask=floats(1, 5))
    assert compiles() == 1
    with pytest.raises(frit.Error, match=r"input 'mask' must be f32\[1, 5\]"):
        program(floats(3, 5), floats(3, 5))
    check(saved(tmp_path, dims={"rows": 1}), model, x=floats(3, 5), mask=floats(1, 5))
    with pytest.raises(frit.Error, match="no size 'row'; it has b, rows"):
        frit.load(tmp_path / "model.onnx", dims={"row": 1})
    with pytest.raises(frit.Error, match="size b must be at least 0, but -1 is chosen"):
        frit.load(tmp_path / "model.onnx", hints={"b": -1})


def test_a_graph_has_the_variants_of_its_model_until_it_changes(tmp_path):
    load(model := parse(ADD), tmp_path)
    graph = frit.Graph.load(tmp_path / "model.onnx")
    check(frit.Executable(graph), model, x=floats(3, 5), mask=floats(1, 5))
    graph.output("z", graph.inputs["x"])
    with pytest.raises(frit.Error, match="sizes b and rows differ"):
        frit.Executable(graph)(floats(3, 5), floats(1, 5))


@pytest.mark.parametrize("fate", ["deleted", "replaced", "written over", "cut short"])
def test_a_large_file_may_go_after_it_is_loaded(tmp_path, fate):
    text = "g (float[b, 5] x, float[rows, 5] mask) => (y) { t = Add(x, mask)  y = MatMul(t, w) }"
    program = load(model := model_of(text, w=floats(5, 220_000)), tmp_path)
    path, other = tmp_path / "model.onnx", model_of(text, w=floats(5, 220_000))
    if fate in ("deleted", "replaced"):
        path.unlink()
    if fate != "deleted":
        path.write_bytes(other.SerializeToString()[: 99 if fate == "cut short" else None])
    check(program, model, x=floats(9, 5), mask=floats(9, 5))
    if fate in ("deleted", "replaced"):
        check(program, model, x=floats(2, 5), mask=floats(1, 5))
    else:
        with pytest.raises(frit.Error, match="has been written over"):
            program(floats(2, 5), floats(1, 5))


def test_threads_wait_for_one_compile(tmp_path, compiles):
    program = load(parse(ADD), tmp_path)
    x, mask, results = floats(3, 5), floats(1, 5), []
    threads = [threading.Thread(target=lambda: results.append(program(x, mask))) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_array_equal(results, [x + mask] * 8)
    assert compiles() == 2
