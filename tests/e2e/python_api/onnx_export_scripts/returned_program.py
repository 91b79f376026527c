"""Keeps the returned program, and runs, examines and saves it."""

import onnx
import torch
from torch import nn

model = nn.Sequential(nn.Linear(8, 16), nn.Sigmoid(), nn.Linear(16, 2)).eval()
batch = torch.rand(5, 8)

program = torch.onnx.export(model, (batch,), dynamo=True)
program.optimize()
program.save("perceptron.onnx")

assert len(program.model_proto.graph.output) == 1
onnx.checker.check_model(onnx.load("perceptron.onnx"))
torch.testing.assert_close(program(batch)[0], model(batch))
