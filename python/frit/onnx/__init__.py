"""ONNX models. docs/onnx.md is the manual. Nothing here needs the `onnx` package to be imported."""

from frit.onnx import backend
from frit.onnx._model import Model
from frit.onnx._provider import provider_library

__all__ = ["Model", "backend", "provider_library"]

Model.__module__ = provider_library.__module__ = __name__
