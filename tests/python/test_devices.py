import copy
import json
import math
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import frit
from frit import Architecture, ArchitectureDatabase, GpuCapability, dtype


def test_the_cpu_answers_for_every_type():
    capability = frit.get_device_capability("cpu")
    assert capability["supported_dtypes"] == set(dtype)
    assert capability["bits"] == 2 ** len(dtype) - 1
    assert capability["architecture"] == Architecture("host")
    assert copy.deepcopy(capability) == capability
    support = capability["type_support"]
    assert support.keys() == set(dtype)
    assert [support[dtype(each)] for each in (np.float32, torch.bfloat16, "float8_e5m2")] == [
        "native",
        "emulated",
        "storage_only",
    ]


@pytest.mark.parametrize(
    "device",
    [None, "CPU", torch.device("cpu", 0), Architecture(), frit.Engine(), frit.Engine.Kind.cpu],
)
def test_a_device_is_named_in_many_ways(device):
    assert frit.get_device_capability(device) == frit.get_device_capability("cpu")


@pytest.mark.parametrize(
    ("device", "words"),
    [
        ("tpu", "no engine 'tpu'"),
        (torch.device("cuda:99"), "no engine '(cuda|hip):99'"),
        (99, "no engine 99 of kind gpu"),
        (-1, "no engine -1"),
    ],
)
def test_a_device_that_is_not_here_is_refused(device, words):
    with pytest.raises(frit.Error, match=words):
        frit.get_device_capability(device)


def test_gpu_capabilities_are_numbered_names():
    assert [int(each) for each in GpuCapability] == list(range(97))
    assert GpuCapability("HasMFMA") is GpuCapability(17) is GpuCapability.HasMFMA
    assert str(GpuCapability.v_fma_f16) == f"{GpuCapability.v_fma_f16}" == "v_fma_f16"
    assert list(Architecture("gfx908").capabilities) == [str(each) for each in GpuCapability]
    with pytest.raises(frit.Error, match="the nearest are HasMFMA"):
        GpuCapability("HasMfma")
    with pytest.raises(ValueError, match="97"):
        GpuCapability(97)


def test_an_architecture_answers_questions():
    target = Architecture("gfx950:xnack+")
    assert (target.processor, target.family, target.instruction_set) == (
        "gfx950",
        "CDNA 4",
        "amdgcn",
    )
    assert (target.xnack, target.sramecc, target.llvm_features) == (True, False, "+xnack")
    assert target.has(GpuCapability.HasMFMA) and not target.has("HasWMMA")
    assert target.value_of(GpuCapability.MaxLdsSize) == target.capabilities["MaxLdsSize"] == 163840
    assert target.capabilities["HasWMMA"] is False
    assert Architecture("gfx942").capabilities["DefaultScaleBlockSize"] is None
    assert target.support_for(np.float16) == "native"
    assert target.supports_block_scale("float8_e8m0fnu", 32)
    assert all(map(target.is_inline_constant, [64, np.int32(3), 0.5 / math.pi]))
    assert not any(map(target.is_inline_constant, [64.0, np.float32(3), 2**70]))
    assert {target, Architecture("GFX950:sramecc-:xnack+")} == {target}
    with pytest.raises(frit.Error, match="the nearest are sm_90"):
        Architecture("sm90")


def test_a_database_is_a_mapping_that_can_be_narrowed():
    database = ArchitectureDatabase()
    assert database["SM_90"] == Architecture("sm_90")
    assert "gfx943" not in database
    assert list(database.in_family("RDNA").with_capability(GpuCapability.s_barrier_signal)) == [
        "gfx1200",
        "gfx1201",
    ]
    assert not database.with_capability("HasMFMA").in_family("RDNA")
    with pytest.raises(frit.Error, match="unknown family 'RDNA5'; the nearest are RDNA"):
        database.with_capability("HasMFMA").in_family("RDNA5")
    with pytest.raises(KeyError, match="the nearest are gfx942"):
        database["gfx943"]
    with pytest.raises(frit.Error, match="twice"):
        ArchitectureDatabase([Architecture("neon")] * 2)


@pytest.mark.parametrize("extension", ["yaml", "json", "msgpack"])
def test_a_database_survives_a_file(tmp_path, extension):
    path = tmp_path / f"étoile.{extension}"
    ArchitectureDatabase().save(path)
    assert ArchitectureDatabase.load(path) == ArchitectureDatabase()

    path.write_bytes(b'"\xff\xfe')
    with pytest.raises(frit.Error, match=r"cannot load the architecture file .*étoile"):
        ArchitectureDatabase.load(path)


def test_the_host_can_be_capped():
    least = "sse4" if Architecture().instruction_set == "x86-64" else "neon"
    x = np.linspace(-3, 3, 100, dtype=np.float32)
    frit.set_max_cpu_isa(least)
    try:
        assert frit.get_device_capability()["architecture"].name == least
        np.testing.assert_array_equal(frit.jit(lambda x: x * x + x)(x), x * x + x)
    finally:
        frit.set_max_cpu_isa("host")


def test_the_compiler_refuses_what_the_answers_leave_out(tmp_path):
    path = tmp_path / "host.json"
    ArchitectureDatabase([Architecture()]).save(path)
    file = json.loads(path.read_text())
    file["architectures"][Architecture().name]["types"] = {"float64": "unsupported"}
    path.write_text(json.dumps(file))
    script = """
import frit, numpy
print(set(frit.dtype) - frit.get_device_capability()["supported_dtypes"] == {frit.dtype.f64})
frit.jit(lambda x: -x)(numpy.ones(3))
"""
    environment = {**os.environ, "FRIT_ARCHITECTURE_FILE": str(path)}
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True
    )
    assert result.stdout == "True\n"
    assert "does not support f64" in result.stderr
