"""Writes to a path, with named inputs and outputs and the weights in a second file."""

import onnx
import onnxruntime
import torch
from torch import nn

model = nn.Sequential(nn.Conv2d(1, 32, 5), nn.ReLU()).eval()
image = torch.rand(1, 1, 16, 16)

torch.onnx.export(
    model,
    (image,),
    "features.onnx",
    input_names=["image"],
    output_names=["features"],
    external_data=True,
    dynamo=True,
)

onnx.checker.check_model("features.onnx")
weights = onnx.load("features.onnx", load_external_data=False).graph.initializer
assert any(each.external_data for each in weights)
(features,) = onnxruntime.InferenceSession("features.onnx").run(
    ["features"], {"image": image.numpy()}
)
torch.testing.assert_close(torch.from_numpy(features), model(image))
