"""`--quantize` for convolutions, with samples, and within a budget."""

import numpy as np
import pytest
import torch
from calibration_cases import (
    Named,
    calibrated,
    each_format,
    images,
    reported_decibels,
    samples,
    signal_to_noise,
)
from support import convert, run_pt2c, save
from torch import nn, randn

import pt2c

MIXING = randn(12, 128, generator=torch.Generator().manual_seed(0))


def vectors(count):
    """They lie near a few directions, as real activations do."""
    return randn(count, 8, 12) @ MIXING + 0.1 * randn(count, 8, 128)


def perceptron():
    layers = nn.Linear(128, 256), nn.GELU(), nn.Linear(256, 256), nn.GELU(), nn.Linear(256, 64)
    return Named(nn.Sequential(*layers))


def network():
    first, second = nn.Conv2d(3, 64, 3, padding=1), nn.Conv2d(64, 64, 3, 2)
    return Named(nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.Conv2d(64, 64, 1))).eval()


@each_format
def test_samples_halve_the_error_of_int4_at_the_same_size(to):
    model, others = perceptron(), vectors(8)
    fitted, text = calibrated(model, vectors(128), to, "--quantize", "int4")
    blind = convert(fitted.with_suffix(".pt2"), fitted.with_stem("blind"), "--quantize", "int4")
    measured = signal_to_noise(fitted, model, others)
    assert measured > signal_to_noise(blind, model, others) + 6
    assert reported_decibels(text) == pytest.approx(measured, abs=2.5)
    assert fitted.stat().st_size == pytest.approx(blind.stat().st_size, abs=64)


@each_format
@pytest.mark.parametrize("has_samples", [False, True])
def test_convolutions_are_quantised(to, has_samples):
    model = network()
    archive, flags = save(model, (images(1),)), ["--calibrate", samples(images(16))] * has_samples
    plain = convert(archive, archive.with_name(f"plain.{to}"))
    small = convert(archive, archive.with_name(f"small.{to}"), "--quantize", "int8", *flags)
    assert small.stat().st_size < 0.35 * plain.stat().st_size
    assert signal_to_noise(small, model, images(4)) > 33


def test_what_is_left_in_float_is_named():
    layers = nn.Conv2d(3, 8, 3), nn.Conv2d(8, 8, 3, groups=8), nn.ConvTranspose2d(8, 8, 3)
    result = pt2c.convert(save(nn.Sequential(*layers), (images(1),)), "a.onnx", quantize="int8")
    assert {each.name: each.reason for each in result.quantized.left_in_float} == {
        "1": "it is depthwise, and so small",
        "2": "it is transposed, or over three axes",
    }


def bits_of(result):
    weights = result.quantized
    return {each.name: each.bits for each in weights.losses} | {
        each.name: 32 for each in weights.left_in_float
    }


@each_format
def test_keep_gives_a_module_another_type(to):
    archive, keep = save(perceptron(), (vectors(1),)), ["inner.*=int8", "0=int4", "4"]
    result = pt2c.convert(archive, f"a.{to}", quantize="int4", keep=keep)
    assert bits_of(result) == {"inner.0": 4, "inner.2": 8, "inner.4": 32}


class Branches(nn.Module):
    """Only one of two equal layers has much effect on the output."""

    def __init__(self):
        super().__init__()
        self.faint, self.loud = nn.Linear(128, 512), nn.Linear(128, 512)

    def forward(self, x):
        return self.faint(x).sin() * 0.01 + self.loud(x).sin()


@each_format
def test_max_size_spends_its_bytes_where_they_count(to):
    archive, path = save(Branches(), (vectors(1),)), samples(vectors(16))
    result = pt2c.convert(archive, f"a.{to}", calibrate=path, max_size="125kB")
    assert bits_of(result) == {"faint": 4, "loud": 8}
    assert result.files[0].bytes <= 125_000


def test_max_loss_takes_the_smallest_types_that_meet_it():
    archive, path = save(Branches(), (vectors(1),)), samples(vectors(16))
    for bound, bits in [(0.5, [4, 4]), (0.005, [4, 8]), (1e-9, [32, 32])]:
        result = pt2c.convert(archive, "a.onnx", calibrate=path, max_loss=bound)
        assert [bits for _, bits in sorted(bits_of(result).items())] == bits
        assert result.quantized.calibration.outputs[0].loss <= bound
    with pytest.raises(pt2c.Error, match="above --max-loss"):
        pt2c.convert(archive, "a.onnx", calibrate=path, max_loss=1e-4, max_size=125_000)


def test_a_model_that_gives_only_classes_loses_those_that_change():
    class Classes(Branches):
        def forward(self, x):
            return super().forward(x).argmax(-1)

    archive, path = save(Classes(), (vectors(1),)), samples(vectors(128))
    rough = pt2c.convert(archive, "a.onnx", calibrate=path, quantize="int4").quantized
    [output] = rough.calibration.outputs
    assert 0.5 < output.top1_agreement < 1
    assert output.loss == pytest.approx((1 - output.top1_agreement) ** 0.5)
    exact = pt2c.convert(archive, "a.onnx", calibrate=path, max_loss=1e-9)
    assert max(bits_of(exact).values()) > 4


def test_methods_share_their_calibrated_weights():
    model = perceptron()
    methods = {"long": save(model, (vectors(1),)), "short": save(model, (vectors(1)[:, :1],))}
    options = {"quantize": "int4", "calibrate": samples(vectors(16))}
    both = pt2c.convert(methods, "both.tflite", **options)
    assert (
        both.files[0].bytes
        < pt2c.convert(methods["long"], "a.tflite", **options).files[0].bytes + 9000
    )


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.head = nn.Embedding(50, 64), nn.Linear(64, 50)

    def forward(self, input_ids, attention_mask, position_ids, past_key):
        fresh = self.words(input_ids + position_ids)[:, None]
        keys = torch.cat([past_key, fresh], 2)
        return self.head((keys * attention_mask[:, None, :, None]).mean(2) + fresh[:, 0]), keys


def test_the_samples_of_a_decoder_need_only_its_tokens():
    ids = torch.randint(40, (16, 5))
    example = ids[:1], torch.ones(1, 8), torch.arange(5)[None], randn(1, 1, 3, 64)
    archive = save(Decoder(), example, [(1,), (1,), (1,), (2,)])
    np.savez("tokens.npz", input_ids=ids)
    result = pt2c.convert(archive, "a.onnx", quantize="int4", calibrate="tokens.npz")
    assert [each.kl_divergence < 0.01 for each in result.quantized.calibration.outputs] == [True]
    np.savez("typo.npz", input_ids=ids, atention_mask=ids)
    done = run_pt2c(
        "convert", archive, "-o", "a.onnx", "--quantize", "int4", "--calibrate", "typo.npz"
    )
    assert "typo.npz lacks the input attention_mask" in done.stderr
