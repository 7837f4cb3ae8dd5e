"""The wheel of `make wheel`, installed in an environment of its own, outside the checkout."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import onnx
import pytest

pytestmark = pytest.mark.skipif("FRIT_WHEELS" not in os.environ, reason="`make test` builds it")

GRAPH = "frit 1\nsize n\ninput x: f32[n, 256]\noutput y = sum(tanh(x), axes=[1])\n"
MODEL = """
    <ir_version: 8, opset_import: ["": 17]>
    squash (float[n, 256] x) => (float[n] y) <int64[1] axes = {1}> {
        squashed = Tanh(x)
        y = ReduceSum<keepdims = 0>(squashed, axes)
    }
"""
ON_EVERY_MACHINE = re.compile(r"ld-linux.*|lib(c|m|gcc_s|stdc\+\+)\.so\.\d")


class Installation:
    def __init__(self, folder):
        self.folder = folder
        self.python, self.command = folder / "bin/python", folder / "bin/frit"
        site = Path(sysconfig.get_path("platlib", "venv", {"platbase": folder}))
        self.package = site / "frit"

    def run(self, *command, check=True):
        """With an empty PATH, so that no compiler or other Frit can stand in."""
        environment = {"PATH": "", "HOME": str(self.folder), "FRIT_CACHE_MEGABYTES": "0"}
        environment["OMP_NUM_THREADS"] = "2"
        done = subprocess.run(
            command, cwd=self.folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0 or not check, done.stderr
        return done

    def libraries_after(self, *jobs):
        """Does these of installed_jobs.py in one process, and gives the libraries that it has."""
        self.run(self.python, "installed_jobs.py", *jobs)
        maps = (self.folder / "maps").read_text()
        return {Path(path) for path in re.findall(r"/.*\.so[.\d]*$", maps, re.MULTILINE)}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    wheel = max(Path(os.environ["FRIT_WHEELS"]).glob("frit-*.whl"), key=os.path.getmtime)
    installed = Installation(tmp_path_factory.mktemp("wheel"))
    venv.create(installed.folder, symlinks=True)
    pip = sys.executable, "-m", "pip", "--python", installed.python
    subprocess.run([*pip, "install", "--quiet", "--no-index", "--no-deps", wheel], check=True)
    # NumPy and the others are borrowed. The hook of an editable Frit does not come with them.
    others = [path for path in sys.path if path.endswith("site-packages")]
    installed.package.with_name("others.pth").write_text("\n".join(others))

    shutil.copy(Path(__file__).with_name("installed_jobs.py"), installed.folder)
    (installed.folder / "squash.frit").write_text(GRAPH)
    onnx.save(onnx.parser.parse_model(MODEL), installed.folder / "squash.onnx")
    return installed


def named(prefix, libraries):
    return [library for library in libraries if library.name.startswith(prefix)]


def test_it_needs_only_the_c_and_cpp_runtimes_of_the_machine(installed):
    (extension,) = installed.package.glob("_native.*.so")
    for binary in extension, installed.package / "frit":
        listing = subprocess.check_output(["ldd", binary], text=True)
        found = dict(re.findall(r"(\S+) => (\S+)", listing))
        outside = [name for name, path in found.items() if Path(path).parent != installed.package]
        assert "libfrit.so.0" in found
        assert [name for name in outside if not ON_EVERY_MACHINE.fullmatch(name)] == []


def test_it_runs_arrays_and_files_without_pytorch(installed):
    libraries = installed.libraries_after("frit_jit", "frit_files")
    assert named("libfrit", libraries) == [installed.package / "libfrit.so.0"]
    assert named("libtorch", libraries) == named("libLLVM", libraries) == []


def test_its_provider_runs_a_model_inside_onnxruntime(installed):
    if not (Path(__file__).parents[2] / "build/onnxruntime/include").exists():
        pytest.skip("onnxruntime's headers were not fetched")
    libraries = installed.libraries_after("onnxruntime_with_frit")
    ours = [installed.package / name for name in ("libfrit.so.0", "libfrit_onnxruntime.so")]
    assert set(named("libfrit", libraries)) == set(ours)


def test_it_has_the_command(installed):
    report = installed.run(installed.command, "run", "squash.onnx", "--check", "--json")
    assert re.search(r'"passed": *true', report.stdout)
    assert installed.run(installed.command, "run", "absent.frit", check=False).returncode == 1
    assert installed.run(installed.command, "run", check=False).returncode == 2


@pytest.mark.skipif(not Path("/usr/share/doc/llvm-22-dev/copyright").exists(), reason="no notices")
def test_it_has_the_notices_of_its_libraries(installed):
    assert "Apache" in (installed.package / "licenses/llvm-22-dev").read_text()


def test_a_type_checker_reads_it(installed):
    program = "import frit; reveal_type(frit.Graph().input('x', 'f32', []).dtype.bits)"
    checked = installed.run(installed.python, "-m", "mypy", "--strict", "-c", program)
    assert re.search(r'Revealed type is "(builtins\.)?int"', checked.stdout)


FRIT = "frit_jit", "frit_for_gpus"


@pytest.mark.parametrize("frit_is_first", [True, False])
def test_it_shares_a_process_and_brings_no_openmp(installed, frit_is_first):
    """JAX and Triton have LLVMs of their own, and take part where they are installed."""
    others = ["torch_eager", "onnxruntime", *filter(importlib.util.find_spec, ["triton", "jax"])]
    jobs = [*FRIT, *others, *FRIT] if frit_is_first else [*others, *FRIT, *others]
    libraries = installed.libraries_after(*jobs, "torch_with_frit")
    (openmp,) = named("libgomp", libraries)
    assert openmp.parent != installed.package
    assert named("libfrit", libraries) == [installed.package / "libfrit.so.0"]
