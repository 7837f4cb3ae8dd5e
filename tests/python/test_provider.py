"""onnxruntime with FritExecutionProvider, against onnxruntime alone."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

import frit

NAME = "FritExecutionProvider"
RANDOM = np.random.default_rng(3)


@pytest.fixture(scope="module", autouse=True)
def registered():
    try:
        library = frit.onnx.provider_library()
    except frit.Error as error:
        pytest.skip(str(error))
    onnxruntime.register_execution_provider_library(NAME, library)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(*shape):
    return RANDOM.standard_normal(shape, np.float32)


def parse(text):
    header = '<ir_version: 10, opset_import: ["": 21, "ai.onnx.ml": 3]>'
    return onnx.parser.parse_model(f"{header} model {text}")


def session(model, options=None, **provider_options):
    providers = [(NAME, provider_options)]
    made = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers, enable_fallback=False
    )
    assert made.get_providers()[0] == NAME
    return made


def check(model, *calls):
    """Gives the ops that ran in the last call, in order, with "frit" for each of Frit's groups."""
    options = onnxruntime.SessionOptions()
    options.enable_profiling = True
    ours, theirs = session(model, options), onnxruntime.InferenceSession(model.SerializeToString())
    for inputs in calls:
        for got, wanted in zip(ours.run(None, inputs), theirs.run(None, inputs), strict=True):
            if isinstance(wanted, np.ndarray) and wanted.dtype.kind == "f":
                np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-5, strict=True)
            elif isinstance(wanted, list) and isinstance(wanted[0], dict):
                assert got == [pytest.approx(row, abs=1e-5) for row in wanted]
            else:
                np.testing.assert_equal(got, wanted)
    events = json.loads(Path(ours.end_profiling()).read_text())
    start = max(event["ts"] for event in events if event["name"] == "model_run")
    nodes = [each["args"] for each in events if each["cat"] == "Node" and each["ts"] >= start]
    return ["frit" if node["provider"] == NAME else node["op_name"] for node in nodes]


def layer():
    model = parse("""(float[n, 64] x) => (float[n, 32] y, int64[n] best) {
        sums = MatMul(x, w)
        y = Softmax(sums)
        best = ArgMax<axis = 1, keepdims = 0>(y) }""")
    model.graph.initializer.append(onnx.numpy_helper.from_array(noise(64, 32), "w"))
    return model


def test_it_takes_a_whole_model_at_every_size():
    assert check(layer(), *({"x": noise(n, 64)} for n in (1, 0, 700))) == ["frit"]


def test_it_leaves_strings_between_its_groups():
    model = parse("""(float[n] x) => (float[n] y, string[n] words) {
        rounded = Floor(x)
        whole = Cast<to = 7>(rounded)
        words = Cast<to = 8>(whole)
        again = Cast<to = 1>(words)
        beside = Exp(x)
        product = Mul(again, beside)
        y = Tanh(product) }""")
    assert check(model, {"x": noise(5) * 3}) == ["frit", "Cast", "Cast", "frit"]


def test_it_leaves_only_the_node_that_it_cannot_import(capfd):
    model = parse("""(int32[n] x) => (int32[n] y, int32[n] z) {
        doubled = Add(x, x)
        y = Shrink<lambd = 2.0>(doubled)
        z = Neg(doubled) }""")
    assert check(model, {"x": np.arange(-4, 4, dtype=np.int32)}) == ["frit", "Shrink"]
    onnxruntime.set_default_logger_severity(1)
    session(model)
    onnxruntime.set_default_logger_severity(2)
    assert "Frit leaves Shrink node 'y' to onnxruntime" in capfd.readouterr().err


def test_it_waits_for_the_inputs_that_decide_a_graph(capfd):
    model = parse("""(float[3, 4] x, int64[1] axes) => (float[?, ?] y) {
        powers = Exp(x)
        y = ReduceSum(powers, axes) }""")
    calls = ({"x": noise(3, 4), "axes": np.array([axis])} for axis in (0, 1))
    assert check(model, *calls) == ["frit"]
    assert "hands some nodes back" not in capfd.readouterr().err


def test_nodes_that_it_refuses_only_in_a_run_still_run(capfd):
    model = parse("""(int32[] x) => (int32[] y) {
        sums = Add(x, w)
        y = Shrink<lambd = 2.0>(sums) }""")
    weights = onnx.numpy_helper.from_array(np.arange(-200, 200, dtype=np.int32), "w")
    model.graph.initializer.append(weights)
    assert check(model, *({"x": np.ones(shape, np.int32)} for shape in ([400], [2, 1]))) == ["frit"]
    assert capfd.readouterr().err.count("Frit hands some nodes back to onnxruntime: Shrink") == 1


@pytest.mark.parametrize(
    "text",
    [
        "(float[] x) => (float[] y) { y = ai.onnx.ml.Binarizer(x)  unused = Exp(y) }",
        "(float[n] x) => (float[?] y) <float[3] t> { t = ai.onnx.ml.Binarizer(x)  y = Exp(t) }",
        "(float[n] x) => (int64[] y) { places = NonZero(x)  y = Squeeze(places) }",
        """(float[n] x) => (seq(float[n]) y) { s = SequenceConstruct(x, x)
           y = SequenceMap(s) <body = b (float[n] a) => (float[n] o) { o = Exp(a) }> }""",
    ],
    ids=["unused nodes", "a stale shape", "a rank that depends on data", "a function's body"],
)
def test_what_onnxruntime_runs_alone_still_runs(text):
    check(parse(text), *({"x": np.ones(size, np.float32)} for size in (3, 1, 5)))


def test_an_output_may_be_bound_to_the_memory_of_an_input():
    ours, x = session(parse("(float[n] x) => (float[n] y) { y = Neg(x) }")), noise(5)
    both, binding = onnxruntime.OrtValue.ortvalue_from_numpy(x.copy()), ours.io_binding()
    binding.bind_ortvalue_input("x", both)
    binding.bind_ortvalue_output("y", both)
    ours.run_with_iobinding(binding)
    np.testing.assert_array_equal(both.numpy(), -x)


def test_it_gives_outputs_whose_shapes_depend_on_data():
    model = parse("""(float[n] x) => (int64[1, ?] places) {
        kept = Relu(x)
        places = NonZero(kept) }""")
    assert check(model, {"x": noise(9)}, {"x": -np.ones(2, np.float32)}) == ["frit"]


BRANCH = """(float[n] x, bool flag) => (float[n] y) <float[1] scale = {3}> {
    shifted = Cos(x)
    y = If(flag) <then_branch = a () => (float[n] first) { %s },
                  else_branch = b () => (float[n] second) { second = Mul(x, scale) }> }"""


def test_it_takes_a_branch_whole_or_else_from_within():
    calls = [{"x": noise(4), "flag": np.array(flag)} for flag in (False, True)]
    assert check(parse(BRANCH % "first = Mul(shifted, scale)"), *calls) == ["frit"]
    inner = "t = Mul(shifted, scale) first = ai.onnx.ml.Binarizer<threshold = 2.0>(t)"
    assert sorted(check(parse(BRANCH % inner), *calls)) == ["Binarizer", "If", "frit", "frit"]


def test_sequences_stay_inside_a_group_or_with_onnxruntime():
    model = parse("""(float[4, 2] x) => (float[2, 4] y, seq(float[?, ?]) rows) {
        halves = SplitToSequence<axis = 1, keepdims = 0>(x)
        y = ConcatFromSequence<axis = 0, new_axis = 1>(halves)
        rows = SplitToSequence(y) }""")
    assert check(model, {"x": noise(4, 2)}) == ["frit", "SplitToSequence"]


def test_a_scikit_learn_pipeline_keeps_its_trees_in_onnxruntime():
    from skl2onnx import to_onnx
    from sklearn.decomposition import PCA
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    x = noise(200, 12)
    labels = np.array(["low", "high"])[(x.sum(1) > 0).astype(int)]
    pipeline = make_pipeline(StandardScaler(), PCA(5), RandomForestClassifier(8, random_state=0))
    model = to_onnx(pipeline.fit(x, labels), x[:1])
    ran = check(model, {"X": noise(1, 12)}, {"X": noise(50, 12)})
    assert ran[:3] == ["Scaler", "frit", "TreeEnsembleClassifier"]


def test_many_threads_may_run_one_session():
    ours, rows = session(layer(), threads="1"), [noise(n, 64) for n in range(1, 41)]
    expected = [ours.run(None, {"x": x})[0] for x in rows]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(
            list(pool.map(lambda x: ours.run(None, {"x": x})[0], rows)), expected
        )


def test_a_failure_is_a_status_and_the_session_goes_on():
    ours = session(parse("(float[3] x, int64[n] at) => (float[n] y) { y = Gather(x, at) }"))
    x = noise(3)
    with pytest.raises(Exception, match=r"INVALID_ARGUMENT.*index 7 is out of range"):
        ours.run(None, {"x": x, "at": np.array([7])})
    assert ours.run(None, {"x": x, "at": np.array([2])})[0] == x[2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thread": "2"}, "its options are fpmath, accumulation and threads"),
        ({"threads": "two"}, "not a positive integer"),
        ({"fpmath": "fast"}, "there are strict"),
    ],
)
def test_a_bad_option_is_a_status(options, message):
    with pytest.raises(Exception, match=message):
        session(layer(), **options)
