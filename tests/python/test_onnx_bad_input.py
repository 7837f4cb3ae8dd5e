"""What is wrong with an ONNX file is named, and no file ends the process."""

import contextlib
import os
import random

import numpy as np
import onnx
import pytest

import frit
from test_onnx import floats, load, parse

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 4096\n"


def weighted():
    model = parse("g (float[n, 512] x) => (float[n, 512] y) { y = Add(x, w) }")
    model.graph.initializer.append(onnx.numpy_helper.from_array(floats(512), "w"))
    return model


def save_external(folder, location, **entries):
    model = weighted()
    weight = model.graph.initializer[0]
    data = weight.raw_data
    onnx.external_data_helper.set_external_data(weight, location, **entries)
    weight.ClearField("raw_data")
    folder.mkdir(exist_ok=True)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx", data


def test_lists_all_unsupported_ops(tmp_path):
    model = parse("""
        g (float[4] x) => (float[4] y) {
            [find] a = RegexFullMatch(x)
            [again] b = RegexFullMatch(x)
            [custom] c = com.example.Magic(x)
            y = local.Inner(x)
        }
        <domain: "local", opset_import: ["" : 21]>
        Inner (p) => (q) { [deep] q = Adam(p) }""")
    listed = r"Adam \(node 'deep'\); RegexFullMatch \(nodes 'find', 'again'\); com.example.Magic \("
    with pytest.raises(frit.Error, match=f"model.onnx: these ops are not supported: {listed}"):
        load(model, tmp_path)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("[sum] y = MatMul(x, x)", "MatMul node 'sum': sizes 3 and 2 differ"),
        ("y = Relu<slope = 2.0>(x)", "Relu node 'y': attribute 'slope' is not supported"),
        ("y = Softmax<axis = 1.0>(x)", "attribute 'axis' is of the wrong kind"),
        ("y = Softmax<axis = 7>(x)", "axis 7 is out of range"),
        ("y = Add(x, z)", "'z' is used, but no input, initializer or node gives it"),
        ("y = Neg(t) t = Relu(y)", "Neg node 'y' depends on nodes that use each other's results"),
        ("y = Cast<to = 8>(x)", "the element type STRING is not supported"),
        ("s = Cast<to = 7>(x) y = Squeeze(x, s)", "cannot depend on the data of input 'x'"),
    ],
)
def test_names_the_node_at_fault(tmp_path, body, message):
    with pytest.raises(frit.Error, match=message):
        load(parse(f"g (float[2, 3] x) => (float[] y) {{ {body} }}"), tmp_path)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "it is empty"),
        (LFS_POINTER, "it is a Git LFS pointer"),
        (b"<!DOCTYPE html><title>404</title>", "no ONNX model: it is a web page"),
        (b"404: Not Found", "no ONNX model: it is text"),
        (b"PK\3\4\0\0archive/data.pkl", "it is a PyTorch checkpoint"),
        (b"PK\3\4\0\0archive/notes.txt", "it is a zip archive"),
        (b"\x93NUMPY\1\0v\0{'descr': '<f4'}", "no ONNX model"),
        (weighted().SerializeToString()[:1000], "it is cut off"),
    ],
    ids=range(8),
)
def test_wrong_files(tmp_path, contents, message):
    (tmp_path / "model.onnx").write_bytes(contents)
    with pytest.raises(frit.Error, match=f"model.onnx: .*{message}"):
        frit.load(tmp_path / "model.onnx")


def test_a_newer_opset_is_refused(tmp_path):
    with pytest.raises(frit.Error, match="opset 99 is not supported"):
        load(parse("g (float[2] x) => (float[2] y) { y = Relu(x) }", opset=99), tmp_path)


def test_external_data_that_is_missing_or_wrong(tmp_path):
    path, data = save_external(tmp_path, "weights")
    weights = tmp_path / "weights"
    with pytest.raises(frit.Error, match=r"tensor 'w': its external data .*weights is missing"):
        frit.load(path)
    os.mkfifo(weights)
    with pytest.raises(frit.Error, match="not a regular file"):
        frit.load(path)
    weights.unlink()
    for contents, message in (data[:-1], "is cut off: it has 2047 bytes"), (LFS_POINTER, "Git LFS"):
        weights.write_bytes(contents)
        with pytest.raises(frit.Error, match=message):
            frit.load(path)
    with pytest.raises(frit.Error, match="must be loaded by its path"):
        frit.onnx.Model(path.read_bytes())


def test_external_data_at_an_odd_offset(tmp_path):
    path, data = save_external(tmp_path, "weights", offset=3)
    (tmp_path / "weights").write_bytes(b"abc" + data)
    assert frit.load(path)(np.zeros((1, 512), np.float32)).tobytes() == data


@pytest.mark.parametrize("location", ["../weights", "a/../../weights", "{}/weights", "link"])
def test_external_data_outside_the_folder(tmp_path, location):
    path, data = save_external(tmp_path / "model", location.format(tmp_path))
    (tmp_path / "weights").write_bytes(data)
    (tmp_path / "model/link").symlink_to(tmp_path / "weights")
    with pytest.raises(frit.Error, match="lies outside the model's folder"):
        frit.load(path)


def test_external_data_in_the_cache_of_hugging_face(tmp_path):
    """Each file of a snapshot is a link to a blob."""
    blob, data = save_external(tmp_path / "blobs", "model.onnx_data")
    (snapshot := tmp_path / "snapshots/main").mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to(f"../../blobs/{blob.name}")
    for place in "blobs/weights", "weights":
        (tmp_path / place).write_bytes(data)
    (link := snapshot / "model.onnx_data").symlink_to("../../blobs/weights")
    x = floats(2, 512)
    np.testing.assert_array_equal(
        frit.load(snapshot / "model.onnx")(x), x + np.frombuffer(data, "f")
    )
    with pytest.raises(frit.Error, match="it would replace the input"):
        frit.save(frit.Graph.load(snapshot / "model.onnx"), tmp_path / "blobs/weights")

    link.unlink()
    link.symlink_to("../../weights")
    with pytest.raises(frit.Error, match="lies outside the model's folder"):
        frit.load(snapshot / "model.onnx")


def test_nodes_that_form_a_cycle(tmp_path):
    with pytest.raises(frit.Error, match="cycle"):
        load(parse("g (float[2] x) => (y) { t = Add(x, y)  y = Neg(t) }"), tmp_path)


def test_functions_without_end(tmp_path):
    def function(name, body):
        return f'<domain: "local", opset_import: ["" : 21]> {name} (a) => (b) {{ {body} }}\n'

    main = "g (float[2] x) => (float[2] y) { y = local.F0(x) }"
    with pytest.raises(frit.Error, match="nest more than 64 deep"):
        load(parse(main + function("F0", "b = local.F0(a)")), tmp_path)
    doubling = [
        function(f"F{n}", f"t = local.F{n + 1}(a) b = local.F{n + 1}(t)") for n in range(40)
    ]
    with pytest.raises(frit.Error, match="too large once its functions"):
        load(parse(main + "".join(doubling) + function("F40", "b = Identity(a)")), tmp_path)


def test_graphs_that_nest_too_deep():
    def field(number, payload):
        size = len(payload)
        return (
            bytes([number << 3 | 2, size & 127 | 128, size >> 7 & 127 | 128, size >> 14]) + payload
        )

    graph = b""
    for _ in range(5000):
        graph = field(1, field(5, field(6, graph)))
    with pytest.raises(frit.Error, match="graphs nest more than 32 deep"):
        frit.onnx.Model(b"\x08\x0a" + field(7, graph))


def test_damaged_files_end_in_an_error_or_a_graph():
    model = parse("""
        g (float[n, 2, 4, 4] x) => (float[] y)
        <float[2, 2, 1, 1] w = {1, 2, 3, 4}, int64[2] s = {0, -1}, int64[1] i = {1}> {
            c = Conv<strides = [1, 2], pads = [1, 0, 0, 1]>(x, w)
            p = MaxPool<kernel_shape = [2, 2]>(c)
            r = Reshape(p, s)
            g = Gather<axis = 1>(r, i)
            y = Gemm<transA = 1>(g, r)
        }""")
    whole, generator = model.SerializeToString(), random.Random(5)
    for length in range(len(whole) // 2):
        with pytest.raises(frit.Error, match=r"cut off|empty"):
            frit.onnx.Model(whole[:length])
    for _ in range(1000):
        damaged = bytearray(whole)
        for _ in range(generator.randint(1, 3)):
            damaged[generator.randrange(len(whole))] = generator.choice([0, 1, 2, 3, 8, 127, 255])
        with contextlib.suppress(frit.Error):
            frit.onnx.Model(bytes(damaged)).graph()
