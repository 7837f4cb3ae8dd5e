"""ONNX models. docs/onnx.md is the manual. Nothing here needs the `onnx` package to be imported."""

from frit.onnx import backend
from frit.onnx._model import Model

__all__ = ["Model", "backend"]

Model.__module__ = __name__
