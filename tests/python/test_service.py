"""Names, subsets of outputs, metadata, memory, Python's own ops, and the command's input files."""

import io
import subprocess
import sysconfig
import zipfile
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import numpy_helper

import frit

MODEL = """
    <ir_version: 8, opset_import: ["": 17, "com.example": 1], producer_name: "writer",
     metadata_props: ["character": "abc中"]>
    scores (float[n, 3] a, float[n, 3] b, float[3] gain) => (float[n, 3] y, float[n, 3] z)
    <float[3] gain = {1, 2, 3}> {
        difference = Sub(a, b)
        y = Mul(difference, gain)
        z = %s
    }
"""
A, B = np.arange(6, dtype=np.float32).reshape(2, 3), np.ones((2, 3), np.float32)


def model_bytes(last="Exp(a)"):
    return onnx.parser.parse_model(MODEL % last).SerializeToString()


@pytest.mark.parametrize("load", [frit.load, frit.onnx.Model])
def test_a_run_by_name_equals_onnxruntimes(load):
    program, peer = load(model_bytes()), onnxruntime.InferenceSession(model_bytes())
    assert program.metadata == {"character": "abc中", "onnx.producer_name": "writer"}
    for inputs in {"b": B, "a": A}, {"gain": -A[0], "b": A, "a": B}:
        y, z = peer.run(None, inputs)
        np.testing.assert_allclose(program.run(inputs)["z"], z, rtol=1e-6)
        ((name, result),) = program.run(inputs, ["y"]).items()
        assert name == "y"
        np.testing.assert_array_equal(result, y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: f.run({"a": A, "c": B}), r"'c' is no input .* are \['a', 'b', 'gain'\]"),
        (lambda f: f(A, a=A, b=B), r"'a' is given twice; the inputs are \['a', 'b', 'gain'\]"),
        (lambda f: f.run({"a": A}), r"lacks the inputs \['b'\]"),
        (lambda f: f.run({"a": A, "b": B}, ["w"]), r"'w' is no output; .* \['y', 'z'\]"),
        (lambda f: f.run({"a": A, "b": B}, ["y", "y"]), "'y' is named twice"),
        (lambda f: f.run({"a": A, "b": B}, "y"), "a list of one or more names"),
        (lambda _: frit.load(model_bytes(), outputs=["w"]), r"the outputs are \[y, z\]"),
    ],
)
def test_a_bad_name_lists_the_valid_ones(call, message):
    with pytest.raises(frit.Error, match=message):
        call(frit.load(model_bytes()))


def test_selected_outputs_may_lie_inside_a_model_that_frit_cannot_run():
    program = frit.load(model_bytes("com.example.Absent(a)"), outputs=["difference", "y"])
    assert (program.output_names, program.kernel_count) == (("difference", "y"), 1)
    np.testing.assert_array_equal(program(A, B)[0], A - B)


def without_ranks(contents):
    model = onnx.load_from_string(contents)
    model.graph.input[0].type.tensor_type.ClearField("shape")
    return model.SerializeToString()


def test_a_model_that_needs_examples_says_why_its_unselected_ops_matter():
    program = frit.load(without_ranks(model_bytes()), outputs=["difference"])
    np.testing.assert_array_equal(program(A, B), A - B)
    message = r"not supported: com.example.Absent .* cannot leave ops out .* 'a': it has no decl"
    with pytest.raises(frit.Error, match=message) as raised:
        frit.load(without_ranks(model_bytes("com.example.Absent(a)")), outputs=["difference"])
    assert raised.value.status == frit.Status.unimplemented


@pytest.mark.parametrize(
    ("prepare", "options", "message"),
    [
        (bytes, {"tune": -1}, "from 0 to 86400 seconds"),
        (bytes, {"target": "pdp11"}, "unknown target 'pdp11'"),
        (bytes, {"tune": 1, "target": "neon"}, "cannot run that"),
        (without_ranks, {"tune": -1}, "from 0 to 86400 seconds"),
        (without_ranks, {"target": "pdp11"}, "unknown target 'pdp11'"),
    ],
)
def test_a_wrong_option_is_refused_as_a_model_loads(prepare, options, message):
    with pytest.raises(frit.Error, match=message):
        frit.load(prepare(model_bytes()), **options)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_a_saved_executable_in_memory_keeps_its_outputs_and_metadata(kind, tmp_path):
    frit.save(frit.Graph.load(kind(model_bytes())), tmp_path / "saved", outputs=["y"])
    contents = kind((tmp_path / "saved").read_bytes())
    for program in frit.load(contents), frit.load(contents, hints={"n": 64}):
        assert program.metadata["character"] == "abc中"
        for a, b in (A, B), (A, B[:1]):  # The second call needs the model again.
            np.testing.assert_array_equal(program(a, b), (a - b) * [1, 2, 3])


def test_an_op_in_python_serves_graphs_models_and_saved_files(tmp_path):
    def power(x, *, exponent, mode):
        if (x < 0).any():
            error = ValueError(f"{mode} needs positive numbers")
            error.status = 0  # It means nothing to Frit.
            raise error
        return x ** np.float32(exponent[0]) if x.size > 3 else x[0]

    frit.register_op("com.example.Power", power, infer=lambda x, **_: [x])
    contents = model_bytes('com.example.Power<exponent = 2.0, mode = "real">(difference)')
    frit.save(frit.Graph.load(contents), tmp_path / "saved")
    for program in frit.load(contents), frit.load(tmp_path / "saved"):
        np.testing.assert_array_equal(program(A + 1, B)[1], A**2)
        with pytest.raises(frit.Error, match=r"Power 'z': ValueError.*real needs positive"):
            program(A, B)
        with pytest.raises(frit.Error, match=r"float32\[3\], but its rule says") as raised:
            program(A[1:], B[1:])
        assert raised.value.status == frit.Status.invalid_shape
    cube = frit.jit(lambda x: frit.apply("com.example.Power", x + 1, exponent=3, mode="real") - 1)
    np.testing.assert_array_equal(cube(A), (A + 1) ** 3 - 1)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.onnx").write_bytes(model_bytes())
    program = Path(sysconfig.get_path("scripts"), "frit")
    return lambda line: subprocess.run([program, *line.split()], capture_output=True, text=True)


def test_the_command_reads_npz_and_pb_files(command):
    np.savez("plain.npz", b=B, a=A)
    np.savez_compressed("packed.npz", a=np.asfortranarray(A), b=B.astype(">f4"))
    np.savez("single.npz", B)
    Path("test_data_set_0").mkdir()
    for file, array, name in ("input_0", A, ""), ("input_1", B, "stale"), ("output_0", B, "y"):
        onnx.save_tensor(numpy_helper.from_array(array, name), f"test_data_set_0/{file}.pb")
    for number, inputs in enumerate(
        [
            "plain.npz",
            "packed.npz",
            "test_data_set_0",
            "a=plain.npz --input b=single.npz",
            "a=test_data_set_0/input_0.pb --input test_data_set_0/input_1.pb",
        ]
    ):
        done = command(f"run model.onnx --select y -o {number} --input {inputs}")
        assert (done.returncode, done.stderr) == (0, "")
        assert [file.name for file in Path(str(number)).iterdir()] == ["y.npy"]
        np.testing.assert_array_equal(np.load(f"{number}/y.npy"), (A - B) * [1, 2, 3])


def test_the_command_selects_an_inner_value(command):
    np.savez("all.npz", a=A, b=B)
    assert command("run model.onnx --input all.npz --select difference -o .").stderr == ""
    np.testing.assert_array_equal(np.load("difference.npy"), A - B)


def test_the_command_names_what_is_wrong_with_its_inputs(command):
    np.savez("a.npz", a=A)
    np.savez("wrong.npz", a=A, c=B)
    whole = Path("wrong.npz").read_bytes()
    Path("cut.npz").write_bytes(whole[:-40])
    Path("flipped.npz").write_bytes(whole.replace(B.tobytes(), (-B).tobytes()))
    Path("cut.pb").write_bytes(numpy_helper.from_array(A).SerializeToString()[:-3])
    for inputs, code, words in [
        ("a.npz", 0, "no file is given for the inputs [b], so they are random"),
        ("wrong.npz", 1, "no input 'c'; its inputs are [a, b, gain]"),
        ("a.npz --input a=wrong.npz", 1, "input 'a' is given twice, by a.npz and by wrong.npz"),
        ("b=wrong.npz", 1, "wrong.npz: it has no tensor 'b', but [a, c]"),
        ("cut.npz", 1, "cut.npz: the archive is cut off or damaged"),
        ("flipped.npz", 1, "flipped.npz: the archive is cut off or damaged"),
        ("a=cut.pb", 1, "cut.pb: it is cut off or damaged"),
    ]:
        done = command(f"run model.onnx --input {inputs}")
        assert (done.returncode, words in done.stderr) == (code, True), done.stderr


def test_the_command_names_the_inputs_that_an_import_lacks(command):
    text = """<ir_version: 8, opset_import: ["": 17]>
        total (float[2, 3] x, int64[1] axes) => (float[?] y) {
            y = ReduceSum<keepdims = 0>(x, axes) }"""
    onnx.save(onnx.parser.parse_model(text), "total.onnx")
    assert "no file is given for the inputs [x, axes]" in command("run total.onnx").stderr


def zipped(name):
    contents = io.BytesIO()
    with zipfile.ZipFile(contents, "w") as archive:
        archive.writestr(name, "")
    return contents.getvalue()


@pytest.mark.parametrize(
    ("contents", "advice"),
    [
        (zipped("model/archive_format"), 'frit.save("model.pt2", "model.fritx")'),
        (zipped("archive/data.pkl"), "a PyTorch checkpoint"),
        (zipped("x.npy"), "takes it with --input"),
        (b"GGUF\3\0\0\0", "a GGUF file"),
        (b'\x08\1\0\0\0\0\0\0{"weight"', "a safetensors file"),
        (b"\x1c\0\0\0TFL3", "convert it to ONNX"),
    ],
    ids=range(6),
)
def test_another_kind_of_file_gets_advice(command, contents, advice):
    Path("model.bin").write_bytes(contents)
    assert advice in command("compile model.bin -o saved").stderr
