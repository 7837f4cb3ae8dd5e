"""Jobs for test_wheel.py, which names them in the order in which one process is to do them.

Each imports its own library, and checks a result that the library has compiled code for.
"""

import sys
from pathlib import Path

import numpy as np

ROWS = np.linspace(-2, 2, 1 << 20, dtype=np.float32).reshape(-1, 256)  # Enough for several threads.
SQUASHED = np.tanh(ROWS).sum(-1)


def check(result):
    np.testing.assert_allclose(np.asarray(result), SQUASHED, rtol=1e-4, atol=1e-4)


def frit_jit():
    import frit

    check(frit.jit(lambda x: np.tanh(x).sum(-1))(ROWS))


def frit_files():
    import frit

    check(frit.load("squash.frit")(ROWS))
    check(frit.load("squash.onnx")(ROWS))


def frit_for_gpus():
    """This takes LLVM's back ends for GPUs, and lld, which Triton has too."""
    import frit

    for target in "sm_90", "gfx942":
        frit.save(frit.Graph.load("squash.frit"), f"{target}.fritx", target=target)
        assert target.encode() in Path(f"{target}.fritx").read_bytes()


def torch_eager():
    import torch

    check(torch.from_numpy(ROWS).tanh().sum(-1))


def torch_with_frit():
    import torch

    options = {"fallback": False}
    squash = torch.compile(lambda x: x.tanh().sum(-1), backend="frit", options=options)
    check(squash(torch.from_numpy(ROWS)))


def onnxruntime():
    import onnxruntime

    check(onnxruntime.InferenceSession("squash.onnx").run(None, {"x": ROWS})[0])


def onnxruntime_with_frit():
    import onnxruntime

    import frit

    name = "FritExecutionProvider"
    onnxruntime.register_execution_provider_library(name, frit.onnx.provider_library())
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")  # Frit takes it all.
    session = onnxruntime.InferenceSession("squash.onnx", options, [name], enable_fallback=False)
    check(session.run(None, {"x": ROWS})[0])


def jax():
    import jax

    check(jax.jit(lambda x: jax.numpy.tanh(x).sum(-1))(ROWS))


def triton():
    """Compiling ahead of time needs no GPU."""
    import triton
    import triton.language as tl
    from triton.backends.compiler import GPUTarget

    @triton.jit
    def double(data):
        places = data + tl.arange(0, 128)
        tl.store(places, tl.load(places) * 2)

    source = triton.compiler.ASTSource(double, {"data": "*fp32"})
    assert ".entry double" in triton.compile(source, GPUTarget("cuda", 90, 32)).asm["ptx"]
    assert "s_endpgm" in triton.compile(source, GPUTarget("hip", "gfx942", 64)).asm["amdgcn"]


if __name__ == "__main__":
    for job in sys.argv[1:]:
        globals()[job]()
    Path("maps").write_text(Path("/proc/self/maps").read_text())
