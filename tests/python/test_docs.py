"""Runs the examples of README.md and docs/. doc_blocks.py says how they are marked."""

import doctest
import logging
import os
import re
import runpy
import subprocess
import sys
import sysconfig
import types
from pathlib import Path

import numpy as np
import onnx
import pytest

import frit
from doc_blocks import ROOT, blocks_in
from frit import _native

GIVEN = Path(__file__).with_name("docs")
LIBRARY = Path(_native.__file__).with_name("libfrit.so.0")
MODEL = """
    <ir_version: 8, opset_import: ["": 17]>
    masked (int64[batch, length] input_ids, int64[batch, length] attention_mask)
        => (int64[batch, length] hidden) { hidden = Mul(input_ids, attention_mask) }
"""
CLASSIFIER = """
    <ir_version: 8, opset_import: ["": 17], producer_name: "example",
     metadata_props: ["labels": "cat,dog"]>
    classifier (float[batch, 3] features) => (float[batch, 2] probabilities, int64[batch] best) {
        logits = MatMul(features, weights)
        probabilities = Softmax(logits)
        best = ArgMax<axis = 1, keepdims = 0>(logits)
    }
"""
COMMAND = re.compile(r"^(?:\w+=\S+ )*frit .*", re.MULTILINE)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """Examples run in a folder that has the files which they name."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    Path("examples").symlink_to(ROOT / "examples")
    onnx.save(onnx.parser.parse_model(MODEL), "model.onnx")

    classifier = onnx.parser.parse_model(CLASSIFIER)
    weights = np.array([[1, 0], [0, 0], [0, 1]], np.float32)
    classifier.graph.initializer.append(onnx.numpy_helper.from_array(weights, "weights"))
    onnx.save(classifier, "classifier.onnx")
    onnx.save(
        classifier,
        "large.onnx",
        save_as_external_data=True,
        location="large.data",
        size_threshold=0,
    )
    features = np.array([[1, 2, 3]], np.float32)
    np.save("features.npy", features)
    np.savez("inputs.npz", features=features)
    Path("test_data_set_0").mkdir()
    onnx.save_tensor(onnx.numpy_helper.from_array(features), "test_data_set_0/input_0.pb")


def without_a_gpu(code):
    return code.replace("cuda:0", "sim:sm_90")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def check_output(printed, shown):
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    matches = shown is None or doctest.OutputChecker().check_output(shown, printed, flags)
    assert matches, f"The page shows:\n{shown}\nThe example printed:\n{printed}"


def check_with_provider(blocks):
    """The blocks get their own process, since a process can register the provider only once."""
    try:
        frit.onnx.provider_library()
    except frit.Error as error:
        pytest.skip(str(error))
    script = "".join(f"{block.code}print('\\f')\n" for block in blocks)
    Path("example.py").write_text(script)
    command = sys.executable, "-Werror:frit", "example.py"
    done = subprocess.run(command, capture_output=True, text=True)
    if "LocalEntryNotFoundError" in done.stderr:
        pytest.skip("Hugging Face is unreachable")
    assert done.returncode == 0, done.stderr
    assert "EP Error" not in done.stdout  # onnxruntime would go on without Frit.
    for block, printed in zip(blocks, done.stdout.split("\f\n")[:-1], strict=True):
        check_output(printed, block.output)


@pytest.mark.parametrize("page", sorted({block.page.name for block in blocks_in("python")}))
def test_python(page, capsys, caplog, monkeypatch):
    """The blocks of a page build on each other. One that starts with imports must be complete."""
    blocks = [block for block in blocks_in("python") if block.page.name == page]
    if any("provider_library" in block.code for block in blocks):
        check_with_provider(blocks)
        return
    module = types.ModuleType("example")
    monkeypatch.setitem(sys.modules, module.__name__, module)
    caplog.set_level(logging.NOTSET, logger="frit")  # It restores what an example sets.
    if not re.search("^import ", blocks[0].code, re.MULTILINE):
        given = runpy.run_path(str(GIVEN / "given.py"))
        vars(module).update({name: given[name] for name in given if not name.startswith("_")})
    for block in blocks:
        exec(compile("\n" * (block.line - 1) + block.code, block.page, "exec"), vars(module))
        check_output(capsys.readouterr().out, block.output)


def placed(block):
    """Its code, with its own place for the compiler's messages."""
    return f'\n#line {block.line} "{block.page}"\n{without_a_gpu(block.code)}'


def build(folder, compiler, source):
    program = folder / "program"
    linking = LIBRARY, f"-Wl,-rpath,{LIBRARY.parent}", "-o", program
    (folder / "source").write_text(source)
    warnings = "-Wall", "-Wno-unused-variable", "-Wno-missing-field-initializers", "-Werror"
    includes = f"-I{ROOT / 'include'}", f"-I{GIVEN}"
    run(*compiler.split(), *warnings, *includes, folder / "source", "-xnone", *linking)
    return program


def choice_among(blocks, call):
    """A `main` that runs the block which its argument names."""
    cases = [
        f'if (!strcmp(names[1], "{block}")) return {call.format(number)}, 0;'
        for number, block in enumerate(blocks)
    ]
    return f"int main(int count, char** names) {{ {' '.join(cases)} return 1; }}\n"


PROGRAMS = [block for block in blocks_in("cpp") if "int main" in block.code]
FRAGMENTS = [block for block in blocks_in("cpp") if block not in PROGRAMS]
C_PROGRAMS = [block for block in blocks_in("c") if "int main" in block.code]
C_FRAGMENTS = [block for block in blocks_in("c") if block not in C_PROGRAMS]


@pytest.fixture(scope="module")
def cpp_fragments(tmp_path_factory):
    parts = ['#include "given.hpp"\n#include <cstring>', *map(placed, blocks_in("cpp global"))]
    for number, block in enumerate(FRAGMENTS):
        own = f"Given_{block.page.stem}"
        given = own if own in (GIVEN / "given.hpp").read_text() else "Given"
        parts.append(f"struct Example{number} : {given} {{ void run() {{ {placed(block)} }} }};")
    parts.append(choice_among(FRAGMENTS, "Example{}().run()"))
    return build(tmp_path_factory.mktemp("cpp"), "c++ -std=c++20 -xc++", "\n".join(parts))


@pytest.fixture(scope="module")
def c_fragments(tmp_path_factory):
    parts = ['#include "given.h"']
    for number, block in enumerate(C_FRAGMENTS):
        parts.append(f"static void example{number}(void) {{ give(); {placed(block)} }}")
    parts.append(choice_among(C_FRAGMENTS, "example{}()"))
    return build(tmp_path_factory.mktemp("c"), "cc -std=c99 -xc", "\n".join(parts))


@pytest.mark.parametrize("block", FRAGMENTS, ids=str)
def test_cpp(block, cpp_fragments):
    check_output(run(cpp_fragments, str(block)), block.output)


@pytest.mark.parametrize("block", C_FRAGMENTS, ids=str)
def test_c(block, c_fragments):
    check_output(run(c_fragments, str(block)), block.output)


@pytest.mark.parametrize("block", C_PROGRAMS, ids=str)
def test_c_program(block, tmp_path):
    check_output(run(build(tmp_path, "cc -std=c99 -xc", placed(block))), block.output)


def run_commands(block):
    for command in COMMAND.findall(without_a_gpu(block.code)):
        run("sh", "-c", command)


@pytest.mark.parametrize("block", PROGRAMS, ids=str)
def test_cpp_program(block, tmp_path):
    """The next CMake project of its page builds it, against an installation of the C++ build.

    The page's earlier commands run first, since they may write a file that it reads.
    """
    frit_build = ROOT / os.getenv("FRIT_BUILD", "build")
    if not (frit_build / "libfrit_runtime.so").exists():
        pytest.skip("the libraries are not built")
    run("cmake", "--install", frit_build, "--prefix", "installed")
    others = [each for each in blocks_in("sh", "cmake") if each.page == block.page]
    for each in others:
        if each.kind == "sh" and each.line < block.line:
            run_commands(each)
    project = next(each for each in others if each.kind == "cmake" and each.line > block.line)
    Path("CMakeLists.txt").write_text(project.code)
    Path("app.cpp").write_text(block.code)
    run("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={tmp_path / 'installed'}")
    run("cmake", "--build", "build")
    check_output(run("build/app"), block.output)


@pytest.mark.parametrize("block", blocks_in("frit"), ids=str)
def test_text_form(block):
    Path("graph.frit").write_text(block.code)
    run("frit", "run", "graph.frit", "--check")


@pytest.mark.parametrize("block", blocks_in("yaml"), ids=str)
def test_architecture_file(block):
    Path("file.yaml").write_text(block.code)
    assert len(frit.ArchitectureDatabase.load("file.yaml")) > 0


@pytest.mark.parametrize("block", [b for b in blocks_in("sh") if COMMAND.search(b.code)], ids=str)
def test_commands(block):
    run_commands(block)


def without_numbers(text):
    return re.sub(r"\b\d[\d.]*( [num]?s\b)?", "N", text)


@pytest.mark.parametrize("block", blocks_in("console", "console timed"), ids=str)
def test_command_and_output(block):
    command, shown = block.code.removeprefix("$ ").split("\n", 1)
    printed = run("sh", "-c", command)
    if block.kind == "console timed":
        printed, shown = without_numbers(printed), without_numbers(shown)
    check_output(printed, shown)


def test_no_example_lacks_its_kind():
    starts = re.compile(r"^(\$ |frit |import |#include )", re.MULTILINE)
    assert [str(block) for block in blocks_in("") if starts.search(block.code)] == []
