"""Keyword arguments, one of them no tensor, and control flow."""

import onnxruntime
import torch
from torch import nn


class Gate(nn.Module):
    def forward(self, x, *, scale=1.0, mask=None):
        kept = x.masked_fill(~mask, 0) * scale
        return torch.cond(kept.sum() > 0, lambda y: y.sin(), lambda y: y.cos(), (kept,))


mask = torch.tensor([True, False, True])
torch.onnx.export(
    Gate().eval(),
    (torch.rand(3),),
    "gate.onnx",
    kwargs={"scale": 0.5, "mask": mask},
    opset_version=18,
    verbose=False,
)

session = onnxruntime.InferenceSession("gate.onnx")
assert [each.name for each in session.get_inputs()] == ["x", "mask"]
for x in (torch.rand(3), -torch.rand(3)):
    (y,) = session.run(None, {"x": x.numpy(), "mask": mask.numpy()})
    kept = x * mask * 0.5
    torch.testing.assert_close(torch.from_numpy(y), kept.sin() if kept.sum() > 0 else kept.cos())
