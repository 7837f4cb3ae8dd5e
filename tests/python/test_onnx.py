"""ONNX models: the package's node tests, and graphs that are checked against onnxruntime."""

import random
from pathlib import Path

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

import frit
from onnx_node_tests import judge, load_cases

RANDOM = np.random.default_rng(3)


def floats(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def integers(*values):
    return np.array(values, np.int64)


def parse(text, opset=21):
    header = f'<ir_version: 10, opset_import: ["" : {opset}, "local" : 1]>'
    return onnx.parser.parse_model(header + text)


def load(model, folder, **saving):
    onnx.save(model, folder / "model.onnx", **saving)
    return frit.load(folder / "model.onnx")


def check(program, model, **inputs):
    expected = onnxruntime.InferenceSession(model.SerializeToString()).run(None, inputs)
    actual = program(**inputs)
    for got, wanted in zip(actual if len(expected) > 1 else [actual], expected, strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-5, atol=1e-5, strict=True)


def test_a_sample_of_the_node_tests():
    cases = random.Random(1).sample(load_cases(), 100)
    verdicts = {case.name: judge(case) for case in cases}
    assert {name: why for name, (verdict, why) in verdicts.items() if verdict == "wrong"} == {}
    assert sum(verdict == "passed" for verdict, _ in verdicts.values()) >= 80


def test_shape_arithmetic_is_symbolic(tmp_path):
    model = parse("""
        heads (float[batch, length, 8] x) => (float[batch, 2, length, 4] y, int64[1] count) {
            zero = Constant<value_ints = [0]>()
            one = Constant<value_int = 1>()
            origin = Constant<value_int = 0>()
            tail = Constant<value_ints = [2, -1]>()
            shape = Shape(x)
            length = Gather(shape, one)
            lengths = Unsqueeze(length, zero)
            batches = Shape<end = 1>(x)
            target = Concat<axis = 0>(batches, lengths, tail)
            split = Reshape(x, target)
            turned = Transpose<perm = [0, 2, 1, 3]>(split)
            unknown = Constant<value_ints = [-1]>()
            wanted = Concat<axis = 0>(unknown, lengths)
            is_unknown = Equal(wanted, unknown)
            ones = Constant<value_ints = [1, 1]>()
            sizes = Where(is_unknown, ones, wanted)
            steps = Range(origin, length, one)
            row = Expand(steps, sizes)
            column = Transpose(row)
            offsets = Cast<to = 1>(column)
            y = Add(turned, offsets)
            count = Mul(batches, lengths)
        }""")
    program = load(model, tmp_path)
    assert program.symbols == ("batch", "length")
    for shape in (1, 1, 8), (3, 5, 8):
        check(program, model, x=floats(*shape))


def test_any_text_names_a_size(tmp_path):
    model = parse("g (float[a, b, c, d, e] x) => (float[] y) { y = Neg(x) }")
    names = ["past + 1", "past - 1", "i0", "2d", ""]
    for dimension, name in zip(model.graph.input[0].type.tensor_type.shape.dim, names, strict=True):
        dimension.dim_param = name
    x = floats(1, 2, 3, 4, 5)
    np.testing.assert_array_equal(load(model, tmp_path)(x), -x)


def test_functions_take_attributes_and_label_their_nodes(tmp_path):
    model = parse("""
        g (float[n] x) => (float[n] y) {
            [first] t = local.Leak<slope = 0.5>(x)
            [second] y = local.Leak(t)
        }
        <domain: "local", opset_import: ["" : 21]>
        Leak <slope: float = 0.25> (a) => (b) { [inner] b = LeakyRelu<alpha: float = @slope>(a) }
        """)
    program = load(model, tmp_path)
    np.testing.assert_array_equal(program(np.array([-8, 3], np.float32)), [-1, 3])
    assert program.kernel_count == 1
    assert "second/inner" in str(frit.onnx.Model(tmp_path / "model.onnx").graph().explain())


def test_external_data_is_mapped(tmp_path):
    model = parse("g (float[n, 512] x) => (float[n, 512] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(w := floats(512), "w"))
    program = load(model, tmp_path, save_as_external_data=True, location="weights")
    np.testing.assert_array_equal(program(x := floats(3, 512)), x + w)
    assert str(tmp_path / "weights") in Path("/proc/self/maps").read_text()
    del program
    assert str(tmp_path / "weights") not in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize("element", ["INT8", "INT4"])
def test_quantized_weights_and_activations(tmp_path, element):
    model = parse("""
        g (float[n, 64] x) => (float[n, 24] y) <float step = {0.125}, uint8 zero = {128}> {
            q = QuantizeLinear(x, step, zero)
            rounded = DequantizeLinear(q, step, zero)
            weights = DequantizeLinear<axis = 0, block_size = 16>(w, scales)
            y = MatMul(rounded, weights)
        }""")
    w, scales = RANDOM.integers(-8, 8, (64, 24)), floats(4, 24)
    stored = onnx.helper.make_tensor("w", getattr(onnx.TensorProto, element), w.shape, w.flatten())
    model.graph.initializer.extend([stored, onnx.numpy_helper.from_array(scales, "scales")])
    x = floats(5, 64)
    expected = np.round(x * 8) / 8 @ (w * np.repeat(scales, 16, axis=0))
    np.testing.assert_allclose(load(model, tmp_path)(x), expected, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize(
    ("opset", "node"),
    [
        (9, "Slice<starts = [1, -3], ends = [9, -1], axes = [1, 3]>(x)"),
        (9, 'Pad<pads = [0, 0, 1, 2, 0, 1, 2, -1], mode = "constant", value = 2.0>(x)'),
        (11, "Slice(x, last, first, axis, last)"),
        (9, "Clip<min = -0.5, max = 0.25>(x)"),
        (7, 'Upsample<scales = [1.0, 1.0, 2.0, 1.5], mode = "linear">(x)'),
        (11, "Softmax(x)"),
        (11, "Unsqueeze<axes = [0, -1]>(x)"),
        (11, "ReduceSum<axes = [0, 2], keepdims = 0>(x)"),
        (11, 'MaxPool<kernel_shape = [3, 2], strides = [2, 2], auto_pad = "SAME_LOWER">(x)'),
        (12, 'Einsum<equation = "bcij,bckj,bcil->lbk">(x, x, x)'),
    ],
)
def test_older_forms(tmp_path, opset, node):
    lists = "int64[1] last = {-1}, int64[1] first = {-9223372036854775807}, int64[1] axis = {2}"
    model = parse(f"g (float[n, 3, h, w] x) => (float[] y) <{lists}> {{ y = {node} }}", opset)
    check(load(model, tmp_path), model, x=floats(2, 3, 5, 6))


def test_backend_interface():
    backend = frit.onnx.backend
    prepared = backend.prepare(
        parse("g (float[2] a, float[2] b) => (float[2] c) { c = Sub(a, b) }")
    )
    a, b = floats(2), floats(2)
    np.testing.assert_array_equal(prepared.run([a, b])[0], a - b)
    np.testing.assert_array_equal(prepared.run({"b": a, "a": b[::-1]})["c"], b[::-1] - a)
    node = onnx.helper.make_node("Tile", ["x", "times"], ["y"])
    np.testing.assert_array_equal(backend.run_node(node, [a, integers(3)]).y, np.tile(a, 3))
    assert not backend.supports_device("CUDA")
