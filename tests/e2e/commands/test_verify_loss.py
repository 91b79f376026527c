"""`verify` as a gate for quantised models."""

import pytest
import torch
import transformers
from calibration_cases import Mobile, Named, calibrated, each_format, images
from quantized import qdq
from support import convert, run_pt2c, save
from torch import nn, randn

import pt2c


@each_format
def test_a_good_model_passes_with_each_measure(to):
    out, _ = calibrated(Mobile(), images(32), to, "--activations", "int8")
    result = pt2c.verify(out.with_suffix(".pt2"), out, inputs=[(images(1),)])
    (found,) = result.trials[0].outputs
    assert result
    assert (found.loss, found.signal_to_noise) == pytest.approx((0.03, 32), rel=0.9)
    assert found.cosine > 0.995
    assert found.top1_agreement == 1
    assert 0 < found.kl_divergence < 1e-3
    assert not pt2c.verify(out.with_suffix(".pt2"), out, max_loss=1e-4)


def test_a_model_that_was_calibrated_on_the_wrong_range_fails():
    model = Named(nn.Sequential(nn.Linear(32, 32, bias=False), nn.ReLU(), nn.Linear(32, 32, False)))
    out, _ = calibrated(model, randn(32, 32) / 30, "tflite", "--activations", "int8")
    result = pt2c.verify(out.with_suffix(".pt2"), out, inputs=[(randn(1, 32),)])
    assert result.trials[0].outputs[0].mismatch == "its loss is above 0.5"


def test_a_constant_shift_of_the_scores_is_no_loss():
    model, x = nn.Linear(64, 32), randn(4, 64)
    archive = save(model, (x,))
    model.bias.data += 20
    shifted = convert(save(model, (x,)), archive.with_suffix(".onnx"), "--quantize", "int8")
    result = pt2c.verify(archive, shifted)
    assert result.trials[0].outputs[0].loss < 0.02


@pytest.mark.parametrize(("steps", "agrees"), [(3, True), (200, False)])
def test_a_model_that_pytorch_runs_quantised_may_round_otherwise(steps, agrees):
    def model(offset):
        return lambda x: qdq(x + offset, 0.05)

    x, offset = randn(64), torch.zeros(64)
    archive = save(model(offset.clone()), (x,))
    offset[0] = steps * 0.05 * -x[0].sign()
    out = convert(save(model(offset), (x,)), archive.with_suffix(".onnx"))
    assert bool(pt2c.verify(archive, out)) == agrees


def test_an_archive_of_hugging_faces_exporter_needs_no_trust(tmp_path):
    from transformers.exporters import DynamoConfig, DynamoExporter

    sizes = dict(hidden_size=64, intermediate_size=64, num_hidden_layers=1, num_attention_heads=2)
    config = transformers.AutoConfig.for_model("llama", vocab_size=99, **sizes)
    model, ids = (
        transformers.AutoModelForCausalLM.from_config(config).eval(),
        torch.randint(99, (2, 5)),
    )
    example = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
    DynamoExporter().export_for_generation(model, example, DynamoConfig()).save_pretrained(tmp_path)
    archive = tmp_path / "decode.pt2"
    done = run_pt2c("verify", archive, convert(archive, tmp_path / "a.onnx", "--quantize", "int8"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert "top-1 agreement" in done.stdout
    assert run_pt2c("run", archive).stdout.startswith("logits: float32[2, 1, 99]")
