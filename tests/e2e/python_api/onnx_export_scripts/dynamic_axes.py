"""The older style: a bare tensor with a batch of one, an opset, and `dynamic_axes`."""

import onnx
import onnxruntime
import torch
from torch import nn

model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.Flatten(), nn.Linear(144, 10))
model.eval()

torch.onnx.export(
    model,
    torch.randn(1, 3, 8, 8, requires_grad=True),
    "classifier.pb",
    export_params=True,
    opset_version=17,
    do_constant_folding=True,
    input_names=["input"],
    output_names=["output"],
    dynamic_axes={"input": {0: "batch_size"}, "output": {0: "batch_size"}},
)

assert onnx.load("classifier.pb").opset_import[0].version == 17
session = onnxruntime.InferenceSession("classifier.pb")
assert session.get_inputs()[0].shape == ["batch_size", 3, 8, 8]
assert session.get_outputs()[0].shape == ["batch_size", 10]
images = torch.randn(6, 3, 8, 8)
(scores,) = session.run(["output"], {"input": images.numpy()})
torch.testing.assert_close(torch.from_numpy(scores), model(images))
