"""Python objects as bytes that only open undamaged, and in the build of Frit that made them."""

import hashlib
import importlib
import io
import pickle
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes

from frit import Error, _native


class SealError(Error):
    """An object cannot be sealed, or bytes cannot be opened."""


def _identify_build() -> bytes:
    digest = hashlib.sha256(f"{_native.build_id()} {torch.__version__}".encode())
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()


# It is read now, as the code is. The files may change while the process lasts.
BUILD = _identify_build()


def seal(value: Any) -> bytes:
    stream = io.BytesIO()
    try:
        with _disable_current_modes():
            _Pickler(stream).dump(value)
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise SealError(f"it cannot be stored: {error}") from error
    return _checksum(stream.getvalue()) + stream.getvalue()


def unseal(sealed: bytes) -> Any:
    stated, content = sealed[: len(BUILD)], sealed[len(BUILD) :]
    if stated != _checksum(content):
        raise SealError("it is damaged, or another build of Frit or of PyTorch has saved it")
    with _disable_current_modes():
        return pickle.loads(content)


def _checksum(content: bytes) -> bytes:
    return hashlib.sha256(BUILD + content).digest()


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _native.Graph):
            return _parse_graph, (str(value),)
        if isinstance(value, ModuleType):
            return importlib.import_module, (value.__name__,)
        if isinstance(value, torch.nn.Module):
            # Unpickling traces an FX graph again, and so takes its random numbers for constants.
            raise pickle.PicklingError("PyTorch runs a subgraph of it")
        return NotImplemented


def _parse_graph(text: str) -> _native.Graph:
    return _native.Graph.parse(text.encode())
