"""What ONNX's node tests leave open of determinants, packed codes and linear attention."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

import frit
from onnx_harness import check_reference, compile_model, one_node


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


@pytest.mark.parametrize("order", [1, 3, 8])
def test_determinants(order):
    x = floats(5, order, order).astype(float)
    x[0] = np.roll(np.eye(order), 1, 0)  # Each step has to swap rows.
    x[1, :, 0] = 0
    check_reference(one_node("Det", [["d", "n", order, order]]), [x], [x[:1]], tolerance=1e-12)


@pytest.mark.parametrize("where", [None, "sim:sm_90"])
def test_determinants_of_any_order(where):
    calls = ([floats(2, order, order).astype(float)] for order in (0, 1, 6, 9 if where else 150))
    model = one_node("Det", [["d", 2, "n", "n"]])
    assert check_reference(model, *calls, tolerance=1e-10, where=where) == 4


def test_running_logsumexp_of_any_length():
    model = one_node("LogCumSumExp", [["f", 2, "n"]], opset=29, axis=1)
    check_reference(model, [floats(2, 1)], [floats(2, 300) * 500])


@pytest.mark.parametrize(
    "packing", [{"bits": 7}, {"radix": 3, "group_size": 39}, {"radix": 11, "group_size": 2}]
)
@pytest.mark.parametrize(("number", "dtype"), [(2, "u1"), (12, "u4")])
def test_packed_codes(packing, number, dtype):
    codes = np.random.default_rng(1).integers(packing.get("radix", 128), size=(85, 3), dtype="u1")
    pack = one_node("Pack", [["u1", "n", 3]], opset=29, axis=0, output_type=number, **packing)
    assert check_reference(pack, [codes], [codes[:1]], tolerance=0) <= 2
    unpack = one_node("Unpack", [[dtype, "n", 3], np.int64(85)], opset=29, axis=0, **packing)
    np.testing.assert_array_equal(compile_model(unpack)(compile_model(pack)(codes)), codes)


@pytest.mark.parametrize("name", GGUF_FORMATS)
@pytest.mark.filterwarnings("ignore:.*encountered in")
def test_gguf_formats(name):
    weights, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    data = np.random.default_rng(2).integers(256, size=(256, size), dtype="u1")
    data[:, 0] = np.arange(256)  # Every scale of one byte.
    inputs = [["u1", data.size]]
    model = one_node("DequantizePacked", inputs, opset=29, format=name, shape=[128, 2 * weights])
    if name.startswith(("gguf:iq1", "gguf:iq2", "gguf:iq3")):
        with pytest.raises(frit.Error, match="only these are supported"):
            compile_model(model)
    else:
        check_reference(model, [data.ravel()], tolerance=0)


@pytest.mark.parametrize("dtype", ["i1", "i8", "u8", "f8"])
def test_a_scattered_mean_does_not_overflow(dtype):
    limits = np.finfo(dtype) if dtype == "f8" else np.iinfo(dtype)
    x = np.array([limits.max, limits.min, 4, 7], dtype)
    updates = np.array([limits.max - 1, limits.max, limits.min, 5, limits.min + 3], dtype)
    inputs = [[dtype, 4], np.array([0, 0, 1, 2, 1]), [dtype, 5]]
    model = one_node("ScatterElements", inputs, opset=29, reduction="mean")
    (expected,) = ReferenceEvaluator(model).run(None, {"in0": x, "in2": updates})
    np.testing.assert_array_equal(compile_model(model)(x, updates), expected, strict=True)


def linear_attention(length, **attributes):
    inputs = [["f", "batch", length, size] for size in (8, 4, 6)]
    heads = {"q_num_heads": 4, "kv_num_heads": 2, "update_rule": "linear"}
    return one_node("LinearAttention", inputs, outputs=2, opset=29, **heads | attributes)


def test_linear_attention_of_any_batch():
    calls = ([floats(batch, 5, size) for size in (8, 4, 6)] for batch in (1, 3))
    check_reference(linear_attention(5), *calls)


def test_linear_attention_of_any_length():
    calls = ([floats(2, length, size) / 4 for size in (8, 4, 6)] for length in (1, 200))
    assert check_reference(linear_attention("tokens"), *calls) == 5


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (one_node("Det", [["f", 2, 3]]), "sizes 2 and 3 differ"),
        (one_node("Pack", [["u1", 4]], opset=29, bits=99), "99 bits"),
        (one_node("Pack", [["u1", 4]], opset=29, radix=3, group_size=1 << 60), "63 bits"),
        (one_node("Unpack", [["u1", 4], np.int64(99)], opset=29, bits=3), "sizes 4 and 38"),
        (one_node("DequantizePacked", [["u1", 9]], format="gguf:q4_0", shape=[16]), "whole blocks"),
        (linear_attention(5, kv_num_heads=0), "0 key heads"),
        (linear_attention(5, update_rule="delta"), "decay and beta"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input(model, message):
    with pytest.raises(frit.Error, match=message):
        compile_model(model)
