"""Checks Frit's own declarations of CUDA and HIP against the vendors' headers."""

import os
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def include_folder(package, pattern, header):
    """Where `package`, which comes with PyTorch, has the vendor's `header`."""
    spec = find_spec(package)
    for root in spec.submodule_search_locations if spec else []:
        for folder in Path(root).glob(pattern):
            if (folder / header).is_file():
                return folder
    return pytest.skip(f"the package {package} with {header} is not installed")


@pytest.mark.parametrize(
    ("headers", "flags"),
    [
        (("nvidia", "*/include", "cublasLt.h"), []),
        (("triton", "backends/amd/include", "hip/hip_runtime_api.h"), ["-D__HIP_PLATFORM_AMD__"]),
    ],
    ids=["cuda", "hip"],
)
def test_the_declarations_agree_with_the_header(headers, flags, tmp_path):
    program = tmp_path / "declarations"
    compiler = [*os.environ.get("CXX", "c++").split(), "-std=c++20", *flags]
    includes = ["-I", ROOT / "src", "-isystem", include_folder(*headers)]
    subprocess.run(
        [*compiler, *includes, ROOT / "tests/gpu/declarations.cpp", "-o", program], check=True
    )
    subprocess.run([program], check=True)
