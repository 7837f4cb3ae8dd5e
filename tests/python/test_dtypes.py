"""`frit.dtype`, its codes beside the real headers, and arrays of every type coming and going."""

import re
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
import torch

import frit
from frit import dtype

INCLUDE_ROOTS = [*map(Path, sys.path), Path("/usr/local"), Path("/opt")]
VENDOR_NAMES = {
    **{f"i{bits}": f"R_{bits}I" for bits in (4, 8, 16, 32, 64)},
    **{f"u{bits}": f"R_{bits}U" for bits in (4, 8, 16, 32, 64)},
    **{f"f{bits}": f"R_{bits}F" for bits in (16, 32, 64)},
    **{f"c{2 * bits}": f"C_{bits}F" for bits in (16, 32, 64)},
    "bf16": "R_16BF",
    "f8e4m3fn": "R_8F_E4M3",
    "f8e5m2": "R_8F_E5M2",
    "f8e4m3fnuz": "R_8F_E4M3_FNUZ",
    "f8e5m2fnuz": "R_8F_E5M2_FNUZ",
    "f8e8m0fnu": "R_8F_UE8M0",
    "f4e2m1fn": "R_4F_E2M1",
}
IN_TORCH = [each for each in dtype if each.torch_name]


def installed_header(*patterns):
    for root in INCLUDE_ROOTS:
        for pattern in patterns:
            for path in root.glob(pattern):
                return path.read_text()
    pytest.skip(f"none of {patterns} is installed")


@pytest.mark.parametrize(
    ("platform", "patterns"),
    [
        ("cuda", ["nvidia/*/include/library_types.h", "cuda/include/library_types.h"]),
        ("hip", ["rocm/include/hip/library_types.h", "triton/*/amd/include/hip/library_types.h"]),
    ],
)
def test_codes_are_those_of_the_vendors_header(platform, patterns):
    entries = re.findall(rf"{platform.upper()}_([RC]_\w+) *= *(\d+)", installed_header(*patterns))
    codes = {name: int(code) for name, code in entries}
    expected = {name: codes[vendor] for name, vendor in VENDOR_NAMES.items() if vendor in codes}
    assert len(expected) >= 17  # An old header lacks the newest types.
    assert {name: getattr(dtype[name], f"to_{platform}")() for name in expected} == expected
    for name, code in expected.items():
        assert getattr(dtype, f"from_{platform}")(code) is dtype[name]
    assert {each.name for each in dtype if each.is_available(platform)} <= set(VENDOR_NAMES)


def test_onnx_codes_are_those_of_the_onnx_package():
    helper = pytest.importorskip("onnx.helper")
    for each in filter(lambda each: each.is_available("onnx"), dtype):
        # ONNX's arrays hold a packed type's elements one to a byte.
        name = {"u": "uint", "i": "int"}.get(each.name[0], "") + each.name[1:]
        expected = each.torch_name.removesuffix("_x2") or name
        assert helper.tensor_dtype_to_np_dtype(each.to_onnx()).name == expected


def test_numbers_are_pytorchs():
    header = installed_header("torch/include/torch/headeronly/core/ScalarType.h")
    numbered = {int(n): name for name, n in re.findall(r"_\(.*, (\w+)\) +/\* (\d+) \*/", header)}
    assert [dtype(numbered[each.value]) for each in IN_TORCH] == IN_TORCH
    assert [each.value for each in IN_TORCH] == list(range(46))


def test_types_of_other_libraries_convert():
    for each in IN_TORCH:
        assert dtype(getattr(torch, each.torch_name)) is each
        assert getattr(torch, each.torch_name).itemsize == each.numpy.itemsize
    assert [dtype(each.numpy) for each in dtype] == list(dtype)
    given = [np.complex64, np.dtype(">i2"), ml_dtypes.int4, float, " BF16 ", 45]
    assert [dtype(x).name for x in given] == ["c64", "i16", "i4in8", "f64", "bf16", "f4e2m1fn"]
    assert (dtype.qu4.kind, dtype.qu4.bits, dtype.c32.kind) == ("quantized", 4, "complex")


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: dtype("fp16"), "did you mean 'f16'"),
        (lambda: dtype(99), "99 is not a type"),
        (lambda: dtype(None), "None is not a type"),
        (lambda: dtype(np.longdouble), "unknown type 'float128'"),
        (lambda: dtype.bool.to_cuda(), "CUDA has no code for the type bool"),
        (lambda: dtype.from_onnx(8), "no type has ONNX's code 8"),
        (lambda: dtype.from_dlpack(3, 64), "DLPack's code 3 with 64 bits"),
        (lambda: dtype.f32.is_available("rocm"), "unknown platform 'rocm'"),
    ],
)
def test_what_has_no_counterpart_is_named(action, message):
    with pytest.raises(frit.Error, match=message):
        action()


def test_availability_depends_on_the_version():
    assert [dtype.f8e5m2.is_available("CUDA", 11, minor) for minor in (7, 8)] == [False, True]
    assert [dtype.i2.is_available("onnx", opset) for opset in (24, 25)] == [False, True]


def random_array(element, rows, items):
    highest = 2 if element is dtype.bool else 256
    shape = rows, items * element.numpy.itemsize
    return np.random.default_rng(0).integers(0, highest, shape, np.uint8).view(element.numpy)


def flipper(element):
    graph = frit.Graph()
    x = graph.input("x", element, [3, 4 * max(8 // element.bits, 1)])
    graph.output("y", graph.apply("flip", x, axes=[0]))
    return frit.Executable(graph)


@pytest.mark.parametrize("element", dtype, ids=lambda each: each.name)
def test_numpy_arrays_of_every_type_come_and_go(element):
    x = random_array(element, 3, 4)
    for result in frit.jit(lambda x: x[::-1])(x), flipper(element)(x):
        assert (result.dtype, result.shape) == (x.dtype, x.shape)
        assert result.tobytes() == x[::-1].tobytes()


@pytest.mark.filterwarnings("ignore:ComplexHalf")
@pytest.mark.parametrize("name", ["bf16", "c32", "c128", "f8e4m3fnuz", "f8e8m0fnu", "f4e2m1fn"])
def test_torch_tensors_come_and_go(name):
    element = dtype[name]
    raw = torch.from_numpy(random_array(element, 3, 4).view(np.uint8))
    x = raw.view(getattr(torch, element.torch_name))
    for result in frit.jit(lambda x: x[::-1])(x), flipper(element)(x):
        assert (result.dtype, result.shape) == (x.dtype, x.shape)
        assert torch.equal(result.view(torch.uint8), raw.flip(0))


@pytest.mark.parametrize(
    ("name", "plain"), [("i4", torch.uint8), ("qi8", torch.int8), ("bits16", torch.uint16)]
)
def test_plain_integers_stand_in_for_what_torch_cannot_exchange(name, plain):
    x = torch.arange(12).reshape(3, 4)
    result = flipper(dtype[name])(x.to(plain))
    assert result.dtype == plain
    assert torch.equal(result.long(), x.flip(0))


def test_a_torch_tensor_of_a_narrow_type_is_updated_in_place():
    x = torch.tensor([1.0, -2.0], dtype=torch.bfloat16)
    frit.jit(lambda x: np.negative(x, out=x))(x)
    assert x.tolist() == [-1, 2]


def test_packed_arrays_need_whole_bytes_in_dense_rows():
    packed = random_array(dtype.u4, 3, 4)
    assert frit.jit(lambda x: x.shape)(packed) == (3, 8)
    with pytest.raises(frit.Error, match=r"u4.* dense last axis"):
        frit.apply("cast", packed[:, ::2], dtype="f32")
    with pytest.raises(frit.Error, match=r"u4.* whole bytes"):
        frit.apply("cast", np.ones(3), dtype="u4")


def test_complex_numbers_join_only_complex_values():
    graph = frit.Graph()
    z = graph.input("z", np.complex64, [2])
    graph.output("y", z * 2j + 1)
    assert frit.Executable(graph)(np.complex64([1, 3j])).tolist() == [1 + 2j, -5]
    with pytest.raises(frit.Error, match="f32 cannot hold 2j"):
        abs(z) * 2j
