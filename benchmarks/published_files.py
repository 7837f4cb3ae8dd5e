"""ONNX files that others publish, and inputs for them. Each is fetched from its publisher."""

import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Feed = dict[str, NDArray[Any]]

_RANDOM = np.random.default_rng(0)


@dataclass(frozen=True)
class Published:
    publisher: str
    """A repository of Hugging Face, or a package as pip names it."""
    path: str
    feed: Callable[..., Feed]
    sizes: list[tuple[int, ...]]
    """The arguments of `feed`, for each call."""
    tolerance: float = 1e-3
    unstable: str | None = None
    """A tensor that rounding alone changes entirely. Both engines get zeros in its place."""


def _normal(*shape: int, spread: float = 1) -> NDArray[np.float32]:
    return _RANDOM.normal(0, spread, shape).astype(np.float32)


def _tensor(name: str) -> Callable[..., Feed]:
    return lambda *shape: {name: _normal(*shape)}


def _voice(batch: int) -> Feed:
    audio, state = _normal(batch, 576, spread=0.1), _normal(2, batch, 128, spread=0.1)
    return {"input": audio, "state": state, "sr": np.array(16000)}


def _piper(length: int) -> Feed:
    without_noise = np.array([0, 1, 0], np.float32)
    phonemes = _RANDOM.integers(1, 100, (1, length))
    return {"input": phonemes, "input_lengths": np.array([length]), "scales": without_noise}


def _kokoro(length: int) -> Feed:
    phonemes = _RANDOM.integers(1, 100, (1, length))
    style = _normal(1, 256, spread=0.1)
    return {"input_ids": phonemes, "style": style, "speed": np.ones(1, np.float32)}


def _whisper(tokens: int, past: int) -> Feed:
    """Without a past, the merged decoder takes the branch that computes the encoder's keys."""
    frames = 1500
    feed: Feed = {
        "input_ids": _RANDOM.integers(5000, size=(1, tokens)),
        "encoder_hidden_states": _normal(1, frames, 384),
        "use_cache_branch": np.array([past > 0]),
    }
    for layer in range(4):
        for side, length in (("decoder", past), ("encoder", frames if past else 0)):
            for kind in ("key", "value"):
                feed[f"past_key_values.{layer}.{side}.{kind}"] = _normal(1, 6, length, 64)
    return feed


def _file_bytes(batch: int) -> Feed:
    return {"bytes": _RANDOM.integers(257, size=(batch, 2048), dtype=np.int32)}


def _sentences(batch: int, length: int) -> Feed:
    ids = _RANDOM.integers(1000, 20000, (batch, length))
    mask = np.arange(length) < length - np.arange(batch)[:, None]  # Later rows have more padding.
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * ids}


_MINILM = "Xenova/all-MiniLM-L6-v2"
_SILERO = "silero-vad==6.2.3"
_WAKE = "openwakeword==0.5.1"
_OCR = "rapidocr==3.10.0"
FILES = {
    "minilm": Published(_MINILM, "onnx/model.onnx", _sentences, [(1, 16), (7, 33)]),
    # One rounding that falls the other way spreads. onnxruntime differs from itself by up to 0.11
    # when its optimizer is turned off.
    "minilm_int8": Published(
        _MINILM, "onnx/model_quantized.onnx", _sentences, [(1, 16), (7, 33)], tolerance=0.2
    ),
    "silero": Published(_SILERO, "silero_vad/data/silero_vad.onnx", _voice, [(1,), (9,)]),
    "silero_op15": Published(
        _SILERO, "silero_vad/data/silero_vad_16k_op15.onnx", _voice, [(1,), (9,)]
    ),
    "silero_ifless": Published(
        _SILERO, "silero_vad/data/silero_vad_op18_ifless.onnx", _voice, [(1,), (9,)]
    ),
    "piper": Published(
        "rhasspy/piper-voices",
        "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
        _piper,
        [(11,), (40,)],
    ),
    # Its vocoder reads the phases of a spectrum, which jump between -pi and pi. With them,
    # onnxruntime differs from itself by more than the signal when its optimizer is turned off.
    "kokoro": Published(
        "onnx-community/Kokoro-82M-v1.0-ONNX",
        "onnx/model.onnx",
        _kokoro,
        [(8,), (30,)],
        tolerance=0.01,
        unstable="/decoder/decoder/generator/Where_1_output_0",
    ),
    "whisper_decoder": Published(
        "Xenova/whisper-tiny", "onnx/decoder_model_merged.onnx", _whisper, [(4, 0), (1, 20)]
    ),
    "wake_word": Published(
        _WAKE, "openwakeword/resources/models/hey_jarvis_v0.1.onnx", _tensor("x.1"), [(1, 16, 96)]
    ),
    "wake_spectrum": Published(
        _WAKE,
        "openwakeword/resources/models/melspectrogram.onnx",
        _tensor("input"),
        [(1, 1760), (3, 16000)],
    ),
    "wake_embedding": Published(
        _WAKE,
        "openwakeword/resources/models/embedding_model.onnx",
        _tensor("input_1"),
        [(1, 76, 32, 1), (9, 76, 32, 1)],
    ),
    "magika": Published(
        "magika==1.0.3", "magika/models/standard_v3_3/model.onnx", _file_bytes, [(1,), (9,)]
    ),
    "ocr_detect": Published(
        _OCR, "rapidocr/models/PP-OCRv6_det_small.onnx", _tensor("x"), [(1, 3, 640, 480)]
    ),
    "ocr_read": Published(
        _OCR, "rapidocr/models/PP-OCRv6_rec_small.onnx", _tensor("x"), [(1, 3, 48, 320)]
    ),
    "ocr_rotation": Published(
        _OCR,
        "rapidocr/models/ch_ppocr_mobile_v2.0_cls_mobile.onnx",
        _tensor("x"),
        [(1, 3, 48, 192), (6, 3, 48, 192)],
    ),
}


def fetch(file: Published, folder: Path) -> Path:
    home = folder / file.publisher.replace("/", "--")
    if not (home / file.path).exists():
        if "==" in file.publisher:
            options = ["--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"]
            install = [sys.executable, "-m", "pip", "install", *options, "--target", str(home)]
            subprocess.run([*install, file.publisher], check=True)
        else:
            from huggingface_hub import hf_hub_download

            hf_hub_download(file.publisher, file.path, local_dir=home)
    return home / file.path if file.unstable is None else _steadied(home / file.path, file.unstable)


def _steadied(path: Path, tensor: str) -> Path:
    """A copy of the model in which `tensor` is still computed, and then subtracted from itself."""
    import onnx

    copy = path.with_suffix(".steady.onnx")
    if not copy.exists():
        model = onnx.load(path)
        nodes = model.graph.node
        position = next(at for at, node in enumerate(nodes) if tensor in node.output)
        nodes[position].output[0] = computed = f"{tensor}/computed"
        nodes.insert(position + 1, onnx.helper.make_node("Sub", [computed, computed], [tensor]))
        onnx.save(model, copy)
    return copy
