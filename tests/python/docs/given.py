"""What the Python fragments of the docs take for granted."""

import numpy as np
import onnx
import torch

import frit

w = np.ones((8, 4), np.float32)
graph = frit.Graph()
graph.output("y", graph.input("x", "f32", [2, 8]) @ graph.input("w", "f32", w.shape))

model = torch.nn.Linear(8, 4)
function = np.exp

model_proto = onnx.load("model.onnx")
ids = mask = np.ones((1, 5), np.int64)
inputs = [ids, mask]
