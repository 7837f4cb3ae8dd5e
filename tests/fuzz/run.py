"""Fuzzes Frit's readers of files. `make fuzz` runs this.

Each reader's corpus grows in BUILD/fuzz/READER, and what it trips over lands beside that.
"""

import argparse
import io
import os
import re
import subprocess
import sys
import warnings
import zipfile
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from onnx.backend.test.loader import load_model_tests

ROOT = Path(__file__).resolve().parents[2]
LONGEST_SEED = 4096


def graphs_in_tests():
    for source in sorted((ROOT / "tests").rglob("*.cpp")):
        for statements in re.findall(r'R"\((.*?output .*?)\)"', source.read_text(), re.DOTALL):
            lines = [line.strip() for line in statements.strip().splitlines()]
            yield "\n".join(lines if lines[0] == "frit 1" else ["frit 1", *lines]).encode()


def text_seeds(_command, _scratch):
    yield from (path.read_bytes() for path in sorted(ROOT.glob("[et]*/**/*.frit")))
    yield from graphs_in_tests()


def onnx_seeds(_command, _scratch):
    """ONNX's own node tests. Short integer inputs decide shapes, so they become initializers."""
    with warnings.catch_warnings(action="ignore"):  # The package computes its expected values now.
        cases = [case for case in load_model_tests(kind="node") if "_expanded" not in case.name]
    for number, case in enumerate(cases):
        graph = case.model.graph
        for declared, value in zip(list(graph.input), case.data_sets[0][0], strict=False):
            if isinstance(value, np.ndarray) and value.dtype == np.int64 and value.ndim <= 1:
                graph.initializer.append(numpy_helper.from_array(value, declared.name))
                graph.input.remove(declared)
        del graph.value_info[:]
        for declared in graph.input if number % 2 == 0 else []:
            for dimension in declared.type.tensor_type.shape.dim:
                dimension.dim_param = f"n{dimension.dim_value}"
        yield case.model.SerializeToString()


def npy_seeds(_command, _scratch):
    for wanted, code in enumerate(["u1", "?", ">i2", "<f4", ">c8", "V2", "f8"] * 8):
        file = io.BytesIO()
        order = "F" if wanted % 3 == 0 else "C"
        np.save(file, np.zeros([2, 3, 1][: wanted % 4], code, order))
        yield bytes([wanted]) + file.getvalue()


def npz_seeds(command, scratch):
    arrays = [seed[1:] for seed in npy_seeds(command, scratch)]
    for number in range(16):
        file = io.BytesIO()
        method = zipfile.ZIP_DEFLATED if number % 2 else zipfile.ZIP_STORED
        with zipfile.ZipFile(file, "w", method) as archive:
            for position in range(number % 3 + 1):
                with archive.open(f"x{position}.npy", "w", force_zip64=number < 8) as member:
                    member.write(arrays[number + position])
        yield file.getvalue()


def pb_seeds(_command, _scratch):
    """Each type, as raw bytes and in the field for its values."""
    for code in sorted(helper.get_all_tensor_dtypes() - {TensorProto.STRING}):
        array = np.ones([2, 3, 1][: code % 4], helper.tensor_dtype_to_np_dtype(code))
        yield numpy_helper.from_array(array, "x").SerializeToString()
        yield helper.make_tensor("x", code, array.shape, array.ravel()).SerializeToString()


def saved_seeds(command, scratch):
    yield (ROOT / "tests/cli/version1.fritx").read_bytes()
    for graph in list(graphs_in_tests())[::4]:
        (scratch / "seed.frit").write_bytes(graph)
        compiling = [command, "compile", scratch / "seed.frit", "-o", scratch / "seed.fritx"]
        if subprocess.run(compiling, capture_output=True).returncode == 0:
            yield (scratch / "seed.fritx").read_bytes()


def architectures_seeds(_command, _scratch):
    for number, encoding in enumerate(["yaml", "json", "msgpack"]):
        yield bytes([number]) + (ROOT / f"tests/api/version_1.{encoding}").read_bytes()


SEEDS = {
    "text": text_seeds,
    "onnx": onnx_seeds,
    "npy": npy_seeds,
    "npz": npz_seeds,
    "pb": pb_seeds,
    "saved": saved_seeds,
    "architectures": architectures_seeds,
}


def fuzz(build, reader, options):
    corpus = build / "fuzz" / reader
    longest = 2 * LONGEST_SEED if reader == "saved" else LONGEST_SEED
    if not corpus.exists():
        corpus.mkdir(parents=True)
        for number, seed in enumerate(SEEDS[reader](build / "frit", corpus.parent)):
            if len(seed) <= longest:
                (corpus / f"seed{number}").write_bytes(seed)
    limits = [f"-max_len={longest}", "-timeout=30", "-rss_limit_mb=4000", "-malloc_limit_mb=1000"]
    reporting = [f"-artifact_prefix={corpus}-", "-print_final_stats=1", "-print_funcs=0"]
    # Some readers take a path, and a disk would hold them up.
    environment = os.environ | {"FRIT_FUZZ_READER": reader, "TMPDIR": "/dev/shm"}
    if reader == "architectures":  # LLVM refuses some, and cleans nothing up after an error.
        environment["LSAN_OPTIONS"] = "detect_leaks=0"
        limits.append("-detect_leaks=0")
    command = [build / "tests/fuzzer", corpus, *limits, *reporting, *options]
    return subprocess.run(command, env=environment).returncode


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options are libFuzzer's.")
    parser.add_argument("build", type=Path)
    parser.add_argument("--reader", choices=SEEDS, action="append")
    arguments, options = parser.parse_known_args()
    failed = [name for name in arguments.reader or SEEDS if fuzz(arguments.build, name, options)]
    sys.exit(f"faults in: {', '.join(failed)}" if failed else None)


if __name__ == "__main__":
    main()
