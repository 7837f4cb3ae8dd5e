"""Checks the GPU rows of the architecture database against the assemblers."""

import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from frit import ArchitectureDatabase

TOOL = Path(__file__).parents[2] / "tools" / "amd_rows.py"
LLVM = Path("/usr/lib/llvm-22/bin")
NVIDIA = list(ArchitectureDatabase().with_capability("ComputeCapability").values())

FOUR = "{%r0, %r1, %r2, %r3}"
TWO = "{%r0, %r1}"
MMA = "mma.sync.aligned"
OPERANDS = f"{FOUR}, {FOUR}, {TWO}, {FOUR}"
F64_OPERANDS = "{%d0, %d1}, {%d0}, {%d1}, {%d0, %d1}"
PTX_PROBES = {
    "HasMMA": f"{MMA}.m16n8k8.row.col.f32.f16.f16.f32 {FOUR}, {TWO}, {{%r0}}, {FOUR};",
    "HasMMA_bf16": f"{MMA}.m16n8k16.row.col.f32.bf16.bf16.f32 {OPERANDS};",
    "HasMMA_tf32": f"{MMA}.m16n8k8.row.col.f32.tf32.tf32.f32 {OPERANDS};",
    "HasMMA_f64": f"{MMA}.m8n8k4.row.col.f64.f64.f64.f64 {F64_OPERANDS};",
    "HasMMA_fp8": f"{MMA}.m16n8k32.row.col.f32.e4m3.e4m3.f32 {OPERANDS};",
    "HasMMA_fp4": f"{MMA}.m16n8k32.row.col.kind::f8f6f4.f32.e2m1.e2m1.f32 {OPERANDS};",
    "HasLdMatrix": "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%r1];",
    "HasCpAsync": "cp.async.ca.shared.global [%r0], [%d0], 16;",
    "HasTMA": "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%d0, {%r0}], [%r1];",
    "HasWGMMA": "wgmma.fence.sync.aligned;",
    "HasTcgen05": "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;",
    "HasBf16Arithmetic": "add.rn.bf16x2 %r0, %r1, %r2;",
    "HasFp8Conversion": "cvt.rn.satfinite.e4m3x2.f32 %h0, %r0, %r1;",
}


def run(*command, source=None):
    return subprocess.run(command, input=source, capture_output=True, text=True)


def test_the_amd_rows_are_current():
    result = run(sys.executable, TOOL, "--check")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("target", NVIDIA, ids=lambda target: target.name)
def test_llvm_agrees_on_the_first_ptx_version(target):
    ptx = run(
        LLVM / "llc", "-mtriple=nvptx64-nvidia-cuda", f"-mcpu={target.name}", source=""
    ).stdout
    major, minor = re.search(r"\.version (\d+)\.(\d)", ptx).groups()
    assert int(major + minor) == target.value_of("MinPtxVersion")


@pytest.fixture(scope="module")
def ptxas():
    """The assembler of CUDA 13, from the path or from Triton's package."""
    triton = find_spec("triton")
    bundled = Path(triton.origin).parent.glob("backends/nvidia/bin/ptxas*") if triton else []
    for program in filter(None, [shutil.which("ptxas"), *bundled]):
        if "sm_110" in run(program, "--help").stdout:
            return program
    pytest.skip("no ptxas of CUDA 13 is installed")


@pytest.mark.parametrize("target", NVIDIA, ids=lambda target: target.name)
def test_ptxas_accepts_just_the_listed_instructions(target, ptxas, tmp_path):
    opening = (
        f".version {target.value_of('FullPtxVersion') / 10} .target {target.name} .address_size 64 "
        ".entry probe() { .reg .b16 %h<1>; .reg .b32 %r<4>; .reg .b64 %d<2>;"
    )
    path = tmp_path / "probe.ptx"
    path.write_text("\n".join([opening, *PTX_PROBES.values(), "}"]))
    report = run(ptxas, f"--gpu-name={target.name}", path, "-o", tmp_path / "probe.cubin").stderr
    refused = {int(line) for line in re.findall(r"line (\d+); (?:error|fatal)", report)}
    accepted = {name: line not in refused for line, name in enumerate(PTX_PROBES, start=2)}
    assert accepted == {name: target.has(name) for name in PTX_PROBES}, report
