"""Casts and quantization, beside ml_dtypes, PyTorch and their definitions in NumPy."""

import ml_dtypes
import numpy as np
import pytest
import torch

import frit
from frit import dtype

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FP8 = [dtype.f8e5m2, dtype.f8e4m3fn, dtype.f8e5m2fnuz, dtype.f8e4m3fnuz]
BYTES = np.arange(256, dtype=np.uint8)
HALVES = np.arange(1 << 16, dtype=np.uint16)
# The upper 16 bits of an f32 hold each value and tie of the narrower types. The rest tip the ties.
FLOATS = ((HALVES.astype(np.uint32) << 16)[:, None] + np.uint32([0, 1, 0xFFFF])).view("f4").ravel()
SOURCES = [FLOATS, HALVES.view(np.float16), HALVES.view(ml_dtypes.bfloat16)]


def cast(x, element, **attributes):
    return frit.apply("cast", x, dtype=element, **attributes)


def assert_same(actual, expected):
    """Bit for bit, apart from which NaN it is."""
    assert actual.dtype == expected.dtype
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(actual, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(actual[numbers]), np.signbit(expected[numbers]))


def fields(packed, bits):
    """The bits of each element in a byte of its own."""
    shifted = packed.view(np.uint8)[..., None] >> np.arange(0, 8, bits, dtype=np.uint8)
    return (shifted & (2**bits - 1)).reshape(*packed.shape[:-1], -1)


def unpacked(x):
    """The values of an array of any quantized, integer or float type."""
    element = dtype(x.dtype)
    if element.bits >= 8:
        return x[element.name] if x.dtype.names else x
    kinds = {"float": "float4_e2m1fn", "signed": f"int{element.bits}"}
    name = kinds.get(element.kind, f"uint{element.bits}")
    return fields(x, element.bits).view(getattr(ml_dtypes, name))


@pytest.mark.parametrize("element", [*FP8, dtype.f8e8m0fnu, dtype.f4e2m1fn], ids=str)
def test_every_pattern_widens(element):
    x = BYTES.view(element.numpy)
    for wide in np.float32, np.float64, ml_dtypes.bfloat16:
        assert_same(cast(x, wide), unpacked(x).astype(np.float32).astype(wide))


@pytest.mark.parametrize("element", FP8, ids=str)
def test_every_pattern_narrows_to_fp8(element):
    largest = float(ml_dtypes.finfo(element.numpy).max)
    for x in SOURCES:
        wide = x.astype(np.float32)
        assert_same(cast(x, element), wide.astype(element.numpy))
        saturated = np.clip(wide, -largest, largest).astype(element.numpy)
        assert_same(cast(x, element, saturate=True), saturated)


@pytest.mark.parametrize("saturate", [False, True])
def test_every_pattern_narrows_to_fp4(saturate):
    for x in SOURCES:
        wide = x.astype(np.float32)
        expected = np.where(np.isnan(wide), 6, wide).astype(ml_dtypes.float4_e2m1fn)
        assert_same(unpacked(cast(x, "f4e2m1fn", saturate=saturate)), expected)


def test_every_pattern_narrows_to_e8m0():
    # ml_dtypes makes NaN of 0 and of negative numbers, where PyTorch drops the sign.
    expected = np.maximum(np.abs(FLOATS), np.float32(2**-127)).astype(ml_dtypes.float8_e8m0fnu)
    result = cast(FLOATS, "f8e8m0fnu")
    assert_same(result, expected)
    # PyTorch 2.10 misplaces the first tie.
    settled = ~((np.abs(FLOATS) > 2**-127) & (np.abs(FLOATS) < 1.5 * 2**-127))
    in_torch = torch.from_numpy(FLOATS[settled]).to(torch.float8_e8m0fnu)
    np.testing.assert_array_equal(result[settled].view(np.uint8), in_torch.view(torch.uint8))


@pytest.mark.parametrize("saturate", [False, True])
@pytest.mark.parametrize("rounding", ["up", "down", "nearest"])
def test_every_pattern_narrows_to_e8m0_with_a_rounding_mode(rounding, saturate):
    magnitude = np.abs(FLOATS.astype(np.float64))
    inside = np.clip(magnitude, 2.0**-127, 2.0**127)
    fraction, exponent = np.frexp(inside)
    goes_up = {"up": fraction > 0.5, "down": False, "nearest": fraction >= 0.75}[rounding]
    is_nan = np.isnan(magnitude) if saturate else magnitude != inside
    result = cast(FLOATS, "f8e8m0fnu", rounding=rounding, saturate=saturate)
    np.testing.assert_array_equal(
        result.view("u1"), np.where(is_nan, 255, exponent + 126 + goes_up)
    )


@pytest.mark.parametrize(
    "name", ["i4", "u2", "i4in8", "u4in8", "i8", "u16", "i32", "u32", "i64", "u64"]
)
def test_integers_saturate(name):
    element = dtype[name]
    bits = 4 if name.endswith("in8") else element.bits
    low, high = (0, 2**bits - 1) if name[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    powers = [sign * 2**n for n in (0, 3, 4, 8, 16, 31, 32, 62) for sign in (1, -1)]
    sources = [
        np.array([*powers, 2**63, 2**64, 2.5, -0.5, 1e30, np.inf, -np.inf, np.nan], np.float32),
        np.array([*powers, 2**63 - 1, -(2**63), 0, 7], np.int64),
        np.array([0, 7, 2**63, 2**64 - 1], np.uint64),
    ]
    for x in sources:
        expected = [int(min(max(v, low), high)) if v == v else 0 for v in x.tolist()]
        assert list(map(int, unpacked(cast(x, element, saturate=True)))) == expected


def test_integers_alone_in_their_bytes_are_those_of_ml_dtypes():
    whole = np.arange(-20, 20)
    for narrow in ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2:
        assert_same(cast(whole, narrow), whole.astype(narrow))
        assert_same(cast(whole.astype(narrow), np.int64), whole.astype(narrow).astype(np.int64))


@pytest.mark.parametrize(
    ("attributes", "shape", "spread"),
    [
        ({}, (), lambda p: p),
        ({"axis": 0}, (6,), lambda p: p[:, None]),
        ({"block": 16}, (6, 3), lambda p: p.repeat(16, 1)[:, :40]),
        ({"block": 2, "axis": 0}, (3, 40), lambda p: p.repeat(2, 0)),
        ({"block": [4, 8]}, (2, 5), lambda p: p.repeat(4, 0).repeat(8, 1)[:6]),
    ],
    ids=["tensor", "axis", "ragged block", "leading block", "tile"],
)
@pytest.mark.parametrize(
    ("name", "low", "high"), [("qu8", 0, 255), ("i4", -8, 7), ("qu2", 0, 3), ("u4in8", 0, 15)]
)
def test_quantization_at_each_granularity(name, low, high, attributes, shape, spread):
    random = np.random.default_rng(1)
    x = random.integers(-80, 80, (6, 40)).astype(np.float32) / 8  # It has ties.
    scale = np.array(random.choice([0.25, 0.3, 1.0], shape), np.float32)
    zero = np.array(random.integers(0, 3, shape), np.int8)
    expected = np.clip(np.rint(x / spread(scale)) + spread(zero), low, high)

    q = frit.apply("quantize", x, scale, zero, dtype=name, **attributes)
    np.testing.assert_array_equal(unpacked(q).astype(np.float32), expected)
    restored = frit.apply("dequantize", q, scale, zero, **attributes)
    np.testing.assert_array_equal(restored, (expected - spread(zero)) * spread(scale), strict=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("element", [dtype.qi8, dtype.qu8, dtype.qi32, dtype.qu4], ids=str)
def test_quantized_types_hold_what_pytorchs_do(element):
    x = torch.randn(64) * 20
    expected = torch.quantize_per_tensor(x, 0.25, 2, getattr(torch, element.torch_name))
    q = frit.apply("quantize", x.numpy(), 0.25, 2, dtype=element)
    assert q.tobytes() == expected.int_repr().numpy().tobytes()
    restored = frit.apply("dequantize", q, np.float32(0.25), np.int8(2))
    np.testing.assert_array_equal(restored, expected.dequantize().numpy(), strict=True)


def apply_in_a_graph(op, x, *numbers, **attributes):
    graph = frit.Graph()
    graph.output("y", graph.apply(op, graph.input("x", x.dtype, x.shape), *numbers, **attributes))
    return frit.Executable(graph)(x)


@pytest.mark.parametrize("apply", [frit.apply, apply_in_a_graph])
def test_a_scale_that_is_a_number_is_not_rounded_to_the_elements_type(apply):
    for stored in np.int8, ml_dtypes.float8_e4m3fn:
        q = np.array([1, -2], stored)
        assert_same(apply("dequantize", q, 0.1), np.float32([0.1, -0.2]))
        assert_same(apply("dequantize", q, 0.1, 1, dtype="f64"), np.array([0, -3]) * 0.1)
    assert apply("quantize", np.float16([2**-10]), 2**-30, dtype="i32").tolist() == [2**20]


def test_quantizing_to_a_float_may_overflow():
    x = np.float32([3, -1e4])
    for saturate, expected in (True, [6, -448]), (False, [6, np.nan]):
        q = frit.apply("quantize", x, 0.5, dtype="f8e4m3fn", saturate=saturate)
        np.testing.assert_array_equal(q.astype(np.float32), expected)


@pytest.mark.parametrize(
    ("name", "emax"), [("float8_e4m3fn", 8), ("float8_e5m2", 15), ("float4_e2m1fn", 2)]
)
def test_microscaling_follows_the_ocp(name, emax):
    random = np.random.default_rng(2)
    exponents = random.integers(-140, 120, (40, 1))
    x = np.ldexp(random.standard_normal((40, 80)), exponents).astype(np.float32)
    x[0], x[1, 0], x[2, 79] = 0, np.nan, np.inf
    greatest = np.abs(np.pad(x, [(0, 0), (0, 16)])).reshape(40, 3, 32).max(-1).astype(np.float64)
    scale = 2 ** np.maximum(np.floor(np.log2(greatest)) - emax, -127)
    scale[~np.isfinite(greatest)] = np.nan
    spread = scale.repeat(32, 1)[:, :80]
    narrow = getattr(ml_dtypes, name)
    largest = float(ml_dtypes.finfo(narrow).max)
    expected = np.clip(x / spread, -largest, largest).astype(narrow).astype(np.float64) * spread

    element = dtype.f4e2m1fn if emax == 2 else dtype(narrow)
    elements, scales = frit.apply("mx_quantize", x, dtype=element)
    np.testing.assert_array_equal(scales.astype(np.float64), scale)
    restored = frit.apply("dequantize", elements, scales, block=32)
    assert_same(restored, expected.astype(np.float32))


def test_a_round_trip_is_one_kernel(kernels):
    @frit.jit
    def round_trip(x):
        scale = np.abs(x).max(-1) / 7
        q = frit.apply("quantize", x, scale, axis=0, dtype=frit.dtype.i4)
        return frit.apply("dequantize", q, scale, axis=0)

    x = np.float32([[14, 3, -5.2], [0.1, 0.26, -1.75]])
    assert round_trip(x).tolist() == [[14, 4, -6], [0, 0.25, -1.75]]
    assert kernels() == [1]


@pytest.mark.parametrize("source", ["u8", "f16", "c64", "i4", "bits16"])
def test_reinterpreting_is_numpys_view(source):
    x = np.random.default_rng(3).integers(0, 120, (3, 32), np.uint8).view(dtype[source].numpy)
    targets = [dtype[name].numpy for name in ("u2", "f4e2m1fn", "i8", "qi32", "c32", "f64", "c128")]
    results = frit.jit(lambda x: [x.view(target) for target in targets])(x)
    for result, target in zip(results, targets, strict=True):
        assert (result.dtype, result.shape) == (target, x.view(np.uint8).view(target).shape)
        assert result.tobytes() == x.tobytes()
