"""The C++ examples that keep state, on small models of the same forms as the published ones."""

import os
import subprocess
import wave
from pathlib import Path

import numpy as np
import onnx
import pytest

import onnx_llama
from onnx_gpt2 import Gpt2, step
from random_onnx import session_of
from test_onnx import parse

EXAMPLES = Path(os.getenv("FRIT_BUILD", Path(__file__).parents[2] / "build"), "examples")

# Speech is a loud chunk after one that starts with loud context, so both must be passed on.
LISTENER = """g (float[batch, n] input, float[2, ?, 128] state, int64 sr) => (output, stateN) {
    zero = Constant<value_ints=[0]>()  one = Constant<value_ints=[1]>()
    shape = Constant<value_ints=[2, 1, 128]>()  size = Abs(input)
    first = Slice(size, zero, one, one)  stateN = Expand(first, shape)
    before = ReduceMax<keepdims=0>(state)  now = ReduceMean<axes=[1]>(size)
    both = Mul(before, now)  output = Sign(both) }"""


def run(name, *arguments):
    if not (EXAMPLES / name).exists():
        pytest.skip("the examples are not built")
    command = [EXAMPLES / name, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


def write_wav(path, samples, rate, channels=1):
    with wave.open(str(path), "wb") as file:
        file.setparams((channels, samples.itemsize, rate, 0, "NONE", ""))
        file.writeframes(samples.tobytes())


@pytest.mark.parametrize("rate", [16000, 8000])
def test_detect_speech(tmp_path, rate):
    onnx.save(parse(LISTENER), tmp_path / "listener.onnx")
    chunk = rate * 32 // 1000
    loudness = np.repeat(np.int16([0, 9000, 0, -9000, 0, 9000]), [10, 10, 1, 9, 20, 6])
    write_wav(tmp_path / "audio.wav", np.repeat(loudness, chunk)[: -chunk // 2], rate)
    printed = run("detect_speech", tmp_path / "listener.onnx", tmp_path / "audio.wav")
    assert printed == (0, "0.384 s to 0.992 s\n1.664 s to 1.776 s\n")


@pytest.mark.parametrize(
    ("dtype", "rate", "channels"), [(np.uint8, 16000, 1), (np.int16, 44100, 1), (np.int16, 8000, 2)]
)
def test_detect_speech_refuses_other_formats(tmp_path, dtype, rate, channels):
    path = tmp_path / "audio.wav"
    write_wav(path, np.zeros(100, dtype), rate, channels)
    status, message = run("detect_speech", "unread.onnx", path)
    assert status == 1 and "must be 16-bit PCM of one channel, at 16 or 8 kHz" in message
    path.write_bytes(path.read_bytes()[:30])
    assert run("detect_speech", "unread.onnx", path)[1].endswith("ends before its samples\n")
    assert run("detect_speech", "unread.onnx", __file__)[1].endswith("is not a WAV file\n")


@pytest.mark.parametrize("family", [onnx_llama, Gpt2()], ids=["llama", "gpt2"])
def test_generate_tokens(tmp_path, family):
    path, tokens = tmp_path / "decoder.onnx", [5, 80, 33]
    if family is onnx_llama:
        onnx.save(onnx_llama.llama(), path)
    else:
        family.export(path)
    status, printed = run("generate_tokens", path, 20, *tokens)

    # Each step of onnxruntime starts anew from the first token.
    session = session_of(onnx.load(path))
    for _ in range(20):
        inputs = step(np.int64([tokens]), past=0) | family.empty_caches(1)
        logits = session.run(None, {each.name: inputs[each.name] for each in session.get_inputs()})
        tokens.append(logits[0][0, -1].argmax())
    assert (status, printed.split()) == (0, [str(token) for token in tokens[3:]])
    assert len(set(tokens[3:])) > 3  # A model that repeats one token would prove little.
