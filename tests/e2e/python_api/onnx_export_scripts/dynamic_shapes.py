"""Nested inputs, whose `dynamic_shapes` mix `Dim`s and strings."""

import onnxruntime
import torch
from torch import nn


class Mixer(nn.Module):
    def forward(self, signal, extras, gains):
        return {"mixed": signal * gains[0] + extras["noise"], "level": extras["trace"].mean(1)}


def example(batch, length):
    extras = {"noise": torch.rand(batch, 4), "trace": torch.rand(batch, length)}
    return torch.rand(batch, 4), extras, [torch.rand(4)]


batch = torch.export.Dim("batch")
torch.onnx.export(
    Mixer().eval(),
    example(3, 7),
    "mixer.onnx",
    input_names=["signal", "noise", "trace", "gain"],
    output_names=["mixed", "level"],
    dynamic_shapes=({0: batch}, {"noise": {0: batch}, "trace": {0: batch, 1: "length"}}, [None]),
)

session = onnxruntime.InferenceSession("mixer.onnx")
assert session.get_inputs()[2].shape == ["batch", "length"]
signal, extras, gains = example(5, 11)
feed = {name: x.numpy() for name, x in {"signal": signal, **extras, "gain": gains[0]}.items()}
for name, expected in Mixer()(signal, extras, gains).items():
    torch.testing.assert_close(torch.from_numpy(session.run([name], feed)[0]), expected)
