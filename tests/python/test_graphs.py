"""Building, inspecting and running graphs from Python."""

import os

import numpy as np
import pytest
import torch

import frit

F32 = frit.dtype.f32


def raises(status, words):
    return pytest.raises(frit.Error, match=words, check=lambda error: error.status == status)


def scaled_rows():
    graph = frit.Graph()
    graph.symbol("rows")
    x = graph.input("x", "f32", ["rows", 3])
    graph.output("y", graph.apply("softmax", x * graph.scalar_input("scale", np.float32), axis=-1))
    return graph


def test_one_kernel_serves_every_size_and_scalar():
    program = frit.Executable(scaled_rows())
    assert program.kernel_count == 1
    assert program.symbols == ("rows",)
    assert program.inputs[0] == ("x", F32, (frit.Dim("rows"), 3), (3, 1), None, False)
    assert program.inputs[1].is_scalar
    for rows, scale in [(5, 0.5), (0, 1), (70, np.float64(-2))]:
        x = np.random.default_rng(rows).standard_normal((rows, 3), np.float32)
        weights = np.exp(x * scale)
        expected = weights / weights.sum(-1, keepdims=True)
        np.testing.assert_allclose(program(x, scale=scale), expected, rtol=1e-5)


def test_operators_mean_what_they_do_in_python():
    def formulas(i, x):
        integers = [-i, ~i, abs(i), i + 1, 1 - i, 2 * i, i // 2, 9 // i, i % 3, i**2, 6 & i, i | 8]
        bits = [i ^ 5, i << 2, 64 >> abs(i), i == 4, i != 4, i < 4, i <= 4, i > 4, i >= 4]
        return [*integers, *bits, x / 4, 1 / x, np.float32(2) ** x]

    graph = frit.Graph()
    for number, y in enumerate(formulas(graph.input("i", "i32", [3]), graph.input("x", F32, [2]))):
        graph.output(f"y{number}", y)
    arrays = np.array([-5, 4, 5], np.int32), np.array([2, -4], np.float32)
    for actual, expected in zip(frit.Executable(graph)(*arrays), formulas(*arrays), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


def test_a_number_that_does_not_fit_is_refused():
    graph = frit.Graph()
    assert graph.scalar(-(2**63)).get_int() == -(2**63)
    with raises(frit.Status.invalid_data_type, f"i64 cannot hold {2**63}"):
        graph.scalar(2**63)


def test_constants_attributes_and_sizes_by_name():
    graph = frit.Graph()
    n = graph.symbol("n", min=1)
    table = graph.constant(np.array([[1, 2, 3], [4, 5, 6]], np.int16))
    _, right = graph.apply("split", table, axis=1, sizes=[1, 2])
    graph.output("right", graph.apply("cast", right, dtype=np.float64))
    graph.output("count", graph.apply("arange", stop=(7 - n) // 2 * n))
    right, count = frit.Executable(graph)(n=2)
    assert right.tolist() == [[2.0, 3.0], [5.0, 6.0]]
    assert count.tolist() == [0, 1, 2, 3]


def test_a_constant_may_have_any_strides():
    graph, table = frit.Graph(), np.arange(6.0).reshape(2, 3).T
    graph.output("y", graph.constant(table) + 1)
    assert np.array_equal(frit.Executable(graph)(), table + 1)


def test_arrays_of_any_library_pass_without_a_copy():
    graph = frit.Graph()
    total = graph.input("total", torch.bfloat16, [2, 3], ["?", "?"])
    graph.update("next", total + 1, total)
    graph.output("doubled", total * 2)
    base = torch.arange(12, dtype=torch.bfloat16).reshape(3, 4)
    view, expected = base.T[::2], base.clone()
    expected[:, ::2] += 1

    updated, doubled = frit.Executable(graph)(view)
    assert updated is view
    assert torch.equal(base, expected)
    assert torch.equal(doubled, (view - 1) * 2)


def test_a_submitted_output_goes_to_any_library_without_a_copy():
    graph = frit.Graph.parse("frit 1\ninput x: f32[2]\noutput y = cast(x, dtype=bf16)")
    stream = frit.Stream(frit.Engine("cpu"))
    (y,) = frit.Executable(graph).submit(stream, [np.array([1, 2], np.float32)]).outputs
    assert (y.dtype, y.shape, y.strides) == (frit.dtype.bf16, (2,), (1,))
    assert torch.from_dlpack(y).tolist() == [1, 2]
    assert torch.from_dlpack(y).data_ptr() == torch.from_dlpack(y).data_ptr()


def test_packed_types_count_bytes_in_dlpack():
    graph = frit.Graph()
    graph.output("y", graph.apply("flip", graph.input("x", "f4e2m1fn", [2, 4]), axes=[1]))
    x = torch.tensor([[0x21, 0x43], [0x65, 0x17]], dtype=torch.uint8)
    y = frit.Executable(graph)(x.view(torch.float4_e2m1fn_x2))
    assert y.view(torch.uint8).tolist() == [[0x34, 0x12], [0x71, 0x56]]


def test_load_compiles_a_file_as_it_is_saved(tmp_path):
    path = tmp_path / "sum.frit"
    path.write_bytes(b"\xef\xbb\xbffrit 1\r\ninput x: f32[20]\r\noutput y = sum(x)\r\n")
    x = np.array([2048, 1] + [0] * 18, np.float32)
    assert frit.load(path)(x) == 2049
    assert frit.load(str(path), "cpu", accumulation="f16")(x=x) == 2048
    path.write_bytes(b"frit 1\ninput \xff")
    with raises(frit.Status.invalid_graph, "sum.frit: line 2"):
        frit.load(path)


def test_explain_shows_the_modes():
    graph = scaled_rows()
    before = frit.get_default_fpmath_mode()
    frit.set_default_fpmath_mode("f16")
    try:
        assert graph.explain()["narrow_formats"] == ["f16", "tf32"]
        explanation = graph.explain(fpmath="strict", accumulation="f16")
    finally:
        frit.set_default_fpmath_mode(before)
    assert explanation["narrow_formats"] == []
    assert explanation["accumulators"] == [
        {"op": "softmax", "source": "f32", "type": "f16", "totals": "f16"}
    ]


@pytest.mark.parametrize(
    ("call", "status", "words"),
    [
        (lambda run, x: run(x), "invalid_arguments", r"lacks the inputs \['scale'\]"),
        (lambda run, x: run(x, 1, 2), "invalid_arguments", "but 3 are given"),
        (lambda run, x: run(x, 1, row=2), "invalid_arguments", "'row' is no input or symbol"),
        (lambda run, x: run(x.tolist(), 1), "invalid_arguments", "input 'x' .* not a list"),
        (lambda run, x: run(x.astype(int), 1), "invalid_data_type", "input 'x' must be f32"),
        (lambda run, x: run(x, 1j), "invalid_data_type", "input 'scale' is f32"),
    ],
)
def test_bad_calls_are_refused(call, status, words):
    with raises(frit.Status[status], words):
        call(frit.Executable(scaled_rows()), np.ones((3, 3), np.float32))


def test_a_number_never_changes_to_fit_an_integer_type():
    graph = frit.Graph()
    count = graph.scalar_input("count", "u8")
    graph.output("y", count + 1)
    program = frit.Executable(graph)
    assert program(7) == 8
    for number in (0.5, 256, -1):
        with raises(frit.Status.invalid_data_type, f"cannot be {number}"):
            program(number)
        with raises(frit.Status.invalid_data_type, f"add: u8 cannot hold {number}"):
            count + number


def test_a_bad_index_and_an_overlap_are_errors_of_their_own():
    graph = frit.Graph()
    table, ids = graph.input("table", "i64", [2]), graph.input("ids", "i64", [2])
    graph.update("next", graph.apply("index", table, ids), ids)
    program, x = frit.Executable(graph), np.array([1, 2])
    with pytest.raises(IndexError, match="index 2 is out of range") as caught:
        program(x, x.copy())
    assert caught.value.status is frit.Status.invalid_arguments
    with pytest.raises(frit.OverlapError):
        program(x, x)
    with raises(frit.Status.invalid_arguments, "input 'ids' .* read-only"):
        program(x, np.broadcast_to(x.copy(), [2]))


def test_a_value_says_what_is_known(monkeypatch):
    monkeypatch.setattr(torch.version, "hip", None)
    graph = frit.Graph()
    graph.symbol("n")
    x = graph.input("x", F32, [2, 3], device=torch.device("cuda", 1))
    assert (x.rank, x.numel, x.shape, x.strides) == (2, 6, (2, 3), (3, 1))
    assert (x.dtype, x.device, x.device_type, x.is_complete) == (F32, "cuda:1", "cuda", True)
    y = -graph.input("y", F32, ["n + n", 3])
    assert (y.numel, y.shape, y.strides) == (frit.Dim("6*n"), (frit.Dim("2*n"), 3), None)
    assert (y.device, y.device_type, y.is_complete, y.is_scalar) == (None, None, False, False)

    assert (x.format_sizes(), x.format_strides()) == ("Sizes=(2, 3)", "Strides=(3, 1)")
    assert x.format_value() == x.format_tensor()
    assert x.format_tensor().startswith("Complete Tensor: cuda:1 Float nDims: 2 \n")
    assert [repr(x), repr(y)] == ["<frit.Value f32[2, 3] on cuda:1>", "<frit.Value f32[2*n, 3]>"]


def test_scalars_give_their_numbers():
    graph = frit.Graph()
    whole, real, unknown = graph.scalar(2**60 + 1), graph.scalar(0.1), graph.scalar_input("a", F32)
    assert (whole.get_int(), whole.get_float(), whole.get_as_float()) == (2**60 + 1, None, 2.0**60)
    assert (real.get_int(), real.get_float(), real.get_as_float()) == (None, 0.1, 0.1)
    assert (unknown.is_scalar, unknown.get_as_float()) == (True, None)
    assert real.format_scalar() == "Const Scalar: float 0.1\n"
    with raises(frit.Status.invalid_arguments, "is not a scalar"):
        graph.scalar(True).get_as_float()


@pytest.mark.parametrize(
    ("differing", "changes"),
    [
        (None, {}),
        ("device", {"device": "hip:0"}),
        ("dtype", {"dtype": "f16"}),
        ("sizes", {"shape": [1, 3]}),
        ("strides", {"strides": [1, 2]}),
    ],
)
def test_each_comparison_sees_one_aspect(differing, changes):
    declaration = {"dtype": F32, "shape": [2, 3], "device": "cpu"}
    a, b = frit.Graph().input("a", **declaration), frit.Graph().input("b", **declaration | changes)
    for aspect in ("device", "dtype", "sizes", "strides"):
        assert getattr(a, f"same_{aspect}")(b) == (aspect != differing)
    assert a.same_tensor_type(b) == (differing is None)


def test_a_fusion_has_one_device():
    graph = frit.Graph.parse('frit 1\ninput x: f32[2] device="cuda:0"\noutput y = neg(x)')
    assert (graph.device, graph.device_type, frit.Graph().device) == ("cuda:0", "cuda", None)
    assert graph.outputs["y"].same_tensor_type(graph.inputs["x"])
    other = graph.input("other", F32, [2], device=frit.Engine("cpu"))
    with raises(frit.Status.invalid_graph, "the devices differ"):
        graph.inputs["x"] + other
    with raises(frit.Status.invalid_graph, r"x: f32\[2\] on cuda:0 and other: f32\[2\] on cpu"):
        frit.Executable(graph)


def test_a_call_may_leave_out_frozen_inputs():
    graph = frit.Graph()
    graph.output("y", graph.input("w", "f32", [64, 8]) @ graph.input("x", "f32", [8]))
    w, x = np.arange(512, dtype=np.float32).reshape(64, 8), np.ones(8, np.float32)
    program = frit.Executable(graph, frozen={"w": w})
    np.testing.assert_array_equal(program(x=x), w @ x)
    np.testing.assert_array_equal(program(w, x), w @ x)
    assert program.held_bytes == w.nbytes


@pytest.mark.parametrize(
    "use",
    [
        lambda text: frit.Engine(f"cpu{text}"),
        lambda text: frit.Architecture(f"sm_90{text}"),
        lambda text: frit.Graph().input(f"x{text}", "f32", [3]),
        lambda text: frit.Graph().input("x", "f32", [f"3{text}"]),
        lambda text: frit.dtype(f"f32{text}"),
        lambda text: frit.jit(fpmath=f"bf16{text}"),
    ],
)
def test_a_string_is_not_cut_at_a_null_character(use):
    use("")
    with pytest.raises(frit.Error, match="null character"):
        use("\0more")


def test_a_path_need_not_be_utf_8(tmp_path):
    graph = frit.Graph.parse("frit 1\ninput x: f32[]\noutput y = neg(x)")
    text, saved = (tmp_path / os.fsdecode(name) for name in (b"\xff.frit", b"\xff.fritx"))
    text.write_text(str(graph))
    frit.save(frit.Graph.load(text), saved)
    assert frit.load(text)(2) == frit.load(saved)(2) == -2
    with pytest.raises(frit.Error, match="null character"):
        frit.load(f"{tmp_path}/graph\0.frit")


def test_a_saved_executable_carries_its_frozen_weights(tmp_path):
    graph = frit.Graph.parse(
        "frit 1\nsize n\ninput x: f32[n, 5]\ninput w: f32[5, 3]\noutput y = matmul(x, w)\n"
    )
    x = np.arange(10, dtype=np.float32).reshape(2, 5)
    w = np.arange(15, dtype=np.float32).reshape(5, 3)
    path = tmp_path / "product.fritx"
    for target in ("host", "sm_90"):
        frit.save(graph, path, frozen={"w": w}, target=target)
        loaded = frit.load(path)
        assert [each.name for each in loaded.inputs] == ["x"]
        assert loaded.kernel_count == 1
        np.testing.assert_array_equal(loaded(x), x @ w)
    with pytest.raises(frit.Error, match="takes no options"):
        frit.load(path, fusion=False)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(frit.Error, match="cut off"):
        frit.load(path)


def test_saving_keeps_a_file_private_and_never_replaces_the_source(tmp_path):
    source, saved = tmp_path / "g.frit", tmp_path / "g.fritx"
    source.write_text(text := str(scaled_rows()))
    saved.touch(0o600)
    frit.save(graph := frit.Graph.load(source), saved)
    assert (saved.stat().st_mode & 0o777, frit.load(saved).kernel_count) == (0o600, 1)
    with pytest.raises(frit.Error, match="it would replace the input"):
        frit.save(graph, source)
    assert source.read_text() == text


@pytest.mark.parametrize("output", ["x weights.npy", "link"])
@pytest.mark.parametrize("lend", [lambda x: x, np.asarray, torch.from_numpy])
def test_saving_never_replaces_the_file_of_a_frozen_input(lend, output, tmp_path):
    graph = frit.Graph.parse("frit 1\ninput x: f32[3]\noutput y = neg(x)")
    np.save(source := tmp_path / "x weights.npy", np.float32([1, 2, 3, 4]))
    (tmp_path / "link").symlink_to(source)
    (other := tmp_path / "other").touch()
    frozen = {"x": lend(np.load(source, mmap_mode="c")[1:])}
    with pytest.raises(frit.Error, match="it would replace the input 'x'"):
        frit.save(graph, tmp_path / output, frozen=frozen)
    assert np.load(source).tolist() == [1, 2, 3, 4]
    frit.save(graph, other, frozen=frozen)
    assert other.stat().st_size > 0


def test_the_log_has_a_line_for_each_compilation(monkeypatch, capfd):
    graph = frit.Graph.parse("frit 1\ninput x: f32[3]\noutput y = neg(x)")
    frit.Executable(graph)
    assert capfd.readouterr().err == ""
    monkeypatch.setenv("FRIT_LOG", "1")
    frit.Executable(graph)
    (line,) = capfd.readouterr().err.splitlines()
    assert line.startswith("frit: compiled 2 nodes") and line.endswith("kernels: 1, distinct: 1")
