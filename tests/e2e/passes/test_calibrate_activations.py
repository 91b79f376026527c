"""`--calibrate --activations`: full integer models from float archives."""

import numpy as np
import onnx
import pytest
import torch
import torch.nn.functional as F
from calibration_cases import (
    Encoder,
    Mobile,
    Named,
    calibrated,
    each_format,
    images,
    outputs,
    reported_decibels,
    samples,
    signal_to_noise,
    tokens,
    uneven,
)
from flat_models import builtins_in
from support import run, run_pt2c, save
from torch import nn, randn

import pt2c

INT8 = "--activations", "int8"


@each_format
@pytest.mark.parametrize(("make", "draw", "least"), [(Mobile, images, 29), (Encoder, tokens, 30)])
def test_the_runtime_loses_what_convert_reports(to, make, draw, least):
    model = make()
    out, text = calibrated(model, draw(64), to, *INT8)
    measured = signal_to_noise(out, model, draw(32))
    assert measured > least
    assert reported_decibels(text) == pytest.approx(measured, abs=2.5)
    assert "calibrated on 56 of 64 samples; the loss on 8 others" in text
    assert "left in float" not in text


def test_every_operator_of_a_network_is_an_integer_kernel_in_litert():
    out, _ = calibrated(Mobile(), images(16), "tflite", *INT8, "--integer-io", "--device", "micro")
    assert not {"QUANTIZE", "DEQUANTIZE", "HARD_SWISH"} & set(builtins_in(out))


def test_every_layer_is_fused_by_onnx_runtime():
    import onnxruntime as ort

    out, _ = calibrated(Mobile(), images(16), "onnx", *INT8)
    options = ort.SessionOptions()
    options.optimized_model_filepath, options.log_severity_level = "fused.onnx", 4
    ort.InferenceSession(out, options)
    kernels = {node.op_type for node in onnx.load("fused.onnx").graph.node}
    assert {"QLinearConv", "QLinearAdd", "QLinearMul", "QGemm"} <= kernels
    assert not kernels & {"Conv", "FusedConv", "Gemm", "MatMul"}


def test_xnnpack_takes_the_whole_network():
    out, text = calibrated(Mobile(), images(16), "pte", *INT8)
    assert "XNNPACK runs 1 partition" in text
    assert "(100.0%)" in text
    assert out.stat().st_size < 30_000


@each_format
def test_int16_activations_lose_far_less(to):
    model, values, others = Mobile(), images(32), images(8)
    narrow, wide = (
        signal_to_noise(calibrated(model, values, to, "--activations", each)[0], model, others)
        for each in ("int8", "int16")
    )
    assert wide > narrow + 6


def lopsided():
    first, gains = uneven(nn.Conv2d(3, 16, 3))
    last = nn.Conv2d(16, 16, 1)
    last.weight.data /= gains.view(-1, 1, 1)
    return Named(nn.Sequential(first, nn.ReLU(), nn.MaxPool2d(2), last))


@pytest.mark.parametrize(
    ("make", "draw", "name"), [(lopsided, images, "inner.3"), (Encoder, tokens, "up")]
)
def test_small_channels_are_scaled_up(make, draw, name):
    """The whole model loses less than that one layer's input would without smoothing."""
    model, others = make(), draw(16)

    def rounded(_, given):
        step = (given[0].max() - given[0].min()) / 255
        return (given[0] / step).round() * step

    got = outputs(calibrated(model, draw(64), "tflite", *INT8)[0], others)
    with model.get_submodule(name).register_forward_pre_hook(rounded), torch.no_grad():
        naive = model(others)
    assert (got - model(others)).norm() < 0.7 * (naive - model(others)).norm()


class Sampler(nn.Module):
    """Each kind of operator that lies between the layers of networks."""

    def __init__(self):
        super().__init__()
        self.first, self.grouped = nn.Conv2d(3, 8, 3, padding=1), nn.Conv2d(8, 8, 3, 1, 1, groups=2)
        self.up, self.sequence = nn.ConvTranspose2d(16, 4, 2, 2), nn.Conv1d(4, 6, 3, bias=False)
        self.shared, self.gain = nn.Linear(6, 6), nn.Parameter(torch.rand(8, 1, 1) + 0.5)

    def forward(self, x):
        x = F.silu(self.first(x))
        y = F.leaky_relu(self.grouped(F.pad(x, (1, 1, 1, 1))[..., 2:, :-2]), 0.1) * self.gain
        both = torch.cat([F.avg_pool2d(x, 2), F.max_pool2d(y - x, 2) / 3], 1)
        z = self.up(F.interpolate(both, scale_factor=2.0)).sigmoid()
        z = self.sequence(z.mean(3)).transpose(1, 2)
        return self.shared(self.shared(z).relu()).tanh()


@each_format
@pytest.mark.parametrize("dynamic", [None, [(0,)]], ids=["static", "dynamic"])
def test_the_operators_between_layers(to, dynamic):
    model = Sampler()
    out, _ = calibrated(model, images(32, 8), to, *INT8, dynamic=dynamic)
    assert signal_to_noise(out, model, images(8, 8)) > 28


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(16, 48), nn.Linear(16, 16)

    def forward(self, x, mask):
        q, k, v = self.qkv(x).chunk(3, -1)
        return self.out((q @ k.mT + (1 - mask[:, None]) * -1e4).softmax(-1) @ v)


@pytest.mark.parametrize("device", ["cpu", "micro"])
def test_a_mask_that_no_sample_has_still_masks(device):
    model, x, mask = Attention().eval(), randn(32, 6, 16), torch.ones(32, 6)
    np.savez("unmasked.npz", x=x, mask=mask)
    archive = save(model, (x[:1], mask[:1]))
    pt2c.convert(archive, "m.tflite", calibrate="unmasked.npz", activations="int8", device=device)
    mask[:, 2:] = 0
    got, want = (
        run(archive.parents[1] / "m.tflite", x[:1].numpy(), mask[:1].numpy()),
        model(x, mask),
    )
    assert np.abs(got[0] - want[:1].detach().numpy()).max() < 0.05


@each_format
@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_a_hostile_input_gives_no_number(to, value):
    out, _ = calibrated(Mobile(), images(8), to, *INT8)
    x = images(1)
    x[0, 1, 2, 3] = value
    if to == "pte":
        with pytest.raises(Exception, match=r"NaN|execute"):
            outputs(out, x)
    else:
        assert outputs(out, x).isnan().all()


@each_format
def test_a_layer_with_dead_channels_and_a_huge_bias(to):
    model = nn.Sequential(nn.Conv2d(3, 4, 1), nn.ReLU(), nn.Conv2d(4, 4, 1))
    model[0].weight.data[0], model[0].weight.data[1] = 0, 1e-12
    model[0].bias.data[:3] = torch.tensor([0, 2, -50])
    out, _ = calibrated(Named(model), images(16), to, *INT8)
    assert signal_to_noise(out, model, images(4)) > 30


def test_kept_layers_and_those_without_a_kernel_are_named():
    model = Named(nn.Sequential(nn.Conv2d(3, 4, 1), nn.Unflatten(1, (1, 4)), nn.Conv3d(1, 2, 1)))
    _, text = calibrated(model, images(8), "onnx", *INT8, "--keep", "inner.0")
    assert "left in float, as it is kept: inner.0" in text
    assert "left in float, as it is over three axes: inner.2" in text


def test_max_loss_leaves_the_worst_layers_in_float():
    archive, path = save(Mobile().eval(), (images(1),)), samples(images(32))
    options = {"calibrate": path, "activations": "int8"}
    plain = pt2c.convert(archive, "a.tflite", **options).quantized
    bound = 0.7 * plain.calibration.outputs[0].loss
    mixed = pt2c.convert(archive, "b.tflite", max_loss=bound, **options).quantized
    assert mixed.calibration.outputs[0].loss <= bound
    assert mixed.losses
    assert {each.reason for each in mixed.left_in_float} == {
        "it has too much effect on the outputs"
    }


def test_the_same_samples_give_the_same_file():
    model, values = Mobile(), images(16)
    first, second = (calibrated(model, values, "tflite", *INT8)[0] for _ in range(2))
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--activations int8", "--activations needs --calibrate"),
        ("--max-size 1MB", "--max-size needs --calibrate"),
        ("--calibrate samples.npz", "--calibrate needs --activations, or --quantize"),
        ("--calibrate samples.npz --activations int8 --quantize int4", "gives int8 weights"),
        ("--calibrate samples.npz --max-loss 0", "--max-loss must be above 0"),
        ("--calibrate samples.npz --max-size lots", "takes a size such as 90MB"),
        ("--calibrate samples.npz --max-size 1kB", "does not fit --max-size 1000"),
        ("--calibrate samples.npz --activations int8 --keep nothing", "names no linear layer"),
        ("--quantize int8 --keep head=int3", "cannot be quantised to `int3`"),
        ("--mean 0.5", "--mean and --std need --image or --calibrate"),
    ],
)
def test_options_that_do_not_go_together(flags, message):
    archive = save(Mobile().eval(), (images(1),))
    samples(images(4))
    done = run_pt2c("convert", archive, "-o", archive.with_suffix(".onnx"), *flags.split())
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not archive.with_suffix(".onnx").exists()
