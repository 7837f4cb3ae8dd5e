"""ONNX as exporters write it, and the corners of its ops, against onnxruntime."""

import math

import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator

from random_onnx import difference, session_of
from test_onnx import RANDOM, floats, load, parse

INT64_MAX = 2**63 - 1


def ramp(*shape):
    return np.arange(math.prod(shape), dtype=np.float32).reshape(shape)


def random_bytes(*shape):
    return RANDOM.integers(0, 256, shape, np.uint8)


@pytest.fixture
def check(tmp_path):
    """Loads a graph once, and compares it on each array for its input `x`. Gives the program."""

    def check(graph, *arrays, opset=17, reference=session_of, atol=1e-5, **constants):
        model = parse(f"g {graph}", opset)
        for name, value in constants.items():
            model.graph.initializer.append(onnx.numpy_helper.from_array(np.asarray(value), name))
        program, session = load(model, tmp_path), reference(model)
        for x in arrays:
            expected = session.run(None, {"x": x})
            actual = program(x) if len(expected) > 1 else [program(x)]
            for got, wanted in zip(actual, expected, strict=True):
                np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=atol, strict=True)
        return program

    return check


@pytest.mark.parametrize("seed", range(100))
def test_a_random_graph(seed):
    assert difference(seed) is None


@pytest.mark.parametrize("seed", range(20))
def test_a_random_graph_with_control_flow(seed):
    assert difference(seed, has_control=True) is None


def test_unsorted_nodes_and_a_repeated_output(check):
    program = check("(float[n] x) => (y, y) { y = Neg(t)  t = Relu(x) }", floats(5))
    assert ([each.name for each in program.outputs], program.kernel_count) == (["y", "y_2"], 1)


def test_an_output_that_is_an_input_or_a_constant(check):
    check("(float[n] x) => (y, x, table) { y = Neg(x) }", floats(3), table=floats(40))


def test_unknown_sizes_and_ranks(check):
    check("(float[-1, 3, -1] x) => (y) { y = Relu(x) }", floats(2, 3, 4), floats(1, 3, 7))
    check("(float[] x) => (y) { y = Softmax(x) }", floats(2, 3), floats(2, 3, 4), floats(5))


def test_a_strided_input(check):
    image = floats(6, 8, 3).transpose(2, 0, 1)[None]
    check("(float[1, 3, h, w] x) => (y) { y = GlobalAveragePool(x) }", image)


def test_an_integer_exponent_stays_exact(check):
    graph = "(float[2] x) => (y) { y = Pow(x, power) }"
    check(graph, np.float32([-1, 1]), power=np.int64([2**24 + 1]))


def test_a_reshape_trades_related_sizes(check):
    """The shift of relative-position attention reads [n, n + 1] as [n + 1, n]."""
    graph = """(float[n, n] x) => (y) {
        wide = Pad(x, pads)  size = Shape(x)  shape = Add(size, extra)
        y = Reshape(wide, shape) }"""
    program = check(graph, floats(5, 5), floats(8, 8), pads=[0, 1, 0, 0], extra=[1, 0])
    assert program.kernel_count == 1


def test_a_dynamic_zero_in_a_reshape_is_the_operands_size(check):
    steps = "rows = Shape<end = 1>(x)  shape = Concat<axis = 0>(rest, rows)  y = Reshape(x, shape)"
    check(f"(float[n, 9] x) => (y) {{ {steps} }}", floats(2, 9), floats(0, 9), rest=[-1])

    with_product = f"(float[n, 9] x) => (y, z) {{ {steps}  z = MatMul(x, w) }}"
    check(with_product, floats(2, 9), floats(0, 9), rest=[-1], w=floats(9, 2))


def test_a_reshape_infers_a_size_of_an_empty_tensor(check):
    graph = "(float[b, n, 4] x) => (y) { y = Reshape<allowzero = 1>(x, shape) }"
    check(graph, floats(2, 3, 4), floats(0, 3, 4), floats(2, 0, 4), shape=[-1, 2, 2])


def test_squeeze_without_axes(check):
    graph = "(float[1, 5, 1] x) => (y) { y = Squeeze<axes: ints = []>(x) }"
    check(graph, floats(1, 5, 1), opset=11)
    graph = "(float[b, n, 3] x) => (y) { y = Squeeze(x) }"
    check(graph, floats(1, 4, 3), floats(2, 1, 3), floats(2, 2, 3))


def test_squeeze_of_a_dynamic_size_behind_a_branch(check):
    graph = """(float[b, n] x) => (y) {
        shape = Shape(x)  n = Gather(shape, one)  is_one = Equal(n, one)
        y = If(is_one) <then_branch = a () => (t) { t = Squeeze(x, one) },
                        else_branch = b () => (e) { e = Identity(x) }> }"""
    check(graph, floats(2, 1), floats(2, 3), floats(4, 1), one=[1])


@pytest.mark.parametrize(
    ("attributes", "scales"),
    [
        ('mode = "linear"', [0.7, 0.7]),
        ('coordinate_transformation_mode = "asymmetric", nearest_mode = "floor"', [1 / 3, 1 / 3]),
        ('nearest_mode = "floor"', [2, 3]),
    ],
)
def test_resize_of_dynamic_sizes(check, attributes, scales):
    graph = f"(float[1, 1, h, w] x) => (y) {{ y = Resize<{attributes}>(x, , scales) }}"
    check(graph, floats(1, 1, 10, 30), floats(1, 1, 9, 12), scales=np.float32([1, 1, *scales]))


def test_resize_as_tensorflow_exports_it(check):
    graph = """(float[1, 2, h, w] x) => (y) { y = Resize<nearest_mode = "floor",
        coordinate_transformation_mode = "tf_half_pixel_for_nn">(x, none, scales) }"""
    check(graph, floats(1, 2, 3, 4), opset=11, none=np.float32([]), scales=np.float32([1, 1, 2, 2]))


def test_softmax_before_opset_13(check):
    graph = "(float[b, 3, w] x) => (y, z) { y = Softmax(x)  z = LogSoftmax<axis = 0>(x) }"
    check(graph, floats(2, 3, 4), opset=11)


def test_a_window_larger_than_its_input(check):
    window = "kernel_shape = [3, 2], strides = [3, 2]"
    graph = f"""(float[1, 1, h, 4] x) => (y, z) {{
        y = AveragePool<{window}>(x)  z = MaxPool<{window}>(x) }}"""
    check(graph, floats(1, 1, 6, 4), floats(1, 1, 2, 4))


def test_ceil_mode_drops_a_window_in_the_padding(check):
    window = "<kernel_shape = [3], strides = [3], pads = [1, 1], ceil_mode = 1>"
    graph = f"(float[1, 2, n] x) => (y, z) {{ y = MaxPool{window}(x)  z = AveragePool{window}(x) }}"
    check(graph, *(floats(1, 2, n) for n in range(1, 10)), opset=19)


def test_a_transposed_convolution_with_automatic_padding(check):
    graph = """(float[1, 2, n] x) => (y, z) {
        y = ConvTranspose<strides = [2], auto_pad = "SAME_UPPER", output_padding = [1]>(x, w)
        z = ConvTranspose<strides = [2], auto_pad = "SAME_LOWER">(x, w) }"""
    check(graph, floats(1, 2, 5), floats(1, 2, 1), w=floats(2, 3, 3))


@pytest.mark.parametrize(
    ("start", "end", "step"), [(-1, -INT64_MAX - 1, -1), (INT64_MAX, 0, -3), (-100, -INT64_MAX, -2)]
)
def test_a_backward_slice_with_huge_bounds(check, start, end, step):
    graph = "(float[n] x) => (y) { y = Slice(x, start, end, axis, step) }"
    check(graph, floats(10), floats(2), floats(1), start=[start], end=[end], axis=[0], step=[step])


def test_where_onnxruntime_departs_from_the_specification(check):
    graph = """(float[1, 1, 4, w] x) => (y) { y = MaxPool<kernel_shape = [2, 3], strides = [2, 3],
        auto_pad = "VALID", ceil_mode = 1>(x) }"""
    check(graph, floats(1, 1, 4, 10), opset=19, reference=ReferenceEvaluator)
    graph = "(float[n] x) => (y) { y = Slice(x, back, end, axis, back) }"
    check(graph, floats(4), reference=ReferenceEvaluator, back=[-1], end=[INT64_MAX], axis=[0])


def test_a_range_of_floats_over_a_dynamic_size(check):
    graph = """(float[n] x) => (y, z) { n = Size(x)  end = Cast<to = 1>(n)
        y = Range(zero, end, half)  z = Range(zero, limit, tenth) }"""
    zero, half, limit, tenth = np.float32([0, 0.5, 0.3, 0.1])
    check(graph, floats(3), floats(8), zero=zero, half=half, limit=limit, tenth=tenth)


def test_quantizing_ties_with_an_odd_zero_point(check):
    graph = "(float[n] x) => (y) { y = QuantizeLinear(x, scale, zero) }"
    check(graph, ramp(601) / 4 - 75, scale=np.float32(0.5), zero=np.int8(-3))


def test_dynamic_quantization_of_zeros(check):
    graph = "(float[n] x) => (y, scale, zero) { y, scale, zero = DynamicQuantizeLinear(x) }"
    check(graph, np.zeros(4, np.float32), -1 - ramp(4), floats(300), atol=1e-7)


def test_a_quantized_convolution_by_channel_with_a_bias(check):
    graph = """(uint8[1, 4, h, w] x) => (y) {
        y = QLinearConv<pads = [1, 2, 1, 0]>(x, xs, xz, w, ws, wz, ys, xz, bias) }"""
    scales = {"xs": np.float32(0.02), "ws": (ramp(3) + 1) / 300, "ys": np.float32(0.3)}
    zeros = {"xz": np.uint8(121), "wz": np.full(3, 130, np.uint8)}
    weights = {"w": random_bytes(3, 4, 3, 3), "bias": np.int32([-4000, 17, 9000])}
    check(graph, random_bytes(1, 4, 9, 9), **scales, **zeros, **weights)


def test_an_integer_product_with_a_zero_point_for_each_column(check):
    graph = "(uint8[b, 3, 70] x) => (y) { y = MatMulInteger(x, w, xz, wz) }"
    check(graph, random_bytes(2, 3, 70), w=random_bytes(70, 5), xz=np.uint8(9), wz=random_bytes(5))
